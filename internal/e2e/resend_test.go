package e2e

import (
	"fmt"
	"io"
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
	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/wholecalltest"
)

// numbered returns the request of a conversation of its own.
func numbered(n int) client.Request {
	request := chatRequest
	request.Prompt = fmt.Sprint("Task ", n)
	return request
}

// withHeader makes g's client add a header to each request.
func (g *guard) withHeader(name, value string) *guard {
	next := g.client.Transport
	g.client = &http.Client{Transport: roundTripFunc(func(r *http.Request) (*http.Response, error) {
		r.Header.Set(name, value)
		return next.RoundTrip(r)
	})}
	return g
}

func TestAnOutageIsNotMultiplied(t *testing.T) {
	for _, fault := range []wholecalltest.Fault{wholecalltest.HTTPError, wholecalltest.CutStream, wholecalltest.ConnectFailed} {
		inBubble(t, string(fault), func(t *testing.T) {
			const turns = 250
			down := true
			upstream := &wholecalltest.Upstream{Model: scripted, Keep: -1}
			faulty := &wholecalltest.Upstream{Model: scripted, Keep: -1, Faults: wholecalltest.Repeat(fault)}
			g := guardInMemory(t, wholecall.Policy{}, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				map[bool]http.Handler{true: faulty, false: upstream}[down].ServeHTTP(w, r)
			}))
			for n := range turns {
				g.ask(t, numbered(n))
			}
			if got := faulty.Count(); got <= turns || got > turns*13/10 {
				t.Errorf("%d turns made %d requests", turns, got)
			}

			down, upstream.Faults = false, wholecalltest.Sequence(wholecalltest.Healthy, wholecalltest.Healthy, wholecalltest.CutStream)
			for n := range 3 {
				if reply, _ := g.ask(t, numbered(turns+n)); !isMeant(reply.Calls) {
					t.Errorf("after the outage: %s", reply.Error)
				}
			}
		})
	}
}

func TestRetriesThatSucceedAreNeverRationed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const turns = 60
		everyFirst := slices.Repeat([]wholecalltest.Fault{wholecalltest.CutStream, wholecalltest.Healthy}, turns)
		g := guardInMemory(t, wholecall.Policy{}, &wholecalltest.Upstream{Model: scripted, Faults: wholecalltest.Sequence(everyFirst...)})
		for n := range turns {
			if reply, _ := g.ask(t, numbered(n)); !isMeant(reply.Calls) {
				t.Fatalf("turn %d: %s", n, reply.Error)
			}
		}
	})
}

func TestAClientsOwnRetryGetsOneAttempt(t *testing.T) {
	for _, request := range forms() {
		inBubble(t, formName(request), func(t *testing.T) {
			g := guardInMemory(t, wholecall.Policy{}, &wholecalltest.Upstream{Model: scripted, Faults: wholecalltest.Repeat(wholecalltest.CutStream)})
			other := request
			other.Prompt = "Something else."
			var got []int
			for _, next := range []struct {
				after   time.Duration
				request client.Request
			}{{0, request}, {time.Second, request}, {0, other}, {30 * time.Second, request}, {2 * time.Minute, request}} {
				time.Sleep(next.after)
				_, report := g.ask(t, next.request)
				got = append(got, len(report.Attempts))
			}
			if want := []int{3, 1, 3, 1, 3}; !slices.Equal(got, want) {
				t.Errorf("attempts %v, want %v", got, want)
			}
		})
	}
}

func TestACureIsRememberedForItsConversation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		upstream := &wholecalltest.Upstream{Model: func(*wholecalltest.Request) wholecalltest.Turn { return wholecalltest.Turn{Text: "Done."} }}
		g := guardInMemory(t, wholecall.Policy{}, upstream)
		conversation := func(id, rest string) string {
			return `{"model":"m","messages":[{"role":"user","content":"Go."},{"role":"assistant","tool_calls":[{"id":"` + id +
				`","type":"function","function":{"name":"write","arguments":"{}"}}]},{"role":"user","content":"Stop."}` + rest + `]}`
		}
		for _, c := range []struct {
			body     string
			attempts int
		}{
			{conversation("call_a", ""), 2},
			{conversation("call_a", `,{"role":"assistant","content":"Done."},{"role":"user","content":"More."}`), 1},
			{conversation("call_b", ""), 2}, // it only opens alike
		} {
			status, text := g.send(t, http.MethodPost, "/v1/chat/completions", strings.NewReader(c.body))
			report := <-g.reports
			if status != http.StatusOK || len(report.Attempts) != c.attempts || !slices.Contains(report.FaultKinds(), wholecall.FaultHistoryMissingResult) {
				t.Errorf("HTTP %d %s after %d attempts, want %d; faults %v", status, text, len(report.Attempts), c.attempts, report.FaultKinds())
			}
		}
	})
}

