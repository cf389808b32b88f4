package relay

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/wire/coding"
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
			WroteRequest:         func(httptrace.WroteRequestInfo) { r.Request.Body.Pack() },
		})
		out, transport := r.request(traced, target, body), target.Transport
		if fresh {
			out.Close, transport = true, target.freshTransport()
		}
		resp, err := transport.RoundTrip(out)
		if err == nil || ctx.Err() != nil || !reused.Load() || answered.Load() || r.Request.ServerMayAct || dead == maxDeadConnections {
			return resp, connected.Load() || !dialing.Load(), err
		}
		fresh = true
	}
}

// request returns the client's request, addressed to target. A body that is not nil replaces its own.
func (r *Relay) request(ctx context.Context, target *Target, body []byte) *http.Request {
	out, path := r.In.Clone(ctx), r.Request.Path
	if target.Model != "" && target.Model != r.Request.Model {
		if body == nil {
			body = r.Request.Body.JSON()
		}
		if path, body = r.Dialect.Retarget(path, body, target.Model); bytes.Equal(body, r.Request.Body.JSON()) {
			body = nil
		}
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

	if body == nil && r.Encoded != nil {
		body = r.Encoded
	} else {
		out.Header.Del("Content-Encoding")
	}
	text := r.Request.Body.Text // asked for each time, since out lives as long as its response
	if body != nil {
		text = func() []byte { return body }
	}
	if accept := out.Header.Get("Accept-Encoding"); accept != "" && !r.Request.BodySigned {
		out.Header.Set("Accept-Encoding", coding.Accept(accept))
	}
	out.Header.Del("Content-Length")
	out.ContentLength, out.TransferEncoding = int64(len(text())), nil
	out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(reader(text())), nil }
	out.Body, _ = out.GetBody() // cannot fail
	return out
}

// reader returns a reader that lets go of a long body once it is read. A short one gets
// a bytes.Reader, which net/http knows and so sends in one write with the header.
func reader(body []byte) io.Reader {
	if len(body) < core.MinPacked {
		return bytes.NewReader(body)
	}
	return &draining{body}
}

type draining struct{ rest []byte }

func (d *draining) Read(p []byte) (int, error) {
	n := copy(p, d.rest)
	if d.rest = d.rest[n:]; len(d.rest) > 0 {
		return n, nil
	}
	d.rest = nil
	return n, io.EOF
}
