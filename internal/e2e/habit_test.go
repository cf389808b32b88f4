package e2e

import (
	"bytes"
	"fmt"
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

const wholeCallChunk = `data: {"id":"c","choices":[{"index":0,"delta":{"role":"assistant","tool_calls":[{"index":0,"id":"call_1","type":"function",` +
	`"function":{"name":"write","arguments":"{\"path\":\"a\",\"content\":\"b\"}"}}]}}]}` + "\n\n"

func TestAHabitIsRememberedUntilItEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reason := "tools_ready"
		g := guardInMemory(t, wholecall.Policy{}, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprint(w, wholeCallChunk)
			if reason != "" {
				fmt.Fprintf(w, "data: {\"choices\":[{\"index\":0,\"delta\":{},\"finish_reason\":%q}]}\n\ndata: [DONE]\n\n", reason)
			}
		}))
		var got []int
		ask := func(model string) {
			request := chatRequest
			request.Model = model
			reply, report := g.ask(t, request)
			if len(reply.Calls) != 1 {
				t.Fatalf("turn %d: %s", len(got), reply.Error)
			}
			got = append(got, len(report.Attempts))
		}
		ask("m")
		ask("m")
		ask("another")
		reason = "tool_calls"
		ask("m")
		reason = "tools_ready"
		ask("m")
		time.Sleep(2 * time.Hour)
		ask("m")
		reason = ""
		ask("never finishes")
		ask("never finishes")
		if reply, _ := g.ask(t, chatRequest); len(reply.Calls) > 0 {
			t.Error("a model that has sent a finish was believed to end without one")
		}
		if want := []int{2, 1, 2, 1, 2, 2, 3, 1}; !slices.Equal(got, want) {
			t.Errorf("attempts %v, want %v", got, want)
		}
	})
}

// breakingStreams answers streamed requests with a cut call, and the others well.
func breakingStreams(pause time.Duration) http.Handler {
	streams := &wholecalltest.Upstream{Model: scripted, Faults: wholecalltest.Repeat(wholecalltest.Truncated)}
	documents := &wholecalltest.Upstream{Model: scripted}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		isOllamaStream := r.URL.Path == "/api/chat" && !bytes.Contains(body, []byte(`"stream":`))
		if isOllamaStream || bytes.Contains(body, []byte(`"stream":true`)) || strings.Contains(strings.ToLower(r.URL.Path), "stream") {
			streams.ServeHTTP(w, r)
			return
		}
		time.Sleep(pause)
		documents.ServeHTTP(w, r)
	})
}

func TestUnstreamedComesAtOnceWhereItHasHelped(t *testing.T) {
	for _, request := range forms() {
		if !request.Stream || !slices.Contains(wholecalltest.Truncated.Dialects(true), request.Dialect) {
			continue
		}
		inBubble(t, formName(request), func(t *testing.T) {
			g := guardInMemory(t, wholecall.Policy{}, breakingStreams(0))
			for _, want := range []int{3, 2} {
				if reply, report := g.ask(t, request); !isMeant(reply.Calls) || len(report.Attempts) != want {
					t.Errorf("%d attempts, want %d: %s", len(report.Attempts), want, reply.Error)
				}
			}
		})
	}
}

func TestAnUnstreamedUpstreamGivesAStreamThatIsKeptAlive(t *testing.T) {
	for _, request := range forms() {
		if !request.Stream {
			continue
		}
		inBubble(t, formName(request), func(t *testing.T) {
			g := startTransport(&wholecall.Transport{Unstreamed: true, Base: serveInMemory(t, breakingStreams(time.Minute))}, "http://upstream.test")
			watch := &stopwatch{last: time.Now()}
			resp := g.open(t.Context(), t, request)
			defer resp.Body.Close()
			watch.ReadCloser, resp.Body = resp.Body, watch
			reply, report := client.ReadResponse(request.Dialect, true, resp), <-g.reports
			reply.Flaws = slices.DeleteFunc(reply.Flaws, func(flaw string) bool { return request.Dialect == "bedrock" && strings.Contains(flaw, "unknown type") })
			if watch.longest != 3*time.Second || !isMeant(reply.Calls) || reply.Text != meant.Text || len(reply.Flaws) > 0 || report.Outcome != wholecall.Clean {
				t.Errorf("longest silence %v, %s, text %q, calls %+v, flaws %q", watch.longest, report.Outcome, reply.Text, reply.Calls, reply.Flaws)
			}
		})
	}
}

func TestHoldEndsShowsACallWhileItIsWritten(t *testing.T) {
	call := wholecalltest.Call{Name: "write", Args: `{"path":"early.txt","content":"` + strings.Repeat("words ", 100) + `"}`}
	for _, request := range forms() {
		if !request.Stream {
			continue
		}
		inBubble(t, formName(request), func(t *testing.T) {
			g := guardInMemory(t, wholecall.Policy{Hold: wholecall.HoldEnds, KeepAlive: time.Hour}, &wholecalltest.Upstream{Model: func(*wholecalltest.Request) wholecalltest.Turn {
				return wholecalltest.Turn{Text: "Writing.", Calls: []wholecalltest.Call{call}, Pause: time.Minute}
			}})
			resp := g.open(t.Context(), t, request)
			defer resp.Body.Close()
			var early, all bytes.Buffer
			for start, piece := time.Now(), make([]byte, 4096); ; {
				n, err := resp.Body.Read(piece)
				all.Write(piece[:n])
				if time.Since(start) < time.Minute {
					early.Write(piece[:n])
				}
				if err != nil {
					break
				}
			}
			read := func(b *bytes.Buffer) *client.Reply {
				return client.ReadResponse(request.Dialect, true, &http.Response{StatusCode: resp.StatusCode, Header: resp.Header, Body: io.NopCloser(b)})
			}
			inPieces := request.Dialect != "gemini" && request.Dialect != "ollama"
			if shown := early.Len() > all.Len()/5; inPieces && !shown || read(&early).Finished {
				t.Errorf("before the pause, the client got too little or too much of %d bytes", all.Len())
			}
			if reply := read(&all); len(reply.Calls) != 1 || reply.Calls[0].Args != call.Args || len(reply.Flaws) > 0 || reply.Text != "Writing." {
				t.Errorf("text %q, calls %+v, flaws %q", reply.Text, reply.Calls, reply.Flaws)
			}
		})
	}
}
