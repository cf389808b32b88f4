package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/wholecalltest"
)

// One client never changes what another gets.

// A patron is a client whose conversation opens as every other's does.
type patron struct {
	name, key string
	ownSystem bool // its name is in the system prompt alone, so that its messages equal another's
	trouble   string
}

// The troubles that a patron can have.
const (
	untroubled     = "none"
	staleSignature = "a stale signature"
	alwaysCut      = "always cut"
	cutOnce        = "cut once"
	noQuota        = "no quota"
	overloaded     = "overloaded"
)

// request returns a patron's nth turn, as an Anthropic request.
func (p patron) request(n int) string {
	system, task, signature := "You help.", p.name, "valid"
	if p.ownSystem {
		system, task = "You help "+p.name, "anyone"
	}
	if p.trouble == staleSignature {
		signature = "stale"
	}
	messages := `{"role":"user","content":"An example."},` +
		`{"role":"assistant","content":[{"type":"text","text":"Its answer.","cache_control":{"type":"ephemeral"}}]},` +
		`{"role":"user","content":"The task of ` + task + `"},` +
		`{"role":"assistant","content":[{"type":"thinking","thinking":"A plan.","signature":"` + signature + `"},{"type":"text","text":"Shall I?"}]},` +
		`{"role":"user","content":"Yes."}` + strings.Repeat(`,{"role":"assistant","content":"More?"},{"role":"user","content":"Try again."}`, n)
	return `{"model":"m","max_tokens":99,"system":"` + system + `","tools":[{"name":"note","input_schema":{"type":"object"}}],"messages":[` + messages + `]}`
}

// A visit is what came of one turn.
type visit struct {
	answer   string   // the call, or the status
	accepted []string // the requests that the first upstream did not reject
	requests int
}

// troubledProvider treats each request by the trouble of the patron who is visiting.
func troubledProvider(name string, who *patron, seen *visit) http.RoundTripper {
	return roundTripFunc(func(r *http.Request) (*http.Response, error) {
		body, _ := io.ReadAll(r.Body)
		seen.requests++
		w := httptest.NewRecorder()
		fail := func(status int, kind, message string) {
			w.WriteHeader(status)
			fmt.Fprintf(w, `{"type":"error","error":{"type":%q,"message":%q}}`, kind, message)
		}
		reply := `{"id":"msg_1","type":"message","role":"assistant","content":[{"type":"tool_use","id":"t","name":"note","input":{"by":"` + name + `"}}],"stop_reason":"tool_use"}`
		switch {
		case bytes.Contains(body, []byte(`"stale"`)):
			fail(http.StatusBadRequest, "invalid_request_error", "messages.3.content.0: Invalid `signature` in `thinking` block")
			return w.Result(), nil
		case name != "first":
			fmt.Fprint(w, reply)
		case who.trouble == noQuota:
			fail(http.StatusTooManyRequests, "insufficient_quota", "You exceeded your current quota.")
		case who.trouble == overloaded:
			fail(http.StatusServiceUnavailable, "overloaded_error", "Overloaded")
		case who.trouble == alwaysCut || who.trouble == cutOnce && len(seen.accepted) == 0:
			fmt.Fprint(w, reply[:90])
		default:
			fmt.Fprint(w, reply)
		}
		if name == "first" {
			seen.accepted = append(seen.accepted, string(body))
		}
		return w.Result(), nil
	})
}

// visits plays the next turn of each patron in order, through one proxy.
func visits(t *testing.T, order []patron, withFallback bool) map[string][]visit {
	var who patron
	var seen visit
	first, second := upstreamAt(t, "http://first.test"), upstreamAt(t, "http://second.test")
	first.Transport, second.Transport = troubledProvider("first", &who, &seen), troubledProvider("second", &who, &seen)
	route := wholecall.Route{Upstreams: []wholecall.Upstream{first}}
	if withFallback {
		route.Upstreams = append(route.Upstreams, second)
	}
	proxy, err := wholecall.NewProxy(route)
	if err != nil {
		t.Fatal(err)
	}
	all := map[string][]visit{}
	for _, who = range order {
		seen = visit{}
		r, w := httptest.NewRequest(http.MethodPost, "/v1/messages", strings.NewReader(who.request(len(all[who.name])))), httptest.NewRecorder()
		r.Header.Set("X-Api-Key", who.key)
		proxy.ServeHTTP(w, r)
		var reply struct{ Content json.RawMessage }
		_ = json.Unmarshal(w.Body.Bytes(), &reply)
		seen.answer = fmt.Sprint(w.Code, string(reply.Content))
		all[who.name] = append(all[who.name], seen)
	}
	return all
}

