package relay

import (
	"net"
	"net/http"
	"sync"
	"time"
)

// DefaultTransport returns the transport that upstreams share.
var DefaultTransport = sync.OnceValue(NewTransport)

// NewTransport returns a transport that keeps enough idle connections for a busy proxy, and leaves compression to the client.
func NewTransport() *http.Transport {
	dialer := &net.Dialer{Timeout: 30 * time.Second}
	return &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           dialer.DialContext,
		ForceAttemptHTTP2:     true,
		DisableCompression:    true,
		MaxIdleConnsPerHost:   256,
		IdleConnTimeout:       90 * time.Second,
		TLSHandshakeTimeout:   10 * time.Second,
		ExpectContinueTimeout: time.Second,
		WriteBufferSize:       2 << 10, // for headers; a body goes around it
		HTTP2: &http.HTTP2Config{
			// All turns share one connection, and only a ping finds out that a NAT has forgotten it.
			SendPingTimeout: 15 * time.Second,
			PingTimeout:     10 * time.Second,
			// This much piles up for each client that stops reading.
			MaxReceiveBufferPerStream: 256 << 10,
		},
	}
}