func TestIdempotencyKeys(t *testing.T) {
	for fault, kept := range map[wholecalltest.Fault]bool{
		wholecalltest.HTTPError: true, wholecalltest.CutStream: true, wholecalltest.Truncated: false, wholecalltest.SchemaViolation: false,
	} {
		inBubble(t, string(fault), func(t *testing.T) {
			upstream := &wholecalltest.Upstream{Model: scripted, Faults: wholecalltest.Sequence(fault)}
			guardInMemory(t, wholecall.Policy{}, upstream).withHeader("Idempotency-Key", "mine").ask(t, chatRequest)
			var keys []string
			for _, x := range upstream.Exchanges() {
				keys = append(keys, x.Request.Header.Get("Idempotency-Key"))
			}
			if len(keys) != 2 || keys[0] != "mine" || keys[1] == "" || (keys[1] == "mine") != kept {
				t.Errorf("keys %q", keys)
			}
		})
	}
}

func TestTheHTTPClientCannotResendATurn(t *testing.T) {
	base := roundTripFunc(func(r *http.Request) (*http.Response, error) {
		if r.GetBody != nil {
			t.Error("the request has GetBody")
		}
		return &http.Response{StatusCode: http.StatusForbidden, Header: http.Header{}, Body: http.NoBody}, nil
	})
	if _, report := startTransport(&wholecall.Transport{Base: base}, "http://upstream.test").ask(t, chatRequest); report.Outcome != wholecall.Failed {
		t.Errorf("the turn was %s", report.Outcome)
	}
}

// An HTTP/2 server that retires a connection leaves the requests that were on their way unread.
func TestARequestThatWasNotReadCostsNoAttempt(t *testing.T) {
	const turns = 120
	var count atomic.Int64
	upstream := &wholecalltest.Upstream{Model: scripted, Keep: -1}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if count.Add(1)%15 == 0 {
			w.Header().Set("Connection", "close")
		}
		upstream.ServeHTTP(w, r)
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	up := upstreamAt(t, server.URL)
	up.Transport = server.Client().Transport
	g := startProxy(t, wholecall.Route{Upstreams: []wholecall.Upstream{up}, Policy: wholecall.Policy{Attempts: 1}})

	var clients sync.WaitGroup
	for range 12 {
		clients.Go(func() {
			for range turns / 12 {
				if reply, err := chatRequest.Do(t.Context(), g.client, g.url); err != nil || !isMeant(reply.Calls) {
					t.Errorf("got %+v, %v", reply, err)
				}
			}
		})
	}
	clients.Wait()
	if count.Load() != turns {
		t.Errorf("%d turns were read %d times", turns, count.Load())
	}
}

func TestKeepAlivesStretchSilenceFourfold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := guardInMemory(t, wholecall.Policy{Attempts: 1}, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			w.Header().Set("Content-Type", "text/event-stream")
			for r.Context().Err() == nil {
				fmt.Fprint(w, ": still queued\n\n")
				w.(http.Flusher).Flush()
				select {
				case <-time.After(7 * time.Minute):
				case <-r.Context().Done():
				}
			}
		}))
		if _, report := g.ask(t, chatRequest); report.Duration != 40*time.Minute || report.Faults[0].Kind != wholecall.FaultStall {
			t.Errorf("after %v: %+v", report.Duration, report.Faults)
		}
	})
}

func TestAReceiptKeepsItsStatus(t *testing.T) {
	for status, body := range map[int]string{http.StatusNoContent: "", http.StatusAccepted: "queued", http.StatusCreated: `{"id":7}`} {
		var count atomic.Int64
		g := guardOver(t, wholecall.Policy{}, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			count.Add(1)
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		}))
		got, text := g.send(t, http.MethodPost, "/v1/chat/completions", strings.NewReader(`{"model":"m","messages":[]}`))
		if report := <-g.reports; got != status || text != body || count.Load() != 1 || report.Outcome != wholecall.Clean {
			t.Errorf("HTTP %d %q came as HTTP %d %q after %d requests, and is %s", status, body, got, text, count.Load(), report.Outcome)
		}
	}
}
