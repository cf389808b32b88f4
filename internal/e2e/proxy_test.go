package e2e

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/wholecalltest"
)

// guardOver puts a Proxy before h, both on real sockets.
func guardOver(t *testing.T, policy wholecall.Policy, h http.Handler) *guard {
	upstream := httptest.NewServer(h)
	t.Cleanup(upstream.Close)
	return startProxy(t, wholecall.Route{Upstreams: []wholecall.Upstream{upstreamAt(t, upstream.URL)}, Policy: policy})
}

// mirror answers with the request's line and body, under a status that no turn retries.
var mirror = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	w.Header().Set("Location", "/elsewhere")
	w.WriteHeader(http.StatusTemporaryRedirect)
	fmt.Fprintf(w, "%s %s %s", r.Method, r.RequestURI, body)
})

func (g *guard) send(t *testing.T, method, path string, body io.Reader, header ...string) (status int, text string) {
	t.Helper()
	req, _ := http.NewRequest(method, g.url+path, body)
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	resp, err := g.client.Transport.RoundTrip(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	data, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, string(data)
}

func TestOtherRequestsPassThrough(t *testing.T) {
	upstream := httptest.NewServer(mirror)
	defer upstream.Close()
	for _, g := range []*guard{guardOver(t, wholecall.Policy{}, mirror), startTransport(new(wholecall.Transport), upstream.URL)} {
		for _, line := range []string{
			"GET /v1/models?a=1;b=%zz ", "POST /v1/embeddings {}", "GET /v1/chat/completions ", "PUT /v1/files/a%2Fb upload",
			`POST /v1/chat/completions {"messages":[`, `POST /v1/threads/t/messages {"role":"user"}`, "POST /v1/messages/count_tokens {}",
		} {
			parts := strings.SplitN(line, " ", 3)
			if status, got := g.send(t, parts[0], parts[1], strings.NewReader(parts[2])); got != line || status != http.StatusTemporaryRedirect {
				t.Errorf("%q came back as HTTP %d %q", line, status, got)
			}
		}
		if len(g.reports) > 0 {
			t.Errorf("reported as a turn: %+v", <-g.reports)
		}
	}
}

func TestAddresses(t *testing.T) {
	upstream := httptest.NewServer(mirror)
	defer upstream.Close()
	at := func(path string) []wholecall.Upstream { return []wholecall.Upstream{upstreamAt(t, upstream.URL+path)} }
	g := startProxy(t,
		wholecall.Route{Prefix: "/local/", Model: "qwen*", Upstreams: at("/qwen")},
		wholecall.Route{Prefix: "local", Upstreams: at("/api/v1/")},
		wholecall.Route{Prefix: "/gemini", Upstreams: at("/v1beta/openai?api-version=2")},
		wholecall.Route{Prefix: "/only", Model: "qwen*", Upstreams: at("")},
	)
	for _, c := range []struct{ path, model, want string }{
		{"/local/v1/chat/completions", "qwen/3", "POST /qwen/v1/chat/completions "},
		{"/local/v1/chat/completions?x=1", "llama", "POST /api/v1/chat/completions?x=1 "},
		{"/local/v1/embeddings", "qwen/3", "POST /api/v1/embeddings "},
		{"/local/model/a%2Fb/converse", "", "POST /api/v1/model/a%2Fb/converse "},
		{"/gemini/v1/chat/completions?api-version=1&x=1", "m", "POST /v1beta/openai/chat/completions?api-version=2&x=1 "},
		{"/only/v1/chat/completions", "llama", "no route matches this model"},
		{"/localhost/v1/chat/completions", "m", "no route matches this path"},
	} {
		if _, got := g.send(t, http.MethodPost, c.path, strings.NewReader(`{"messages":[],"model":"`+c.model+`"}`)); !strings.Contains(got, c.want) {
			t.Errorf("%s for %s: got %q, want %q", c.path, c.model, got, c.want)
		}
	}
}

func TestWebSockets(t *testing.T) {
	g := guardOver(t, wholecall.Policy{}, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		conn, stream, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
		line, _ := stream.ReadString('\n')
		fmt.Fprint(conn, "echo "+line)
	}))
	upgrade := []string{"Connection", "Upgrade", "Upgrade", "websocket"}
	if status, text := g.send(t, http.MethodGet, "/v1/responses", nil, upgrade...); status != http.StatusUpgradeRequired {
		t.Errorf("a session that cannot be guarded got HTTP %d %s", status, text)
	}

	conn, err := net.Dial("tcp", strings.TrimPrefix(g.url, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprint(conn, "GET /v1/realtime HTTP/1.1\r\nHost: x\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
	stream := bufio.NewReader(conn)
	resp, err := http.ReadResponse(stream, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	fmt.Fprintln(conn, "hello")
	if line, _ := stream.ReadString('\n'); line != "echo hello\n" {
		t.Errorf("HTTP %d, then %q", resp.StatusCode, line)
	}
}

func compress(encoding string, data []byte) []byte {
	var out bytes.Buffer
	var w io.WriteCloser
	switch encoding {
	case "gzip":
		w = gzip.NewWriter(&out)
	case "deflate":
		w = zlib.NewWriter(&out)
	case "Deflate":
		w, _ = flate.NewWriter(&out, 1)
	case "br":
		w = brotli.NewWriter(&out)
	case "zstd":
		w, _ = zstd.NewWriter(&out)
	}
	_, _ = w.Write(data)
	w.Close()
	return out.Bytes()
}

func TestCompression(t *testing.T) {
	path, plain, _ := chatRequest.Build()
	for _, encoding := range []string{"gzip", "deflate", "Deflate", "br", "zstd"} {
		t.Run(encoding, func(t *testing.T) {
			sent := compress(encoding, plain)
			upstream := &wholecalltest.Upstream{Model: scripted, Faults: wholecalltest.Sequence(wholecalltest.Truncated)}
			g := guardOver(t, wholecall.Policy{}, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if body, _ := io.ReadAll(r.Body); !bytes.Equal(body, sent) || r.Header.Get("Accept-Encoding") != "gzip;q=0.8" {
					t.Errorf("the request changed, or accepts %q", r.Header.Get("Accept-Encoding"))
				}
				reply := httptest.NewRecorder()
				upstream.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, path, bytes.NewReader(plain)))
				w.Header().Set("Content-Encoding", encoding)
				_, _ = w.Write(compress(encoding, reply.Body.Bytes()))
			}))
			_, text := g.send(t, http.MethodPost, path, bytes.NewReader(sent), "Content-Encoding", encoding, "Accept-Encoding", "exotic, br, gzip;q=0.8, zstd;q=0.5")
			if reply := client.Read("chat", true, "text/event-stream", []byte(text)); !isMeant(reply.Calls) || upstream.Count() != 2 {
				t.Errorf("after %d requests: %q", upstream.Count(), text)
			}
		})
	}
}

