package e2e

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/wholecalltest"
)

func TestObserversCannotHarmATurn(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.DiscardHandler))
	synctest.Test(t, func(t *testing.T) {
		heard := make(chan *wholecall.Report, 1)
		transport := &wholecall.Transport{
			Base:     serveInMemory(t, &wholecalltest.Upstream{Model: scripted}),
			Observer: wholecall.ObserverFunc(func(*wholecall.Report) { panic("a bug") }),
		}
		ctx := wholecall.WithObserver(t.Context(), wholecall.ObserverFunc(func(r *wholecall.Report) {
			time.Sleep(time.Minute)
			heard <- r
		}))
		start := time.Now()
		reply, err := chatRequest.Do(ctx, &http.Client{Transport: transport}, "http://upstream.test")
		if err != nil || reply.Broken != nil || !isMeant(reply.Calls) || time.Since(start) != 50*time.Millisecond {
			t.Fatalf("after %v: %+v, %v", time.Since(start), reply, err)
		}
		if err := transport.Flush(t.Context()); err != nil || len(heard) != 1 {
			t.Errorf("Flush gave %v, with %d reports heard", err, len(heard))
		}
	})
}

func TestApprovalMayTakeItsTime(t *testing.T) {
	for _, request := range forms() {
		inBubble(t, formName(request), func(t *testing.T) {
			var g *guard
			var asked []wholecall.PendingCall
			g = guardInMemory(t, wholecall.Policy{Approve: func(_ context.Context, calls []wholecall.PendingCall) error {
				asked = calls
				g.proxy.Held() // no lock is held
				time.Sleep(time.Hour)
				return nil
			}}, &wholecalltest.Upstream{Model: scripted})
			watch := &stopwatch{last: time.Now()}
			resp := g.open(t.Context(), t, request)
			defer resp.Body.Close()
			watch.ReadCloser, resp.Body = resp.Body, watch
			reply := client.ReadResponse(request.Dialect, request.Stream, resp)
			if !isMeant(reply.Calls) || len(asked) != 2 || asked[1].Arguments != reply.Calls[1].Args || (<-g.reports).Outcome != wholecall.Clean {
				t.Errorf("asked about %+v, and got %+v, %q", asked, reply.Calls, reply.Error)
			}
			if request.Stream && watch.longest > 10*time.Second {
				t.Errorf("the stream was silent for %v", watch.longest)
			}
		})
	}
}

func TestNoCallGetsPastAHookThatDeniesOrPanics(t *testing.T) {
	for kind, hook := range map[string]func(context.Context, []wholecall.PendingCall) error{
		wholecall.FaultNotApproved: func(context.Context, []wholecall.PendingCall) error { return errors.New("no") },
		wholecall.FaultInternal:    func(context.Context, []wholecall.PendingCall) error { panic("a bug") },
	} {
		for _, request := range forms() {
			inBubble(t, kind+"/"+formName(request), func(t *testing.T) {
				reply, report := guardInMemory(t, wholecall.Policy{Approve: hook}, &wholecalltest.Upstream{Model: scripted}).ask(t, request)
				refused, ok := errors.AsType[*wholecall.RefusedError](report.Err())
				if len(reply.Calls) > 0 || !ok || refused.Fault.Kind != kind || refused.Error() != reply.Error {
					t.Errorf("calls %+v, error %q; the report's is %+v", reply.Calls, reply.Error, refused)
				}
			})
		}
	}
}

func TestATrackerTellsOurErrorFromTheProviders(t *testing.T) {
	for fault, ours := range map[wholecalltest.Fault]bool{wholecalltest.Truncated: true, wholecalltest.RateLimited: false} {
		inBubble(t, string(fault), func(t *testing.T) {
			transport := &wholecall.Transport{Base: serveInMemory(t, &wholecalltest.Upstream{Model: scripted, Faults: wholecalltest.Repeat(fault)})}
			ctx, outer := wholecall.Track(t.Context())
			ctx, turn := wholecall.Track(ctx)
			if turn.Report() != nil || turn.Wrap(nil) != nil {
				t.Error("there is a report before any turn")
			}
			if _, err := chatRequest.Do(ctx, &http.Client{Transport: transport}, "http://upstream.test"); err != nil {
				t.Fatal(err)
			}
			wrapped := turn.Wrap(io.ErrNoProgress)
			_, refused := errors.AsType[*wholecall.RefusedError](wrapped)
			if refused != ours || !errors.Is(wrapped, io.ErrNoProgress) || turn.Report().Err() == nil || outer.Report() != turn.Report() {
				t.Errorf("got %v for %+v", wrapped, turn.Report())
			}
		})
	}
}

func TestATransportsFallbackGetsItsOwnPathAndKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		spare := &wholecalltest.Upstream{Model: pausing("Writing.", time.Second)}
		fallback := upstreamAt(t, "http://spare.test/openai/v1")
		fallback.Key, fallback.Transport = "spare-key", serveInMemory(t, spare)
		transport := &wholecall.Transport{
			Base:      serveInMemory(t, &wholecalltest.Upstream{Faults: wholecalltest.Repeat(wholecalltest.RateLimited)}),
			Fallbacks: []wholecall.Upstream{fallback},
		}
		resp := startTransport(transport, "http://first.test/api").withHeader("Authorization", "Bearer first-key").open(t.Context(), t, chatRequest)
		defer resp.Body.Close()
		body, replied := resp.Body, make(chan *client.Reply)
		go func() {
			data, _ := io.ReadAll(body)
			replied <- client.Read("chat", true, "text/event-stream", data)
		}()
		synctest.Wait()
		if held := transport.Held(); len(held) != 2 || held[0].Attempt != 2 {
			t.Errorf("held %+v", held)
		}
		reply, seen := <-replied, spare.Exchanges()[0].Request
		if !isMeant(reply.Calls) || seen.Path != "/openai/v1/chat/completions" || seen.Header.Get("Authorization") != "Bearer spare-key" {
			t.Errorf("the fallback got %s with %v, and gave %+v", seen.Path, seen.Header, reply.Calls)
		}
	})
}

func TestATurnThatOutlastsTheServerIsToldSo(t *testing.T) {
	for _, request := range forms() {
		inBubble(t, formName(request), func(t *testing.T) {
			g := guardInMemory(t, wholecall.Policy{}, &wholecalltest.Upstream{Model: pausing("Writing.", time.Hour)})
			ctx, cancel := context.WithCancelCause(t.Context())
			time.AfterFunc(time.Second, func() { cancel(http.ErrServerClosed) })
			path, body, _ := request.Build()
			w := httptest.NewRecorder()
			g.proxy.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodPost, path, strings.NewReader(string(body))))
			resp := w.Result()
			defer resp.Body.Close()
			reply := client.ReadResponse(request.Dialect, request.Stream, resp)
			if report := <-g.reports; len(reply.Calls) > 0 || !strings.Contains(reply.Error, "(shutdown)") || report.Outcome != wholecall.Refused {
				t.Errorf("%s: %q", report.Outcome, reply.Raw)
			}
		})
	}
}
