package e2e

import (
	"context"
	"net"
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/wholecall/wholecall"
)

// These helpers run real HTTP servers and clients over pipes, so that a synctest bubble owns their time.

func inBubble(t *testing.T, name string, f func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, f) })
}

type pipeListener struct {
	conns  chan net.Conn
	closed chan struct{}
}

func (l *pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

func (l *pipeListener) Close() error {
	close(l.closed)
	return nil
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case c := <-l.conns:
		return c, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

// serveInMemory returns a transport whose every connection leads to h.
func serveInMemory(t *testing.T, h http.Handler) *http.Transport {
	listener := &pipeListener{conns: make(chan net.Conn), closed: make(chan struct{})}
	server := &http.Server{Handler: h}
	go func() { _ = server.Serve(listener) }()
	transport := &http.Transport{DisableCompression: true, DialContext: func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		select {
		case listener.conns <- far:
			return near, nil
		case <-listener.closed:
			return nil, net.ErrClosed
		}
	}}
	t.Cleanup(func() {
		transport.CloseIdleConnections()
		server.Close()
	})
	return transport
}

// guardInMemory puts a Proxy before a first upstream and its fallbacks.
func guardInMemory(t *testing.T, policy wholecall.Policy, upstreams ...http.Handler) *guard {
	route := wholecall.Route{Policy: policy}
	for i, h := range upstreams {
		up := upstreamAt(t, "http://upstream-"+string(rune('a'+i))+".test")
		up.Transport = serveInMemory(t, h)
		route.Upstreams = append(route.Upstreams, up)
	}
	g := newProxyGuard(t, route)
	g.client, g.url = &http.Client{Transport: serveInMemory(t, g.proxy)}, "http://proxy.test"
	return g
}
