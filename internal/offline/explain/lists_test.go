package explain

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/observe/journal"
	"github.com/wholecall/wholecall/internal/offline/inspect"
	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/wholecalltest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Three models are asked through two upstreams on one host. One meets outages, one rejected histories, and one breaks its calls.
func TestStatsChargeTheRightParty(t *testing.T) {
	long := wholecalltest.Call{Name: "write", Args: `{"path":"a.txt","content":"` + strings.Repeat("some more words ", 400) + `"}`}
	var next wholecalltest.Fault
	upstream := &wholecalltest.Upstream{
		Model: func(*wholecalltest.Request) wholecalltest.Turn {
			return wholecalltest.Turn{Calls: []wholecalltest.Call{long}}
		},
		Faults: func(*wholecalltest.Request, wholecalltest.Turn) (fault wholecalltest.Fault) {
			fault, next = next, wholecalltest.Healthy
			return fault
		},
	}
	mux := http.NewServeMux()
	mux.Handle("/a/", http.StripPrefix("/a", upstream))
	mux.Handle("/b/", http.StripPrefix("/b", upstream))
	server := httptest.NewServer(mux)
	defer server.Close()
	route := func(model, path string) wholecall.Route {
		base, _ := url.Parse(server.URL + path)
		return wholecall.Route{Model: model, Upstreams: []wholecall.Upstream{{URL: base}}}
	}
	proxy, err := wholecall.NewProxy(route("unlucky", "/a"), route("", "/b"))
	check(t, err)
	j, err := journal.Open(t.Context(), filepath.Join(t.TempDir(), "journal.db"), journal.Options{})
	check(t, err)
	defer j.Close()
	reports := make(chan *wholecall.Report, 1)
	proxy.Observer = wholecall.ObserverFunc(func(r *wholecall.Report) { reports <- r })
	front := httptest.NewServer(proxy)
	defer front.Close()
	ask := func(r client.Request, model string, fault wholecalltest.Fault) *client.Reply {
		next, r.Model, r.Cap, r.Tools = fault, model, 9000, []client.Tool{{Name: "write", Schema: []byte(`{"type":"object"}`)}}
		reply, err := r.Do(t.Context(), nil, front.URL)
		check(t, err)
		j.Observe(<-reports)
		return reply
	}

	chat := client.Request{Dialect: "chat", Stream: true}
	ask(chat, "unlucky", wholecalltest.HTTPError)
	ask(chat, "unlucky", wholecalltest.RateLimited)
	unanswered := chat
	unanswered.Steps = []client.Step{{Reply: ask(chat, "misled", wholecalltest.Healthy), Say: "Go on."}}
	for range 3 {
		ask(unanswered, "misled", wholecalltest.Healthy)
	}
	ask(chat, "sloppy", wholecalltest.Malformed)
	ask(chat, "sloppy", wholecalltest.Healthy)
	stats := func() journal.Stats {
		check(t, j.Flush(t.Context()))
		stats, err := j.Stats(t.Context(), time.Time{}, time.Time{})
		check(t, err)
		return stats
	}
	text := Stats(stats(), 10)
	for _, row := range []string{ // name, turns, faulty, rate, saved, refused, failed
		`127.0.0.1:\d+ 2 1 100.0% 1 0 1`, `127.0.0.1:\d+#2 6 1 16.7% 1 0 0`,
		`sloppy 2 1 50.0% 1 0 0`, `unlucky 2 0 0.0% 0 0 0`, `misled 4 0 0.0% 0 0 0`,
		`write 7 1 14.3%`, `client 3 3 0 0`, `provider 2 1 0 1`, `model 1 1 0 0`,
	} {
		if !regexp.MustCompile(`(?m)^` + strings.ReplaceAll(row, " ", " +") + ` `).MatchString(text) {
			t.Errorf("no row is like %q in\n%s", row, text)
		}
	}

	// Over the whole mix, the wasted tokens are near what the model wrote in vain.
	for _, fault := range []wholecalltest.Fault{wholecalltest.CutStream, wholecalltest.Truncated, wholecalltest.Malformed} {
		ask(client.Request{Dialect: "anthropic", Stream: true}, "sloppy", fault)
	}
	var inVain int64
	for _, x := range upstream.Exchanges() {
		if x.Fault != wholecalltest.Healthy {
			inVain += int64(x.Tokens)
		}
	}
	if got := stats().WastedTokens; got < inVain*4/5 || got > inVain*6/5 {
		t.Errorf("%d tokens are counted as wasted, and the model wrote %d in vain", got, inVain)
	} else {
		t.Logf("%d tokens are counted as wasted, of %d", got, inVain)
	}

	// The output of a cut attempt is counted, whether or not it can be decoded. The mock cuts it in the middle.
	for _, dialect := range inspect.Dialects() {
		for _, stream := range []bool{true, false} {
			if !slices.Contains(wholecalltest.CutStream.Dialects(stream), dialect) {
				continue
			}
			before := stats().WastedTokens
			id := ask(client.Request{Dialect: dialect, Stream: stream}, "unlucky", wholecalltest.CutStream).Header.Get(wholecall.TurnHeader)
			wasted := int(stats().WastedTokens - before)
			r, err := j.Get(t.Context(), id)
			check(t, err)
			exchanges := upstream.Exchanges()
			if got, want := wasted-r.Attempts[0].InputTokens, exchanges[len(exchanges)-2].Tokens/2; got < want*4/5 || got > want*6/5 {
				t.Errorf("%s, stream=%t: %d output tokens are counted as wasted, and %d arrived", dialect, stream, got, want)
			}
		}
	}
}

func TestARateIsNeverRoundedToAllOrNone(t *testing.T) {
	for faulty, want := range map[int64]string{0: "0.0%", 1: "<0.1%", 2500: ">99.9%", 2501: "100.0%"} {
		if got := rate(journal.Counts{Turns: 2501, Faulty: faulty}); got != want {
			t.Errorf("%d of 2,501 is %s, want %s", faulty, got, want)
		}
	}
}