func TestClientsGetAndSendWhatTheyWouldAlone(t *testing.T) {
	const turns = 3
	troubles := []string{untroubled, staleSignature, alwaysCut, cutOnce, noQuota, overloaded}
	for seed := range uint64(60) {
		inBubble(t, fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 20))
			withFallback := seed%2 == 1
			var patrons, order []patron
			for n := range 6 {
				p := patron{name: fmt.Sprint("client ", n), key: fmt.Sprint("k", random.IntN(2)), ownSystem: random.IntN(2) == 0, trouble: troubles[random.IntN(len(troubles))]}
				if p.trouble == noQuota || p.trouble == overloaded { // these are troubles of a key
					p.key = p.trouble
				}
				patrons, order = append(patrons, p), append(order, slices.Repeat([]patron{p}, turns)...)
			}
			random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })

			together := visits(t, order, withFallback)
			for _, p := range patrons {
				for n, alone := range visits(t, slices.Repeat([]patron{p}, turns), withFallback)[p.name] {
					got := together[p.name][n]
					sentOther := slices.ContainsFunc(got.accepted, func(body string) bool { return !slices.Contains(alone.accepted, body) })
					if got.answer != alone.answer || got.requests > alone.requests || sentOther {
						t.Errorf("turn %d of %+v: %s in %d requests, and alone %s in %d; other content: %t", n, p, got.answer, got.requests, alone.answer, alone.requests, sentOther)
					}
				}
			}
		})
	}
}

func TestOnlyTheSameMessagesFromTheSameClientAreItsRetry(t *testing.T) {
	const asked = `{"role":"user","content":"Go."}`
	for name, c := range map[string]struct {
		key, messages string
		attempts      int
	}{
		"the same":                 {"a", asked, 1},
		"with what it was shown":   {"a", asked + `,{"role":"assistant","content":"I will."}`, 1},
		"after a person has typed": {"a", asked + `,{"role":"user","content":"Try again."}`, 3},
		"under another key":        {"b", asked, 3},
	} {
		inBubble(t, name, func(t *testing.T) {
			g := guardInMemory(t, wholecall.Policy{}, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"choices":[`) }))
			attempts := func(key, messages string) int {
				g.send(t, http.MethodPost, "/v1/chat/completions", strings.NewReader(`{"model":"m","messages":[`+messages+`]}`), "Authorization", key)
				return len((<-g.reports).Attempts)
			}
			attempts("a", asked)
			if got := attempts(c.key, c.messages); got != c.attempts {
				t.Errorf("%d attempts, want %d", got, c.attempts)
			}
		})
	}
}

func TestABurstNeitherOverdrawsTheBudgetNorEmptiesItForGood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const burst = 150
		upstream := &wholecalltest.Upstream{Model: scripted, Keep: -1, Faults: wholecalltest.Sequence(wholecalltest.CutStream)}
		var isDown atomic.Bool
		var failed atomic.Int64
		isDown.Store(true)
		g := guardInMemory(t, wholecall.Policy{}, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !isDown.Load() {
				upstream.ServeHTTP(w, r)
				return
			}
			time.Sleep(time.Duration(failed.Add(1)) * time.Microsecond)
			w.WriteHeader(http.StatusServiceUnavailable)
		}))
		var all sync.WaitGroup
		for n := range burst {
			all.Go(func() { g.ask(t, numbered(n)) })
		}
		all.Wait()
		if retries := failed.Load() - burst; retries > 30+burst*15/100 {
			t.Errorf("%d retries", retries)
		}
		isDown.Store(false)
		time.Sleep(5 * time.Second)
		if reply, _ := g.ask(t, chatRequest); !isMeant(reply.Calls) {
			t.Errorf("after the burst: %s", reply.Error)
		}
	})
}

func TestARequestThatNamesAStoredTurnStaysWithItsUpstream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		down := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
		g := guardInMemory(t, wholecall.Policy{}, down, &wholecalltest.Upstream{Model: scripted})
		for n := range 4 { // by the last, the first upstream is resting
			g.send(t, http.MethodPost, "/v1/responses", strings.NewReader(fmt.Sprintf(`{"model":"m","input":"Go %d.","previous_response_id":"resp_1"}`, n)))
			if got := tried(<-g.reports); got != "a a" {
				t.Errorf("tried %s", got)
			}
		}
	})
}

// The race detector fails this if the turn still reads the request.
func TestACallerMayChangeItsRequestAfterClose(t *testing.T) {
	server := httptest.NewServer(&wholecalltest.Upstream{Model: pausing("Writing.", time.Minute)})
	defer server.Close()
	g := startTransport(new(wholecall.Transport), server.URL)
	path, body, _ := chatRequest.Build()
	request, _ := http.NewRequest(http.MethodPost, g.url+path, bytes.NewReader(body))
	resp, err := g.client.Transport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	resp.Body.Close()
	request.Header.Set("Traceparent", "set after Close")
	if report := <-g.reports; report.TraceParent != "" || report.Outcome != wholecall.Abandoned {
		t.Errorf("the turn is %s, and read %q", report.Outcome, report.TraceParent)
	}
}