func TestRequestLimits(t *testing.T) {
	large := []byte(`{"messages":[],"x":"` + strings.Repeat("a", 200_000) + `"}`)
	small := wholecall.Policy{Limits: wholecall.Limits{Request: 100_000}}
	for name, c := range map[string]struct {
		policy wholecall.Policy
		body   io.Reader
		header []string
		status int
		says   string
	}{
		"declared":   {small, bytes.NewReader(large), nil, 413, "max_request"},
		"chunked":    {small, io.MultiReader(bytes.NewReader(large)), nil, 413, "max_request"},
		"compressed": {small, bytes.NewReader(compress("gzip", large)), []string{"Content-Encoding", "gzip"}, 413, "max_request"},
		"memory":     {wholecall.Policy{Limits: wholecall.Limits{Memory: 100_000}}, bytes.NewReader(large), nil, 503, "max_memory"},
		"sigv4":      {wholecall.Policy{}, bytes.NewReader(large), []string{"Authorization", "AWS4-HMAC-SHA256 Credential=x"}, 400, "SigV4"},
	} {
		t.Run(name, func(t *testing.T) {
			g := guardOver(t, c.policy, mirror)
			status, text := g.send(t, http.MethodPost, "/v1/chat/completions", c.body, c.header...)
			if report := <-g.reports; status != c.status || !strings.Contains(text, c.says) || report.Outcome != wholecall.Refused {
				t.Errorf("HTTP %d %.200s", status, text)
			}
		})
	}
}

func TestALargeTurnCannotCrowdOutOthers(t *testing.T) {
	var size atomic.Int64
	upstream := &wholecalltest.Upstream{Model: func(*wholecalltest.Request) wholecalltest.Turn {
		return wholecalltest.Turn{Calls: []wholecalltest.Call{{Name: "write", Args: fileArguments(int(size.Load()))}}}
	}}
	g := guardOver(t, wholecall.Policy{Limits: wholecall.Limits{Memory: 4 << 20}}, upstream)
	for range 3 { // a share that was not given back would show in the later rounds
		size.Store(2 << 20)
		if reply, _ := g.ask(t, chatRequest); reply.Status != http.StatusServiceUnavailable || !strings.Contains(reply.Error, "max_memory") {
			t.Fatalf("HTTP %d %s", reply.Status, reply.Error)
		}
		size.Store(200_000)
		if reply, _ := g.ask(t, chatRequest); len(reply.Calls) != 1 {
			t.Fatalf("HTTP %d %s", reply.Status, reply.Error)
		}
	}
}

func TestLongArgumentsGoOutInPieces(t *testing.T) {
	arguments := `{"path":"a","content":"` + strings.Repeat("世", 50_000) + `"}`
	upstream := &wholecalltest.Upstream{Model: func(*wholecalltest.Request) wholecalltest.Turn {
		return wholecalltest.Turn{Calls: []wholecalltest.Call{{Name: "write", Args: arguments}}}
	}}
	reply, _ := guardOver(t, wholecall.Policy{}, upstream).ask(t, chatRequest)
	for line := range bytes.Lines(reply.Raw) {
		if len(line) > 33<<10 {
			t.Errorf("a line of %d bytes", len(line))
		}
	}
	if reply.Calls[0].Args != arguments {
		t.Error("the arguments changed")
	}
}

