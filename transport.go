package wholecall

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"

	"github.com/wholecall/wholecall/internal/engine/relay"
)

// A Transport is an [http.RoundTripper] that guards turns, and passes every other request
// to Base. The zero value is ready to use. Set its fields before the first request.
//
// A request signed with SigV4 is retried as the same bytes, and never changed.
// A turn that is given up before its stream opens comes back as HTTP 502, not as an error.
type Transport struct {
	// Base makes the requests. The default is [http.DefaultTransport].
	Base http.RoundTripper

	Policy Policy

	// EOFIsClean marks a server that ends healthy streams without any finish.
	EOFIsClean bool

	Observer Observer // nil for none
	Capture  Capture

	engine engine

	once     sync.Once
	settings *settings
	target   *relay.Target
	err      error
}

func (t *Transport) prepare() {
	t.settings, t.err = newSettings(t.Policy)
	if t.target = (&relay.Target{Transport: t.Base, EOFIsClean: t.EOFIsClean}); t.Base == nil {
		t.target.Transport = http.DefaultTransport
	}
}

// RoundTrip implements [http.RoundTripper]. If the Policy is invalid, every turn fails with its error.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	t.once.Do(t.prepare)
	d := dialectOf(req)
	if d == nil {
		return t.target.Transport.RoundTrip(req)
	}
	if t.err != nil {
		req.Body.Close()
		return nil, t.err
	}
	in := t.engine.admit(req, d, t.settings.Limits)
	req.Body.Close()
	if in.request == nil && in.refusal == nil {
		defer in.lease.Release()
		return t.target.Transport.RoundTrip(in.replay())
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
		if t.engine.serve(ctx, w, in, plan{t.settings, []*relay.Target{t.target}, t.Observer, t.Capture}) {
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
	if base, ok := t.target.Transport.(interface{ CloseIdleConnections() }); ok {
		base.CloseIdleConnections()
	}
}
