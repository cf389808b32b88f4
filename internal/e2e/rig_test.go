package e2e

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/testkit/client"
)

// A guard is a Proxy or a Transport under test, as its client sees it.
type guard struct {
	client  *http.Client
	url     string
	reports chan *wholecall.Report
	proxy   *wholecall.Proxy
}

func newGuard() (*guard, wholecall.Observer) {
	g := &guard{reports: make(chan *wholecall.Report, 4096)}
	return g, wholecall.ObserverFunc(func(r *wholecall.Report) { g.reports <- r })
}

func newProxyGuard(t testing.TB, routes ...wholecall.Route) *guard {
	t.Helper()
	proxy, err := wholecall.NewProxy(routes...)
	if err != nil {
		t.Fatal(err)
	}
	g, observer := newGuard()
	g.proxy, proxy.Observer, proxy.Capture = proxy, observer, wholecall.Capture{All: true}
	return g
}

// startProxy serves a Proxy on a loopback port.
func startProxy(t testing.TB, routes ...wholecall.Route) *guard {
	t.Helper()
	g := newProxyGuard(t, routes...)
	server := httptest.NewServer(g.proxy)
	t.Cleanup(server.Close)
	g.client, g.url = server.Client(), server.URL
	return g
}

// ask runs one turn, and fails the test if a strict client finds a flaw in the response.
func (g *guard) ask(t testing.TB, request client.Request) (*client.Reply, *wholecall.Report) {
	t.Helper()
	reply, err := request.Do(t.Context(), g.client, g.url)
	if err != nil {
		t.Fatal(err)
	}
	if len(reply.Flaws) > 0 || reply.Broken != nil {
		t.Errorf("flaws %q, broken: %v\n%q", reply.Flaws, reply.Broken, reply.Raw)
	}
	return reply, <-g.reports
}

func startTransport(transport *wholecall.Transport, base string) *guard {
	g, observer := newGuard()
	transport.Observer, transport.Capture = observer, wholecall.Capture{All: true}
	g.client, g.url = &http.Client{Transport: transport}, base
	return g
}

func upstreamAt(t testing.TB, address string) wholecall.Upstream {
	t.Helper()
	u, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	return wholecall.Upstream{URL: u}
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

var dialects = []string{"chat", "responses", "anthropic", "gemini", "ollama", "bedrock", "interactions"}

var writeTool = client.Tool{Name: "write", Schema: []byte(
	`{"type":"object","properties":{"path":{"type":"string"},"content":{"type":"string"},"tags":{"type":"array"}},"required":["path","content"]}`)}