func TestAnUnreachableUpstreamIsNamed(t *testing.T) {
	gone := httptest.NewServer(mirror)
	gone.Close()
	g := startProxy(t, wholecall.Route{Upstreams: []wholecall.Upstream{upstreamAt(t, gone.URL)}})
	reply, report := g.ask(t, chatRequest)
	_, other := g.send(t, http.MethodGet, "/v1/models", nil)
	for _, text := range []string{reply.Error, other} {
		if !strings.Contains(text, gone.Listener.Addr().String()) || !strings.Contains(text, "refused") {
			t.Errorf("the cause is not named: %s", text)
		}
	}
	if reply.Status != http.StatusBadGateway || len(report.Attempts) != 2 || reply.Header.Get("X-Should-Retry") != "true" {
		t.Errorf("HTTP %d after %d attempts, with %v", reply.Status, len(report.Attempts), reply.Header)
	}
}

func TestConnections(t *testing.T) {
	upstream := &wholecalltest.Upstream{Model: scripted, Faults: wholecalltest.Sequence(wholecalltest.Healthy, wholecalltest.Healthy, wholecalltest.Truncated)}
	var reused atomic.Int64
	used := make(chan map[string]bool, 1)
	used <- map[string]bool{}
	g := guardOver(t, wholecall.Policy{Attempts: 2}, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen := <-used
		again := seen[r.RemoteAddr]
		seen[r.RemoteAddr] = true
		used <- seen
		if again { // as a server does that closed the idle connection a moment ago
			reused.Add(1)
			panic(http.ErrAbortHandler)
		}
		upstream.ServeHTTP(w, r)
	}))
	for i := 0; i < 200 && reused.Load() < 3; i++ {
		if reply, report := g.ask(t, chatRequest); !isMeant(reply.Calls) || len(report.Attempts) != map[bool]int{true: 2, false: 1}[i == 2] {
			t.Fatalf("turn %d took %d attempts: %q", i, len(report.Attempts), reply.Error)
		}
	}
	if reused.Load() == 0 {
		t.Error("no connection was ever pooled")
	}
}

type panicking struct{ io.Reader }

func (p panicking) Read(b []byte) (int, error) {
	if n, _ := p.Reader.Read(b); n > 0 {
		return n, nil
	}
	panic("a bug")
}

func TestAPanicEndsOnlyItsTurn(t *testing.T) {
	var body io.Reader
	g := replay(wholecall.Policy{}, http.Header{}, &body)
	const text = `data: {"id":"c","choices":[{"index":0,"delta":{"role":"assistant","content":"Hi"}}]}` + "\n\n"
	body = panicking{strings.NewReader(text)}
	if reply, report := g.ask(t, storeRequest); reply.Text != "Hi" || !strings.Contains(reply.Error, "(internal)") || report.Faults[0].Detail != "panic: a bug" {
		t.Errorf("got %+v, %+v", reply, report.Faults)
	}
	body = strings.NewReader(text + `data: {"id":"c","choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}` + "\n\ndata: [DONE]\n\n")
	if reply, _ := g.ask(t, storeRequest); !reply.Finished {
		t.Errorf("the next turn got %q", reply.Error)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	policy := wholecall.Policy{Hold: "all", Attempts: -1, Tools: []wholecall.ToolRule{{Match: "x", Repair: "always"}}}
	_, proxyErr := wholecall.NewProxy(wholecall.Route{Policy: policy})
	_, transportErr := chatRequest.Do(t.Context(), &http.Client{Transport: &wholecall.Transport{Policy: policy}}, "http://upstream.test")
	for _, err := range []error{proxyErr, transportErr} {
		for _, want := range []string{`Hold is "all"`, "Attempts is negative", `Repair for x is "always"`} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
	}
	if _, err := wholecall.NewProxy(wholecall.Route{Upstreams: []wholecall.Upstream{upstreamAt(t, "localhost:8080")}}); err == nil {
		t.Error("an upstream without a scheme was accepted")
	}
}

// These clients would multiply our attempts by their own if they got HTTP 502.
func TestInsistentClientsGetNoGatewayError(t *testing.T) {
	for _, request := range forms() {
		upstream := &wholecalltest.Upstream{Model: pausing("", 0), Faults: wholecalltest.Repeat(wholecalltest.SchemaViolation)}
		g := guardOver(t, wholecall.Policy{Schema: wholecall.SchemaEnforce}, upstream)
		direct := g.client.Transport
		g.client = &http.Client{Transport: roundTripFunc(func(r *http.Request) (*http.Response, error) {
			r.Header.Set("User-Agent", "opencode/1.19.5 ai-sdk/provider-utils/4")
			return direct.RoundTrip(r)
		})}
		want := map[bool]int{true: http.StatusOK, false: http.StatusFailedDependency}[request.Stream]
		if reply, _ := g.ask(t, request); reply.Status != want || !strings.HasPrefix(reply.Error, "wholecall:") {
			t.Errorf("%s: HTTP %d %q", formName(request), reply.Status, reply.Raw)
		}
	}
}
