package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/wholecalltest"
)

const sourceLine = "\tif err := run(ctx, \"step\"); err != nil { return err }\n"

// A workload is a coding agent's turn. Each benchmark grows one of its sizes.
type workload struct {
	historyBytes, argumentBytes, fragment, calls, tools int
}

var usualTurn = workload{historyBytes: 64 << 10, argumentBytes: 2400, fragment: 8, calls: 1, tools: 10}

func fileArguments(size int) string {
	text, _ := json.Marshal(map[string]string{"path": "main.go", "content": strings.Repeat(sourceLine, size/(len(sourceLine)+4))})
	return string(text)
}

// build returns the workload's request, and the frames of its reply.
func (w workload) build(b *testing.B, dialect string) (path string, body []byte, reply *frameRecorder) {
	request := client.Request{Dialect: dialect, Model: "m", Stream: true, Prompt: "Go on.", Tools: []client.Tool{writeTool}}
	for i := 1; i < w.tools; i++ {
		request.Tools = append(request.Tools, client.Tool{Name: fmt.Sprint("tool_", i), Schema: writeTool.Schema})
	}
	for i := range w.historyBytes / 5000 {
		call := client.Call{ID: fmt.Sprint("call_h", i), Name: "write", Args: fileArguments(2400)}
		earlier := &client.Reply{Calls: []client.Call{call}, Blocks: []*client.Block{{Kind: client.CallBlock, Call: call}}}
		request = request.Next(earlier, strings.Repeat(sourceLine, 37))
	}
	path, body, err := request.Build()
	if err != nil {
		b.Fatal(err)
	}

	turn := wholecalltest.Turn{Text: strings.Repeat("a word, ", 150)}
	for range w.calls {
		turn.Calls = append(turn.Calls, wholecalltest.Call{Name: "write", Args: fileArguments(w.argumentBytes)})
	}
	reply = &frameRecorder{ResponseRecorder: httptest.NewRecorder()}
	upstream := &wholecalltest.Upstream{Model: func(*wholecalltest.Request) wholecalltest.Turn { return turn }, Fragment: w.fragment, Lenient: true}
	upstream.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, path, bytes.NewReader(body)))
	return path, body, reply
}

// run times the proxy's own work on a turn, with capture on and no sockets. Each frame is one read.
func (w workload) run(b *testing.B, dialect string) {
	path, body, reply := w.build(b, dialect)
	up := upstreamAt(b, "http://upstream.test")
	up.Transport = roundTripFunc(func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: reply.Code, Header: reply.Header(), Body: io.NopCloser(&frameReader{frames: reply.frames})}, nil
	})
	proxy, err := wholecall.NewProxy(wholecall.Route{Upstreams: []wholecall.Upstream{up}})
	if err != nil {
		b.Fatal(err)
	}
	proxy.Capture.Faults = true
	proxy.Observer = wholecall.ObserverFunc(func(r *wholecall.Report) {
		if r.Outcome != wholecall.Clean || len(r.Calls) != w.calls {
			b.Fatalf("the turn was %s, with %d calls: %+v", r.Outcome, len(r.Calls), r.Faults)
		}
	})
	request := httptest.NewRequest(http.MethodPost, path, bytes.NewReader(body))
	b.ReportAllocs()
	for b.Loop() {
		request.Body = io.NopCloser(bytes.NewReader(body))
		proxy.ServeHTTP(discard{}, request)
	}
}

func BenchmarkTurn(b *testing.B) {
	for _, dialect := range dialects {
		b.Run(dialect, func(b *testing.B) { usualTurn.run(b, dialect) })
	}
}

func BenchmarkGrowth(b *testing.B) {
	for _, c := range []struct {
		name string
		size int
		grow func(w *workload, n int)
	}{
		{"history", 1 << 20, func(w *workload, n int) { w.historyBytes = n }},
		{"arguments", 1 << 20, func(w *workload, n int) { w.argumentBytes, w.fragment = n, 1024 }},
		{"fragments", 10_000, func(w *workload, n int) { w.argumentBytes = n * w.fragment }},
		{"calls", 20, func(w *workload, n int) { w.calls = n }},
		{"tools", 100, func(w *workload, n int) { w.tools = n }},
	} {
		for _, dialect := range dialects {
			for _, n := range []int{c.size, 10 * c.size} {
				w := usualTurn
				c.grow(&w, n)
				b.Run(fmt.Sprintf("%s/%s/%d", c.name, dialect, n), func(b *testing.B) { w.run(b, dialect) })
			}
		}
	}
}

type frameRecorder struct {
	*httptest.ResponseRecorder
	frames [][]byte
}

func (f *frameRecorder) Write(frame []byte) (int, error) {
	f.frames = append(f.frames, bytes.Clone(frame))
	return len(frame), nil
}

func (f *frameRecorder) WriteString(frame string) (int, error) { return f.Write([]byte(frame)) }

type frameReader struct {
	frames  [][]byte
	current []byte
}

func (f *frameReader) Read(p []byte) (int, error) {
	for len(f.current) == 0 {
		if len(f.frames) == 0 {
			return 0, io.EOF
		}
		f.current, f.frames = f.frames[0], f.frames[1:]
	}
	n := copy(p, f.current)
	f.current = f.current[n:]
	return n, nil
}

type discard struct{}

func (discard) Header() http.Header         { return http.Header{} }
func (discard) WriteHeader(int)             {}
func (discard) Write(p []byte) (int, error) { return len(p), nil }
func (discard) Flush()                      {}
