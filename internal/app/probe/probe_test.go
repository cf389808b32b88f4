package probe

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wholecall/wholecall/internal/app/mock"
	"github.com/wholecall/wholecall/internal/testkit/fault"
	"github.com/wholecall/wholecall/wholecalltest"
)

func newMock(t *testing.T, o mock.Options) *wholecalltest.Upstream {
	t.Helper()
	upstream, err := mock.New(o)
	if err != nil {
		t.Fatal(err)
	}
	return upstream
}

func serve(t *testing.T, dialect string, h http.Handler) Target {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	address, _ := url.Parse(server.URL)
	return Target{URL: address, Dialect: dialect, Model: "m"}
}

func options(rounds, concurrency int) Options {
	return Options{Rounds: rounds, Concurrency: concurrency, MaxTokens: 2048, Silence: time.Minute}
}

func probeOne(t *testing.T, target Target, o Options) Result {
	t.Helper()
	r := Run(t.Context(), []Target{target}, o).Servers[0]
	if r.Error != "" {
		t.Fatal(r.Error)
	}
	return r
}

func (r Result) finding(kind string) Finding {
	if at := slices.IndexFunc(r.Findings, func(f Finding) bool { return f.Kind == kind }); at >= 0 {
		return r.Findings[at]
	}
	return Finding{}
}

func (r Result) suggests(flags string) bool {
	return slices.ContainsFunc(r.Suggestions, func(s Suggestion) bool { return strings.HasPrefix(s.Flags, flags) })
}

func TestAHealthyServerHasNoFault(t *testing.T) {
	for _, dialect := range Dialects {
		upstream, o := newMock(t, mock.Options{}), options(1, 4)
		r := probeOne(t, serve(t, dialect, upstream), o)
		if !r.Passed || len(r.Findings)+len(r.Suggestions) > 0 || r.Total.Without.Count != 2*len(graded) || r.Total.With != r.Total.Without || r.History.With.Count != 2 {
			t.Errorf("%s:\n%s", dialect, Report{[]Result{r}}.Text())
		}
		if healthy, _ := o.Estimate(); r.Spent.Requests != upstream.Count() || r.Spent.Requests > healthy.Requests {
			t.Errorf("%s: %d requests were made, %d reported and %d announced", dialect, upstream.Count(), r.Spent.Requests, healthy.Requests)
		}
	}
}

// The mock picks evenly among its faults, and each of these fits every case, streamed and not.
// One interval in twenty is meant to miss, so they are counted over several seeds.
func TestIntervalsCoverTheTrueRates(t *testing.T) {
	const seeds, mostMisses = 8, 5 // of 40 intervals
	kinds, rate := []string{"unknown-tool", "text-leak", "name-space", "brace-dropped"}, 0.4
	misses, faulty, made := 0, 0, 0
	for seed := range uint64(seeds) {
		r := probeOne(t, serve(t, "chat", newMock(t, mock.Options{Faults: kinds, Rate: &rate, Seed: seed})), options(6, 1))
		if len(r.Findings) != len(kinds) || r.Passed || r.Total.With.Low <= r.Total.Without.High {
			t.Error(Report{[]Result{r}}.Text())
		}
		check := func(got Rate, want float64) {
			if want < got.Low || want > got.High {
				misses++
			}
		}
		check(r.Faulty, rate)
		for _, kind := range kinds {
			check(r.finding(cmp.Or(seenAs[kind], kind)).Rate, rate/float64(len(kinds)))
		}
		faulty, made = faulty+r.Faulty.Count, made+r.Faulty.Of
	}
	pooled := newRate(faulty, made)
	t.Logf("%d intervals missed; faults in %s", misses, pooled)
	if misses > mostMisses || rate < pooled.Low || rate > pooled.High {
		t.Fail()
	}
}

func TestWilsonInterval(t *testing.T) {
	for want, r := range map[string]Rate{"0/10 (0-28%)": newRate(0, 10), "5/10 (24-76%)": newRate(5, 10), "81/263 (26-37%)": newRate(81, 263), "-": newRate(0, 0)} {
		if r.String() != want {
			t.Errorf("got %s, want %s", r, want)
		}
	}
}

