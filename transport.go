package wholecall

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"

	"github.com/wholecall/wholecall/internal/engine/plan"
	"github.com/wholecall/wholecall/internal/engine/relay"
)

// A Transport is an [http.RoundTripper] that guards turns, and passes every other request
// to Base. The zero value is ready to use. Set its fields before the first request.
//
// A request signed with SigV4 is retried as the same bytes, and never changed.
// A turn that is given up comes back as an HTTP error or an error in its stream, not as a Go error;
// a [Tracker] gives the reason as a Go value.
type Transport struct {
	// Base makes the requests. The default is [http.DefaultTransport].
	Base http.RoundTripper

	Policy Policy

	// EOFIsClean marks a server that ends healthy streams without any finish.
	EOFIsClean bool

	// Unstreamed asks for every turn with tools as one document: see Upstream.Unstreamed.
	Unstreamed bool

	// Fallbacks are asked in turn when the server that a request names fails, so they must speak the
	// dialect of every turn. Each gets the request's path from its version segment on, and none of its credentials.
	Fallbacks []Upstream

	Observer Observer // nil for none
	Capture  Capture

	engine  engine
	servers relay.Recent[string, *relay.Upstream] // by host, so that each has its own retry budget

	once      sync.Once
	checked   *Policy
	base      http.RoundTripper
	fallbacks []*relay.Upstream
	err       error
}

func (t *Transport) prepare() {
	t.checked, t.err = checked(t.Policy)
	t.base = t.Base
	if t.base == nil {
		t.base = http.DefaultTransport
	}
	for i, u := range t.Fallbacks {
		if u.Transport == nil {
			u.Transport = t.base
		}
		fallback := newUpstream(u, true)
		if fallback == nil && t.err == nil {
			t.err = fmt.Errorf("wholecall: fallback %d needs an http:// or https:// URL", i+1)
		}
		t.fallbacks = append(t.fallbacks, fallback)
	}
}

// upstreams returns those of a request to host.
func (t *Transport) upstreams(host string) []*relay.Upstream {
	first := t.servers.Update(host, func(known *relay.Upstream) (*relay.Upstream, bool) {
		if known == nil {
			known = &relay.Upstream{Transport: t.base, Upstream: plan.Upstream{EOFIsClean: t.EOFIsClean, Unstreamed: t.Unstreamed}}
		}
		return known, true
	})
	return append([]*relay.Upstream{first}, t.fallbacks...)
}

// Held returns the calls that are being held back, oldest turn first.
func (t *Transport) Held() []HeldCall { return t.engine.held() }

// Flush waits until the Observers have returned from every turn that has ended, or ctx ends.
func (t *Transport) Flush(ctx context.Context) error { return t.engine.observing.wait(ctx) }

// RoundTrip implements [http.RoundTripper]. If the Policy or a fallback is invalid, every turn fails with its error.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	t.once.Do(t.prepare)
	d := dialectOf(req)
	if d == nil {
		return t.forward(req)
	}
	if t.err != nil {
		req.Body.Close()
		return nil, t.err
	}
	// The turn may outlive the response's Close, after which the caller is free to change its request.
	in := t.engine.admit(req.Clone(req.Context()), d, t.checked.Limits)
	req.Body.Close()
	if t.checked.RulesOutCalls() {
		in.refuseUnread()
	}
	if in.request == nil && in.refusal == nil {
		defer in.lease.Release()
		return t.base.RoundTrip(in.replay())
	}

	ctx, cancel := context.WithCancel(req.Context())
	w := newResponsePipe(req, cancel)
	stop := context.AfterFunc(ctx, func() { w.body.CloseWithError(context.Cause(ctx)) })
	go func() {
		var err error
		defer func() {
			if p := recover(); p != nil { // as a server would, so that one turn cannot end the program
				err = fmt.Errorf("wholecall: panic: %v", p)
			}
			in.lease.Release()
			stop()
			w.finish(err)
			cancel()
		}()
		if t.engine.serve(ctx, w, in, setup{t.checked, t.upstreams(req.URL.Host), nil, t.Observer, t.Capture}) {
			err = io.ErrUnexpectedEOF
		}
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
	}()
	<-w.ready
	return w.response, w.err
}

// CloseIdleConnections passes [http.Client.CloseIdleConnections] on to Base.
func (t *Transport) CloseIdleConnections() {
	t.once.Do(t.prepare)
	if base, ok := t.base.(interface{ CloseIdleConnections() }); ok {
		base.CloseIdleConnections()
	}
}

// A responsePipe is an [http.ResponseWriter] whose other end is an [http.Response],
// so that Transport runs the same engine as Proxy.
type responsePipe struct {
	request *http.Request
	header  http.Header
	body    *io.PipeWriter
	reader  hangUp

	ready    chan struct{} // closed once response or err is set
	response *http.Response
	err      error
	trailer  http.Header
}

// A hangUp is a response body whose Close abandons the turn.
type hangUp struct {
	*io.PipeReader
	cancel context.CancelFunc
}

func (h hangUp) Close() error {
	h.cancel()
	return h.PipeReader.Close()
}

func newResponsePipe(req *http.Request, cancel context.CancelFunc) *responsePipe {
	reader, writer := io.Pipe()
	return &responsePipe{
		request: req, header: http.Header{}, trailer: http.Header{}, body: writer, reader: hangUp{reader, cancel}, ready: make(chan struct{}),
	}
}

func (p *responsePipe) Header() http.Header { return p.header }

func (p *responsePipe) WriteHeader(status int) {
	length, err := strconv.ParseInt(p.header.Get("Content-Length"), 10, 64)
	if err != nil {
		length = -1
	}
	p.response = &http.Response{
		Status: fmt.Sprintf("%d %s", status, http.StatusText(status)), StatusCode: status,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: p.header.Clone(), Trailer: p.trailer, ContentLength: length, Body: p.reader, Request: p.request,
	}
	close(p.ready)
}

func (p *responsePipe) Write(data []byte) (int, error) {
	if len(data) == 0 {
		return 0, nil
	}
	return p.body.Write(data)
}

// finish ends the body, cleanly if err is nil.
func (p *responsePipe) finish(err error) {
	if p.response == nil {
		p.err = cmp.Or(err, io.ErrUnexpectedEOF)
		close(p.ready)
	}
	if outcome := p.header.Get(http.TrailerPrefix + OutcomeHeader); outcome != "" && err == nil {
		p.trailer.Set(OutcomeHeader, outcome)
	}
	p.body.CloseWithError(err)
}

// forward sends a request that is no turn.
func (t *Transport) forward(req *http.Request) (*http.Response, error) {
	if t.err != nil {
		return t.base.RoundTrip(req)
	}
	in := t.engine.admitBeside(req, t.checked.Limits)
	if in == nil {
		return t.base.RoundTrip(req)
	}
	defer in.lease.Release()
	req.Body.Close()
	if in.refusal != nil {
		return nil, fmt.Errorf("wholecall: %s", in.refusal.detail)
	}
	out := in.replay()
	out.GetBody = nil // it would give the body as it was
	return t.base.RoundTrip(out)
}
