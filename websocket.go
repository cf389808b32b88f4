package wholecall

import (
	"errors"
	"net/http"

	"github.com/wholecall/wholecall/internal/dialect"
	"github.com/wholecall/wholecall/internal/engine/websocket"
)

// serveSocket answers a request to upgrade a guarded path to a WebSocket.
func (p *Proxy) serveSocket(w http.ResponseWriter, r *http.Request, d *dialect.Entry) {
	bridge, err := p.bridge(r, d)
	if err == nil {
		err = bridge.Serve(w, r)
	}
	switch {
	case err == nil:
	case bridge == nil || errors.Is(err, websocket.ErrNoSocket):
		// Codex takes this status as its cue to fall back to HTTP.
		writePlainError(w, http.StatusUpgradeRequired, err.Error()+"; use HTTP")
	default:
		writePlainError(w, http.StatusBadGateway, "the upstream could not be reached: "+err.Error())
	}
}

// bridge returns the settings that today's routes give to a socket, or why they give none.
func (p *Proxy) bridge(r *http.Request, d *dialect.Entry) (*websocket.Bridge, error) {
	routes := p.routesFor(r)
	switch {
	case len(routes) == 0 || d.Name() != "responses" || r.Header.Get("Sec-Websocket-Key") == "":
		return nil, errors.New("tool calls cannot be guarded in this WebSocket session")
	case routes[0].model != "" || routes[0].upstreams[0].Model != "":
		return nil, errors.New("a WebSocket is opened before its model is known, and this route depends on the model")
	}
	rt, handshake := routes[0], r.Clone(r.Context())
	first, limits := rt.upstreams[0], rt.Limits
	first.Address(handshake, rt.strip(r.URL.EscapedPath()), d)
	return &websocket.Bridge{
		Upstream: first.Name, Handshake: handshake, Transport: first.Transport, Strict: rt.RulesOutCalls(),
		Turn: func(w http.ResponseWriter, turn *http.Request, socket http.RoundTripper) {
			p.serveTurn(w, turn, d, routes, rt, socket)
		},
		Unguarded: func(why string) {
			if p.Unguarded != nil {
				p.Unguarded(r, why)
			}
		},
		Current:    func() (*websocket.Bridge, error) { return p.bridge(r, d) },
		MaxRequest: limits.Request, MaxEvent: limits.Event, MaxMemory: limits.Memory, Memory: &p.engine.memory,
		RequestTime: limits.RequestTime, Silence: limits.Silence,
	}, nil
}
