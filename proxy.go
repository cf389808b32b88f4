package wholecall

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect"
	"github.com/wholecall/wholecall/internal/text/glob"
	"github.com/wholecall/wholecall/internal/wire/credential"
)

// A Proxy is a reverse proxy that guards the turns passing through it, and forwards
// every other request as it is. It keeps nothing between turns but which
// upstreams are failing. It checks no Host, Origin or token: that is for the
// server around it. Set its fields before the first request.
type Proxy struct {
	Observer Observer // nil for none
	Capture  Capture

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
	table := make([]*route, len(routes))
	for i, r := range routes {
		var err error
		if table[i], err = newRoute(r); err != nil {
			return err
		}
	}
	p.routes.Store(&table)
	return nil
}

// Held returns the calls that are being held back, oldest turn first.
func (p *Proxy) Held() []HeldCall { return p.engine.held() }

// ServeHTTP implements [http.Handler].
func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var routes []*route
	if table := p.routes.Load(); table != nil {
		routes = slices.DeleteFunc(slices.Clone(*table), func(rt *route) bool { return !rt.selects(r) })
	}
	if len(routes) == 0 {
		writePlainError(w, http.StatusNotFound, "no route matches this path")
		return
	}
	general := routes[max(0, slices.IndexFunc(routes, func(rt *route) bool { return rt.model == "" }))]
	d := dialectOf(r)
	switch {
	case d != nil:
		p.serveTurn(w, r, d, routes, general)
	case strings.EqualFold(r.Header.Get("Upgrade"), "websocket") && dialect.ForPath(r.URL.EscapedPath()) != nil:
		// Codex takes this status as its cue to fall back to HTTP.
		writePlainError(w, http.StatusUpgradeRequired, "tool calls cannot be guarded in a WebSocket session; use HTTP")
	default:
		general.pass(w, r)
	}
}

// serveTurn reads the request under the general route's limits, since only its body tells which route is its own.
func (p *Proxy) serveTurn(w http.ResponseWriter, r *http.Request, d *dialect.Entry, routes []*route, general *route) {
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(general.Limits.RequestTime)) // not every server has one
	t := p.engine.admit(r, d, general.Limits)
	defer t.lease.Release()

	rt := general
	switch {
	case t.refusal != nil:
		w.Header().Set("Connection", "close") // the rest of the body will not be read
	case t.request == nil:
		_ = control.SetReadDeadline(time.Time{})
		general.pass(w, t.replay())
		return
	default:
		_ = control.SetReadDeadline(time.Time{})
		rt = chooseRoute(t, routes, general)
	}
	if p.engine.serve(r.Context(), w, t, plan{rt.settings, rt.targets, p.Observer, p.Capture}) {
		panic(http.ErrAbortHandler)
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
	if credential.SigV4(t.in) && rt.targets[0].Key == "" {
		t.refusal = &refusal{http.StatusBadRequest, core.BadRequest, "a SigV4 signature covers the host, so it cannot pass through a proxy. " +
			"Use a Bedrock API key (AWS_BEARER_TOKEN_BEDROCK), or wholecall.Transport inside a Go program"}
	}
	t.request.Path, t.request.BodySigned = rt.strip(t.request.Path), false
	return rt
}
