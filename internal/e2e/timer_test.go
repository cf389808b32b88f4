package e2e

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/wholecalltest"
)

var chatRequest = client.Request{Dialect: "chat", Model: "m", Stream: true, Prompt: "Write.", Tools: []client.Tool{writeTool}}

// pausing is a model that stops for a while in the middle of its last call.
func pausing(text string, pause time.Duration) func(*wholecalltest.Request) wholecalltest.Turn {
	return func(*wholecalltest.Request) wholecalltest.Turn {
		return wholecalltest.Turn{Text: text, Calls: meant.Calls, Pause: pause}
	}
}

func (g *guard) open(ctx context.Context, t *testing.T, request client.Request) *http.Response {
	t.Helper()
	path, body, _ := request.Build()
	req, _ := http.NewRequestWithContext(ctx, http.MethodPost, g.url+path, bytes.NewReader(body))
	resp, err := g.client.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	return resp
}

// A stopwatch notes the longest wait for a read.
type stopwatch struct {
	io.ReadCloser
	last    time.Time
	longest time.Duration
}

func (s *stopwatch) Read(p []byte) (int, error) {
	n, err := s.ReadCloser.Read(p)
	s.longest, s.last = max(s.longest, time.Since(s.last)), time.Now()
	return n, err
}

func TestKeepAlivesCoverAHeldCall(t *testing.T) {
	for _, request := range forms() {
		for _, text := range []string{"Writing.", ""} {
			for _, hold := range []wholecall.Hold{wholecall.HoldCalls, wholecall.HoldTurn} {
				if !request.Stream {
					continue
				}
				inBubble(t, formName(request)+"/"+string(hold)+"/"+text, func(t *testing.T) {
					// The first attempt is cut after its pause, so the second joins a stream that keep-alives opened.
					upstream := &wholecalltest.Upstream{Model: pausing(text, 329*time.Second), Faults: wholecalltest.Sequence(wholecalltest.FinishWithoutCalls)}
					if request.Dialect == "gemini" || request.Dialect == "ollama" || request.Dialect == "responses" || request.Dialect == "interactions" {
						upstream.Faults = wholecalltest.Sequence(wholecalltest.CleanEOF)
					}
					g := guardInMemory(t, wholecall.Policy{Hold: hold}, upstream)
					watch := &stopwatch{last: time.Now()}
					resp := g.open(t.Context(), t, request)
					defer resp.Body.Close()
					watch.ReadCloser, resp.Body = resp.Body, watch
					reply := client.ReadResponse(request.Dialect, true, resp)
					if request.Dialect == "bedrock" { // outside a text block, its keep-alive is an event of our own
						reply.Flaws = slices.DeleteFunc(reply.Flaws, func(flaw string) bool { return strings.Contains(flaw, "unknown type") })
					}
					if watch.longest != 3*time.Second || !isMeant(reply.Calls) || reply.Text != text || len(reply.Flaws) > 0 || upstream.Count() != 2 {
						t.Errorf("longest silence %v, text %q, calls %+v, flaws %q, error %q", watch.longest, reply.Text, reply.Calls, reply.Flaws, reply.Error)
					}
				})
			}
		}
	}
}

func TestNoHeaderBeforeAnUpstreamAccepts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := guardInMemory(t, wholecall.Policy{}, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			time.Sleep(time.Minute)
			http.Error(w, "late refusal", http.StatusForbidden)
		}))
		if reply, _ := g.ask(t, chatRequest); reply.Status != http.StatusForbidden {
			t.Errorf("status %d", reply.Status)
		}
	})
}

func TestADocumentKeepsItsStatusHoweverLongItTakes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		request := chatRequest
		request.Stream = false
		upstream := &wholecalltest.Upstream{Model: pausing("", time.Minute), Faults: wholecalltest.Repeat(wholecalltest.Truncated)}
		if reply, _ := guardInMemory(t, wholecall.Policy{}, upstream).ask(t, request); reply.Status != http.StatusBadGateway {
			t.Errorf("status %d", reply.Status)
		}
	})
}

func TestAStallEndsTheAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		upstream := &wholecalltest.Upstream{Model: scripted, Faults: wholecalltest.Sequence(wholecalltest.Stall)}
		reply, report := guardInMemory(t, wholecall.Policy{}, upstream).ask(t, chatRequest)
		if !isMeant(reply.Calls) || report.Faults[0].Kind != "stall" || report.Attempts[0].Duration != 10*time.Minute {
			t.Errorf("calls %+v, report %+v", reply.Calls, report)
		}
	})
}

func TestAnUpstreamThatNeverAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := guardInMemory(t, wholecall.Policy{Limits: wholecall.Limits{Silence: time.Second}}, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		}))
		reply, report := g.ask(t, chatRequest)
		if reply.Status != http.StatusBadGateway || !strings.Contains(reply.Error, "max_silence") || len(report.Attempts) != 2 {
			t.Errorf("HTTP %d after %d attempts: %s", reply.Status, len(report.Attempts), reply.Error)
		}
	})
}

func pauses(r *wholecall.Report) (between []time.Duration) {
	for i, a := range r.Attempts[1:] {
		between = append(between, a.Start.Sub(r.Attempts[i].Start.Add(r.Attempts[i].Duration)))
	}
	return between
}