// seenAs gives the kind of the mock's faults whose name says how they are made, and not what they leave.
var seenAs = map[string]string{
	"clean-eof": "cut-stream", "cut-before-args": "cut-stream", "cut-between-calls": "cut-stream", "early-finish-dropped": "cut-stream",
	"cut-in-reasoning": "cut-stream", "cut-anywhere": "cut-stream",
	"unknown-call-item": "cut-stream", "stream-restarted": "cut-stream", "finish-missing": "terminator-missing",
	"lone-brace": "truncated", "brace-dropped": "truncated", "args-empty": "truncated", "leak-beside-empty-call": "truncated",
	"invalid-escape": "malformed", "concatenated-objects": "malformed", "restart-losing-key": "malformed", "views-disagree": "malformed",
	"capped-valid": "capped", "rate-limited": "http-error", "permanent-error": "in-band-error", "surrogate-split": offProtocol,
}

// harmless are the mock's habits that are no fault.
var harmless = []string{"done-only", "blank-identity", "interleaved-calls"}

// unprobed are the faults that need a request or a turn that no case has.
var unprobed = []string{
	"cut-in-text", "argless-call-merged", "copies-despite-serial", "namespace-flattened", "free-form-cut", "free-form-replayed", "free-form-doubled",
}

func TestEachFaultIsNamed(t *testing.T) {
	for _, f := range fault.Catalogue {
		if f.Provoked != nil || slices.Contains(unprobed, f.Name) {
			continue
		}
		t.Run(f.Name, func(t *testing.T) {
			t.Parallel()
			var seen sync.Map // requests; only the first of each gets the fault, so that no retry has to wait
			upstream := newMock(t, mock.Options{})
			upstream.Keep, upstream.Faults = 0, func(r *wholecalltest.Request, _ wholecalltest.Turn) wholecalltest.Fault {
				if _, again := seen.LoadOrStore(string(r.Body), true); again || r.Continued || len(r.Results) > 0 {
					return wholecalltest.Healthy
				}
				return wholecalltest.Fault(f.Name)
			}
			o := options(1, 18)
			if f.Delivery.Mishap == fault.Stall {
				o.Silence = time.Second
			}
			r := probeOne(t, serve(t, slices.Concat(f.Dialects(true), f.Dialects(false))[0], upstream), o)
			if !slices.ContainsFunc(upstream.Exchanges(), func(x wholecalltest.Exchange) bool { return x.Fault != wholecalltest.Healthy }) {
				t.Fatal("no case has what this fault needs")
			}
			want := f.Name
			if strings.HasPrefix(want, "leak-") {
				want = "text-leak"
			}
			want = cmp.Or(seenAs[f.Name], want)
			if named := r.finding(want).Rate.Count > 0; named == r.Passed || named == slices.Contains(harmless, f.Name) {
				t.Errorf("want %s:\n%s", want, r.findings())
			}
		})
	}
}

func TestDamageThatIsValidJSON(t *testing.T) {
	upstream := newMock(t, mock.Options{})
	obedient := upstream.Model
	upstream.Model = func(r *wholecalltest.Request) wholecalltest.Turn {
		turn := obedient(r)
		if r.Stream && len(turn.Calls) > 0 { // a parser that trims values, and stops after one call
			turn.Calls = turn.Calls[:1]
			turn.Calls[0].Args = strings.Replace(turn.Calls[0].Args, `"    `, `"`, 1)
		}
		return turn
	}
	o := options(1, 4)
	o.Tolerate = 0.125
	r := probeOne(t, serve(t, "chat", upstream), o)
	value, calls := r.finding(wrongValue), r.finding(wrongCalls)
	if value.Streamed.Count != 1 || value.NotStreamed.Count != 0 || value.Remaining != 1 || calls.Rate.Count != 1 || r.Wrong.With.Count != 1 ||
		value.Example != `text has "indented\n" where "    indented\n" was asked for` || !r.Passed {
		t.Error(Report{[]Result{r}}.Text())
	}
}

