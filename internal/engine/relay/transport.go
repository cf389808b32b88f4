package relay

import (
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
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           dialer.DialContext,
		ForceAttemptHTTP2:     true,
		DisableCompression:    true,
		MaxIdleConnsPerHost:   256,
		IdleConnTimeout:       90 * time.Second,
		TLSHandshakeTimeout:   10 * time.Second,
		ExpectContinueTimeout: time.Second,
		WriteBufferSize:       2 << 10, // for headers; a body goes around it
	}
})
