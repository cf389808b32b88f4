package wholecall_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/mock/client"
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

func startProxy(t testing.TB, routes ...wholecall.Route) *guard {
	t.Helper()
	proxy, err := wholecall.NewProxy(routes...)
	if err != nil {
		t.Fatal(err)
	}
	g, observer := newGuard()
	proxy.Observer, proxy.Capture = observer, wholecall.Capture{All: true}
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	g.client, g.url, g.proxy = server.Client(), server.URL, proxy
	return g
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

var dialects = []string{"chat", "responses", "anthropic", "gemini", "ollama", "bedrock"}

var writeTool = client.Tool{Name: "write", Schema: []byte(
	`{"type":"object","properties":{"path":{"type":"string"},"content":{"type":"string"},"tags":{"type":"array"}},"required":["path","content"]}`)}
