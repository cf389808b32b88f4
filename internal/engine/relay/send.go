package relay

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/plan"
	"github.com/wholecall/wholecall/internal/wire/coding"
)

// maxResends bounds the requests that cost no attempt.
const maxResends = 4

// send makes one attempt's request, and reports whether it may have reached the upstream. It costs
// no attempt if the server says that it has not read it, or a pooled connection turns out to be dead.
func (r *Relay) send(ctx context.Context, u *Upstream, ask plan.Step, fresh bool) (_ *http.Response, mayHaveArrived bool, _ error) {
	if r.Socket != nil && !u.Fallback && ask.Action != plan.Resume {
		resp, err := r.Socket.RoundTrip(r.request(ctx, u, ask))
		return resp, true, err
	}
	for resends, wasDead := 0, false; ; resends++ {
		var dialing, connected, reused, answered atomic.Bool
		traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
			GetConn:              func(string) { dialing.Store(true) },
			GotConn:              func(c httptrace.GotConnInfo) { connected.Store(true); reused.Store(c.Reused) },
			GotFirstResponseByte: func() { answered.Store(true) },
			WroteRequest:         func(httptrace.WroteRequestInfo) { r.Request.Body.Pack() },
		})
		out, transport := r.request(traced, u, ask), u.Transport
		if fresh || wasDead || resends == maxResends {
			out.Close, transport = true, u.freshTransport()
		}
		resp, err := transport.RoundTrip(out)
		if err == nil || ctx.Err() != nil {
			return resp, true, err
		}
		if wasDead { // so the connection was not to blame
			u.healthOf(r.caller).spend(r.caller)
		}
		unread := isUnread(err)
		wasDead = !unread && reused.Load() && !answered.Load() && !isReset(err) && !r.Request.ServerMayAct && u.healthOf(r.caller).mayRetry(r.caller)
		if resends == maxResends || !unread && !wasDead {
			return nil, !unread && (connected.Load() || !dialing.Load()), err
		}
		if isRefusedStream(err) && resends > 0 { // the server is shedding load
			return nil, false, err
		}
	}
}

// isUnread reports whether an HTTP/2 server has promised that it did not act on a request
// (RFC 9113, section 8.7). Package http has no exported type for these errors.
func isUnread(err error) bool {
	return strings.Contains(err.Error(), "graceful shutdown GOAWAY") || isRefusedStream(err)
}

// isRefusedStream leaves out a GOAWAY with that code, since the stream may then have been served.
func isRefusedStream(err error) bool {
	return isReset(err) && strings.Contains(err.Error(), "REFUSED_STREAM")
}

// isReset reports whether an HTTP/2 server ended the request, which shows that its connection is alive.
func isReset(err error) bool { return strings.Contains(err.Error(), "stream error: ") }

// request returns the client's request, changed as ask says and addressed to u.
// It has no GetBody, with which package http would send it again unseen.
func (r *Relay) request(ctx context.Context, u *Upstream, ask plan.Step) *http.Request {
	out, path, body := r.In.Clone(ctx), r.Path, r.turn.Outgoing.Body
	out.GetBody, out.TransferEncoding = nil, nil
	out.Header.Del("Content-Length")
	if accept := out.Header.Get("Accept-Encoding"); accept != "" && !r.Request.BodySigned {
		out.Header.Set("Accept-Encoding", coding.Accept(accept))
	}
	if ask.Change.Unstreamed && out.Header.Get("Accept") != "" {
		out.Header.Set("Accept", "application/json")
	}
	if to := r.turn.Outgoing; to.Path != "" {
		out.Method, path = to.Method, to.Path
		out.URL.RawPath, out.URL.RawQuery = path, to.Query
		out.URL.Path, _ = url.PathUnescape(path) // a dialect escaped it
		if ask.Action == plan.Resume && body == nil {
			for _, name := range append([]string{"Content-Type", "Content-Encoding"}, idempotencyKeys...) {
				out.Header.Del(name)
			}
			out.Body, out.ContentLength = nil, 0
			r.address(out, u, path)
			return out
		}
	}
	if u.Model != "" && u.Model != r.Request.Model {
		path, body = r.retarget(path, body, u.Model)
	}
	r.address(out, u, path)
	r.setBody(out, body)
	return out
}

// retarget returns the path and body that ask another model. A nil body stands for the Request's own.
func (r *Relay) retarget(path string, body []byte, model string) (string, []byte) {
	own := r.Request.Body.JSON()
	if body == nil {
		body = own
	}
	if path == r.Path {
		path = r.Request.Path // as the dialect reads it
	}
	path, body = r.Dialect.Retarget(path, body, model)
	if bytes.Equal(body, own) {
		return path, nil
	}
	return path, body
}

func (r *Relay) address(out *http.Request, u *Upstream, path string) {
	if u.URL == nil {
		return
	}
	out.RequestURI, out.Close, out.Trailer = "", false, nil
	dropHopByHop(out.Header)
	out.Header.Del("Expect")
	if _, ok := out.Header["User-Agent"]; !ok {
		out.Header.Set("User-Agent", "") // keeps Go's own from being sent
	}
	if r.Route[0].URL == nil { // the client's path includes its own server's base
		path = fromVersion(path)
	}
	u.Address(out, path, r.Dialect)
}

// setBody gives out a changed body or, for nil, the Request's own.
func (r *Relay) setBody(out *http.Request, body []byte) {
	changed := body != nil
	switch {
	case body == nil && r.Encoded != nil:
		body = r.Encoded
	case body == nil:
		body = r.Request.Body.Text()
		fallthrough
	default:
		out.Header.Del("Content-Encoding")
	}
	out.Body, out.ContentLength = io.NopCloser(reader(body)), int64(len(body))
	if changed {
		for _, digest := range []string{"Content-Md5", "Content-Digest", "Digest"} {
			delete(out.Header, digest)
		}
	}
	r.renewKeys(out.Header, body, changed)
}

var idempotencyKeys = []string{"Idempotency-Key", "X-Idempotency-Key"}

// renewKeys replaces an idempotency key that a server would refuse, since the body has
// changed, or would answer with a replay of a reply whose content was at fault.
func (r *Relay) renewKeys(h http.Header, body []byte, changed bool) {
	for _, name := range idempotencyKeys {
		key := h.Get(name)
		if key == "" || r.Request.BodySigned {
			continue
		}
		if faulty := r.faultyReplies(); faulty > 0 {
			key = fmt.Sprintln(key, r.ID, faulty)
		} else if !changed {
			continue
		}
		hash := sha256.New()
		fmt.Fprintf(hash, "%q", key)
		hash.Write(body)
		sum := hash.Sum(nil)
		sum[6], sum[8] = sum[6]&0x0f|0x40, sum[8]&0x3f|0x80 // some servers take only a version 4 UUID
		h.Set(name, fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16]))
	}
}

// faultyReplies counts the earlier attempts that a server would hold as answered: all but those lost on the way.
func (r *Relay) faultyReplies() (n int) {
	for i, a := range r.result.Attempts[:len(r.result.Attempts)-1] {
		faults := r.turn.Record.Attempts[i].Faults
		if a.Status/100 == 2 && !a.Broken || slices.ContainsFunc(faults, func(f core.Fault) bool { return f.Kind == core.ServerParseError }) {
			n++
		}
	}
	return n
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
	d.rest = d.rest[n:]
	if len(d.rest) > 0 {
		return n, nil
	}
	d.rest = nil
	return n, io.EOF
}
