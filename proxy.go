package wholecall

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect"
	"github.com/wholecall/wholecall/internal/text/glob"
)

// A Proxy is a reverse proxy that guards the turns passing through it, and forwards
// every other request as it is. What it remembers between turns only saves
// requests. It checks no Host, Origin or token: that is for the server around it.
// Set its fields before the first request.
//
// To end open turns with an error that their clients will retry, cancel the
// server's base context with the cause [http.ErrServerClosed].
type Proxy struct {
	Observer Observer // nil for none
	Capture  Capture

	// Unguarded, if set, is called before a request is forwarded without being guarded. why is
	// empty for a request that is no turn, and otherwise says in a few words why it could not be read.
	Unguarded func(r *http.Request, why string)

	engine engine
	routes atomic.Pointer[[]*route]
}

// NewProxy returns a Proxy that gives each request to the first route that selects it.
func NewProxy(routes ...Route) (*Proxy, error) {
	p := new(Proxy)
	if err := p.SetRoutes(routes...); err != nil {
		return nil, err
	}
	return p, nil
}

// SetRoutes replaces the routes at once. Open turns keep those they began with.
// After an error the old routes stay.
func (p *Proxy) SetRoutes(routes ...Route) error {
	if len(routes) == 0 {
		return errors.New("wholecall: a proxy needs a route")
	}
	table, names := make([]*route, len(routes)), upstreamNames{}
	for i, r := range routes {
		var err error
		if table[i], err = newRoute(r, names); err != nil {
			return err
		}
	}
	p.routes.Store(&table)
	return nil
}

// Held returns the calls that are being held back, oldest turn first.
func (p *Proxy) Held() []HeldCall { return p.engine.held() }

// Flush waits until the Observers have returned from every turn that has ended, or ctx ends.
func (p *Proxy) Flush(ctx context.Context) error { return p.engine.observing.wait(ctx) }

// ServeHTTP implements [http.Handler].
func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	routes := p.routesFor(r)
	if len(routes) == 0 {
		writePlainError(w, http.StatusNotFound, "no route matches this path")
		return
	}
	general := routes[max(0, slices.IndexFunc(routes, func(rt *route) bool { return rt.model == "" }))]
	d := dialectOf(r)
	switch {
	case d != nil:
		p.serveTurn(w, r, d, routes, general, nil)
	case strings.EqualFold(r.Header.Get("Upgrade"), "websocket") && dialect.ForPath(r.URL.EscapedPath()) != nil:
		p.serveSocket(w, r, dialect.ForPath(r.URL.EscapedPath()))
	default:
		p.serveOther(general, w, r)
	}
}

// serveOther forwards a request that is no turn.
func (p *Proxy) serveOther(rt *route, w http.ResponseWriter, r *http.Request) {
	if t := p.engine.admitBeside(r, rt.Limits); t != nil {
		defer t.lease.Release()
		if t.refusal != nil {
			turnAway(w, t)
			return
		}
		r = t.replay()
	}
	p.pass(rt, w, r, "")
}

// routesFor returns the routes that select a request by its path.
func (p *Proxy) routesFor(r *http.Request) []*route {
	table := p.routes.Load()
	if table == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(*table), func(rt *route) bool { return !rt.selects(r) })
}

func (p *Proxy) pass(rt *route, w http.ResponseWriter, r *http.Request, why string) {
	if p.Unguarded != nil {
		p.Unguarded(r, why)
	}
	rt.pass(w, r)
}

// serveTurn reads the request under the general route's limits, since only its body tells which route is its own.
// socket is nil unless the request came over a WebSocket.
func (p *Proxy) serveTurn(w http.ResponseWriter, r *http.Request, d *dialect.Entry, routes []*route, general *route, socket http.RoundTripper) {
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(general.Limits.RequestTime)) // not every server has one
	t := p.engine.admit(r, d, general.Limits)
	defer t.lease.Release()
	if t.refusal != nil { // perhaps before all of the body has come
		_ = control.EnableFullDuplex()
		w.Header().Set("Connection", "close")
		defer discardUpload(control, r)
		t.raw = nil
		t.lease.Release()
	} else {
		_ = control.SetReadDeadline(time.Time{})
	}
	// Without its model, a request could belong to any route up to the first that takes every model.
	last := slices.IndexFunc(routes, func(rt *route) bool { return rt.model == "" })
	if slices.ContainsFunc(routes[:cmp.Or(last+1, len(routes))], (*route).RulesOutCalls) {
		t.refuseUnread()
	}

	rt := general
	switch {
	case t.refusal != nil:
	case t.request == nil:
		p.pass(general, w, t.replay(), t.unread)
		return
	default:
		rt = chooseRoute(t, routes, general)
	}
	if p.engine.serve(r.Context(), w, t, setup{rt.Policy, rt.upstreams, socket, p.Observer, p.Capture}) {
		panic(http.ErrAbortHandler)
	}
}

// discardUpload reads the rest of a refused request, until its deadline at most. Many HTTP/1
// clients write all of it before they read, and would see a broken pipe in place of the refusal.
func discardUpload(control *http.ResponseController, r *http.Request) {
	const most = 1 << 30
	if r.ProtoMajor == 1 && control.Flush() == nil {
		_, _ = io.CopyN(io.Discard, r.Body, most) // the connection is closed in any case
	}
}

// chooseRoute returns the route for a turn's model, and marks the turn refused if it cannot be sent there.
func chooseRoute(t *intake, routes []*route, general *route) *route {
	i := slices.IndexFunc(routes, func(rt *route) bool { return rt.model == "" || glob.Match(rt.model, t.request.Model) })
	if i < 0 {
		t.refusal = &refusal{http.StatusNotFound, core.BadRequest, "no route matches this model. Setting: add one to routes"}
		return general
	}
	rt := routes[i]
	first := rt.upstreams[0]
	t.request.BodySigned = t.request.BodySigned && first.Key == "" // a key replaces the signature
	if t.request.BodySigned && !strings.EqualFold(t.in.Host, first.URL.Host) {
		t.refusal = &refusal{http.StatusBadRequest, core.BadRequest, "a SigV4 signature covers the host, so it cannot be sent on to another. " +
			"Use a Bedrock API key (AWS_BEARER_TOKEN_BEDROCK), wholecall run, or wholecall.Transport inside a Go program"}
	}
	t.path, t.request.Path = rt.strip(t.path), rt.strip(t.request.Path)
	return rt
}