func TestTheBestConfiguration(t *testing.T) {
	for name, want := range map[string]string{
		"call-dropped": "--unstreamed", "parameter-dropped": "--unstreamed", "parser-exception": "--unstreamed",
		"text-leak": "--leaks promote", "newline-lost": "the defaults",
	} {
		upstream := newMock(t, mock.Options{Faults: []string{name}})
		r := probeOne(t, serve(t, "chat", upstream), options(1, 18))
		if !strings.Contains(r.findings(), "The best configuration: "+want+"\n") || r.Spent.Requests != upstream.Count() {
			t.Errorf("%s: want %s after %d requests:\n%s", name, want, upstream.Count(), r.findings())
		}
		if best := r.Configurations[0].Right; (best.Count == best.Of) != (name != "newline-lost") {
			t.Errorf("%s: the best has %s right", name, best)
		}
	}
}

// editing changes each response of a server.
func editing(h http.Handler, response func([]byte) []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		recorder := httptest.NewRecorder()
		h.ServeHTTP(recorder, r)
		w.Header().Set("Content-Type", recorder.Header().Get("Content-Type"))
		w.WriteHeader(recorder.Code)
		_, _ = w.Write(response(recorder.Body.Bytes()))
	}
}

func TestSuggestions(t *testing.T) {
	for flags, name := range map[string]string{"--leaks promote": "text-leak", "--schema enforce": "schema", "--attempts": "cut-stream"} {
		r := probeOne(t, serve(t, "chat", newMock(t, mock.Options{Faults: []string{name}})), options(1, 18))
		if !r.suggests(flags) || r.suggests("--eof-is-clean") {
			t.Errorf("%s: %+v", name, r.Suggestions)
		}
	}
	if r := probeOne(t, serve(t, "chat", newMock(t, mock.Options{Faults: []string{"cut-between-calls"}})), options(1, 18)); r.suggests("--eof-is-clean") {
		t.Error("--eof-is-clean would hide this server's cuts")
	}
	unfinished := editing(newMock(t, mock.Options{}), func(body []byte) []byte {
		if before, _, ok := bytes.Cut(body, []byte(`"finish_reason":"tool_calls"`)); ok && bytes.HasPrefix(body, []byte("data:")) {
			return body[:bytes.LastIndex(before, []byte("data:"))]
		}
		return body
	})
	if r := probeOne(t, serve(t, "chat", unfinished), options(1, 18)); !r.suggests("--eof-is-clean") || r.suggests("--attempts") {
		t.Errorf("without finishes: %+v", r.Suggestions)
	}
}

func TestAServerThatWantsTheNewNameForTheCap(t *testing.T) {
	upstream := newMock(t, mock.Options{})
	r := probeOne(t, serve(t, "chat", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if !bytes.Contains(body, []byte(`"max_completion_tokens"`)) || bytes.Contains(body, []byte(`"max_tokens"`)) {
			http.Error(w, `{"error":{"message":"Unsupported parameter: use 'max_completion_tokens' instead."}}`, http.StatusBadRequest)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		upstream.ServeHTTP(w, r)
	})), options(1, 4))
	if !r.Passed {
		t.Error(r.findings())
	}
}

func TestEachKeyGoesToItsOwnServer(t *testing.T) {
	const key = "sk-canary-0123456789"
	var refused int
	locked := serve(t, "chat", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		refused++
		http.Error(w, "no such key: "+r.Header.Get("Authorization"), http.StatusUnauthorized)
	}))
	upstream := newMock(t, mock.Options{})
	upstream.Keep = 0
	open := serve(t, "chat", upstream)
	servers := Servers{URLs: []string{locked.URL.String(), open.URL.String() + "/v1"}, Models: []string{"m"}, KeyNames: []string{"KEY", "-"}}
	targets, err := servers.Targets(func(string) string { return key })
	if err != nil {
		t.Fatal(err)
	}
	results := Run(t.Context(), targets, options(1, 4)).Servers
	if e := results[0].Error; refused != 1 || !strings.Contains(e, "no such key: ") || strings.Contains(e, "canary") || results[0].Passed {
		t.Errorf("after %d requests: %q", refused, e)
	}
	for _, x := range upstream.Exchanges() {
		if x.Request.Header.Get("Authorization") != "" {
			t.Fatal("the second server got a key")
		}
	}
	if !results[1].Passed {
		t.Error(results[1].Error, results[1].findings())
	}
}
