// Package sdkrig puts wholecall between an official SDK and a faulty upstream, all on loopback.
package sdkrig

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/wholecall/wholecall"
)

// A Way is what stands between the SDK and the upstream.
type Way string

// The ways. Direct is for controls.
const (
	Direct    Way = "direct"
	Proxy     Way = "proxy"
	Transport Way = "transport"
)

// An Endpoint is what an SDK has to be given.
type Endpoint struct {
	URL    string
	Client *http.Client
}

// Connect serves upstream and returns the way to it. The SDK's hop is HTTPS,
// without which AWS's SDK will not send a bearer key.
func Connect(t *testing.T, way Way, upstream http.Handler, policy wholecall.Policy) Endpoint {
	t.Helper()
	if way == Proxy {
		behind := httptest.NewServer(upstream)
		t.Cleanup(behind.Close)
		target, err := url.Parse(behind.URL)
		if err != nil {
			t.Fatal(err)
		}
		if upstream, err = wholecall.NewProxy(wholecall.Route{Upstreams: []wholecall.Upstream{{URL: target}}, Policy: policy}); err != nil {
			t.Fatal(err)
		}
	}
	server := httptest.NewUnstartedServer(upstream)
	server.Config.ErrorLog = log.New(t.Output(), "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	client := server.Client()
	client.Transport.(*http.Transport).DialContext = dialOnly(server.Listener.Addr().String())
	if way == Transport {
		client = &http.Client{Transport: &wholecall.Transport{Base: client.Transport, Policy: policy}}
	}
	return Endpoint{server.URL, client}
}

// dialOnly keeps an SDK that ignores its base URL from reaching its real provider.
func dialOnly(allowed string) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		if addr != allowed {
			return nil, fmt.Errorf("%s is not the test's server", addr)
		}
		return new(net.Dialer).DialContext(ctx, network, addr)
	}
}

// EachWay runs a subtest for the proxy and for the transport, streamed and not.
func EachWay(t *testing.T, test func(t *testing.T, way Way, stream bool)) {
	for _, way := range []Way{Proxy, Transport} {
		for _, stream := range []bool{true, false} {
			t.Run(fmt.Sprintf("%s/stream=%v", way, stream), func(t *testing.T) { test(t, way, stream) })
		}
	}
}
