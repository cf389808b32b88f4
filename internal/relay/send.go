package relay

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"

	"github.com/wholecall/wholecall/internal/coding"
)

// maxDeadConnections bounds the free retries on a transport that cannot be made to dial afresh.
const maxDeadConnections = 4

// send makes one attempt's request, and reports whether it may have reached the upstream.
// A pooled connection that turns out to be dead does not count as an attempt.
func (r *Relay) send(ctx context.Context, target *Target, body []byte, fresh bool) (_ *http.Response, mayHaveArrived bool, _ error) {
	for dead := 0; ; dead++ {
		var dialing, connected, reused, answered atomic.Bool
		traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
			GetConn:              func(string) { dialing.Store(true) },
			GotConn:              func(c httptrace.GotConnInfo) { connected.Store(true); reused.Store(c.Reused) },
			GotFirstResponseByte: func() { answered.Store(true) },
		})
		out, transport := r.request(traced, target, body), target.Transport
		if fresh {
			out.Close, transport = true, target.freshTransport()
		}
		resp, err := transport.RoundTrip(out)
		if err == nil || ctx.Err() != nil || !reused.Load() || answered.Load() || r.Request.Acts || dead == maxDeadConnections {
			return resp, connected.Load() || !dialing.Load(), err
		}
		fresh = true
	}
}

// request returns the client's request with body, addressed to target.
func (r *Relay) request(ctx context.Context, target *Target, body []byte) *http.Request {
	out, path := r.In.Clone(ctx), r.Request.Path
	if target.Model != "" && target.Model != r.Request.Model {
		path, body = r.Dialect.Retarget(path, body, target.Model)
	}
	if target.URL != nil {
		out.RequestURI, out.Close, out.Trailer = "", false, nil
		dropHopByHop(out.Header)
		out.Header.Del("Expect")
		if _, ok := out.Header["User-Agent"]; !ok {
			out.Header.Set("User-Agent", "") // keeps Go's own from being sent
		}
		target.Address(out, path, r.Dialect)
	}

	if r.Original != nil && bytes.Equal(body, r.Request.Body) {
		body = r.Original
	} else {
		out.Header.Del("Content-Encoding")
	}
	if accept := out.Header.Get("Accept-Encoding"); accept != "" && !r.Request.Frozen {
		out.Header.Set("Accept-Encoding", coding.Accept(accept))
	}
	out.Header.Del("Content-Length")
	out.ContentLength, out.TransferEncoding = int64(len(body)), nil
	out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	out.Body, _ = out.GetBody() // cannot fail
	return out
}
