package relay

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/wholecall/wholecall/internal/socket"
)

// DefaultTransport returns the transport that upstreams share. It keeps enough idle
// connections for a busy proxy, and leaves compression to the client.
var DefaultTransport = sync.OnceValue(func() *http.Transport {
	dialer := &net.Dialer{Timeout: 30 * time.Second}
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			c, err := dialer.DialContext(ctx, network, address)
			return socket.Wrap(c), err
		},
		ForceAttemptHTTP2:     true,
		DisableCompression:    true,
		MaxIdleConnsPerHost:   256,
		IdleConnTimeout:       90 * time.Second,
		TLSHandshakeTimeout:   10 * time.Second,
		ExpectContinueTimeout: time.Second,
		WriteBufferSize:       2 << 10, // for headers; a body goes around it
	}
})