func TestTheFirstRetryIsImmediateAndLaterOnesBackOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		upstream := &wholecalltest.Upstream{Model: scripted, Faults: wholecalltest.Repeat(wholecalltest.CutStream)}
		g := guardInMemory(t, wholecall.Policy{Attempts: 5}, upstream)
		var seconds []time.Duration
		for range 2 {
			time.Sleep(time.Hour) // or the second turn would count as the client's retry of the first
			_, report := g.ask(t, chatRequest)
			p := pauses(report)
			if p[0] != 0 || p[1] < 125*time.Millisecond || p[1] > 375*time.Millisecond || p[3] < 500*time.Millisecond {
				t.Errorf("pauses %v", p)
			}
			seconds = append(seconds, p[1])
		}
		if seconds[0] == seconds[1] {
			t.Error("the pauses have no jitter")
		}
	})
}

func TestRetryAfterInAnOpenStream(t *testing.T) {
	for header, want := range map[string][]time.Duration{"7": {0, 7 * time.Second}, "11": {0}} {
		inBubble(t, header, func(t *testing.T) {
			upstream := &wholecalltest.Upstream{Model: scripted, Faults: wholecalltest.Sequence(wholecalltest.CutStream)}
			requests := 0
			g := guardInMemory(t, wholecall.Policy{}, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				requests++
				if requests != 2 {
					upstream.ServeHTTP(w, r)
					return
				}
				w.Header().Set("Retry-After", header)
				w.WriteHeader(http.StatusTooManyRequests)
			}))
			reply, report := g.ask(t, chatRequest)
			if got := pauses(report); !slices.Equal(got, want) || isMeant(reply.Calls) != (len(want) == 2) {
				t.Errorf("pauses %v, calls %+v, error %q", got, reply.Calls, reply.Error)
			}
		})
	}
}

func TestAClientThatHangsUpCancelsEverything(t *testing.T) {
	for _, front := range []string{"proxy", "transport"} {
		inBubble(t, front, func(t *testing.T) {
			upstream := &wholecalltest.Upstream{Model: pausing("Writing.", time.Hour)}
			g := startTransport(&wholecall.Transport{Base: serveInMemory(t, upstream)}, "http://upstream.test")
			if front == "proxy" {
				g = guardInMemory(t, wholecall.Policy{}, upstream)
			}
			start := time.Now()
			resp := g.open(t.Context(), t, chatRequest)
			resp.Body.Close()
			report := <-g.reports
			if report.Status != wholecall.StatusClientGone || upstream.Count() != 1 || time.Since(start) != 0 || len(report.Calls) > 0 {
				t.Errorf("after %v and %d requests: %+v", time.Since(start), upstream.Count(), report)
			}
		})
	}
}

func TestAClientThatStopsReadingIsLetGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		talker := &wholecalltest.Upstream{Model: func(*wholecalltest.Request) wholecalltest.Turn {
			return wholecalltest.Turn{Text: strings.Repeat("word ", 20_000)}
		}}
		g := guardInMemory(t, wholecall.Policy{Limits: wholecall.Limits{Silence: 80 * time.Second}}, talker)
		resp := g.open(t.Context(), t, chatRequest)
		defer resp.Body.Close()
		if report := <-g.reports; report.Status != wholecall.StatusClientGone || report.Duration != 90*time.Second {
			t.Errorf("status %d after %v", report.Status, report.Duration)
		}
	})
}

func TestARequestThatTricklesInIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := guardInMemory(t, wholecall.Policy{}, new(wholecalltest.Upstream))
		body, sender := io.Pipe()
		defer sender.Close()
		go func() { _, _ = io.WriteString(sender, `{"model":`) }()
		resp, err := g.client.Post(g.url+"/v1/chat/completions", "application/json", body)
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		reply := client.ReadResponse("chat", false, resp)
		if report := <-g.reports; reply.Status != http.StatusRequestTimeout || !strings.Contains(reply.Error, "max_request_time") || report.Duration != time.Minute {
			t.Errorf("HTTP %d after %v: %s", reply.Status, report.Duration, reply.Error)
		}
	})
}

func TestHeldCallsCanBeWatched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := guardInMemory(t, wholecall.Policy{}, &wholecalltest.Upstream{Model: pausing("Writing.", time.Second)})
		resp := g.open(t.Context(), t, chatRequest)
		body := resp.Body
		defer resp.Body.Close()
		go func() { _, _ = io.Copy(io.Discard, body) }()
		synctest.Wait()
		held := g.proxy.Held()
		if len(held) != 2 || held[0].Preview != meant.Calls[0].Args || held[1].Tool != "write" || held[1].Bytes >= len(meant.Calls[1].Args) {
			t.Errorf("held %+v", held)
		}
		<-g.reports
		synctest.Wait()
		if len(g.proxy.Held()) > 0 {
			t.Error("calls are still held after the turn")
		}
	})
}

func TestHoldNoneAddsNoKeepAlive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := guardInMemory(t, wholecall.Policy{Hold: wholecall.HoldNone}, &wholecalltest.Upstream{Model: pausing("Writing.", time.Minute)})
		if reply, report := g.ask(t, chatRequest); !bytes.Equal(reply.Raw, report.Wire.Responses[0].Bytes) {
			t.Errorf("the client got %s", reply.Raw)
		}
	})
}
