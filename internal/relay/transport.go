package relay

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"time"
)

// DefaultTransport returns the transport that upstreams share. It keeps enough idle
// connections for a busy proxy, and leaves compression to the client.
var DefaultTransport = sync.OnceValue(func() *http.Transport {
	dialer := &net.Dialer{Timeout: 30 * time.Second}
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			c, err := dialer.DialContext(ctx, network, address)
			if tcp, ok := c.(*net.TCPConn); ok {
				return conn{tcp}, nil
			}
			return c, err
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

// A conn sends request bodies through a pooled buffer, where net.TCPConn would allocate one for each.
type conn struct{ *net.TCPConn }

var copyBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

func (c conn) ReadFrom(body io.Reader) (int64, error) {
	buffer := copyBuffers.Get().(*[64 << 10]byte)
	defer copyBuffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{c.TCPConn}, body, buffer[:])
}
