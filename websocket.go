package wholecall

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/wholecall/wholecall/internal/dialect"
	"github.com/wholecall/wholecall/internal/engine/relay"
	"github.com/wholecall/wholecall/internal/engine/websocket"
)

// serveSocket answers a request to upgrade a guarded path to a WebSocket.
func (p *Proxy) serveSocket(w http.ResponseWriter, r *http.Request, d *dialect.Entry, routes []*route, general *route) {
	// Codex takes this status as its cue to fall back to HTTP.
	useHTTP := func(why string) { writePlainError(w, http.StatusUpgradeRequired, why+"; use HTTP") }
	first := general.upstreams[0]
	switch {
	case d.Name() != "responses" || r.Header.Get("Sec-Websocket-Key") == "":
		useHTTP("tool calls cannot be guarded in this WebSocket session")
		return
	case slices.Index(routes, general) > 0 || general.model != "" || first.Model != "":
		useHTTP("a WebSocket is opened before its model is known, and this route depends on the model")
		return
	}

	handshake, limits := r.Clone(r.Context()), general.Limits
	first.Address(handshake, general.strip(r.URL.EscapedPath()), d)
	bridge := websocket.Bridge{
		Handshake: handshake, Transport: first.Transport, Strict: general.RulesOutCalls(),
		Turn: func(w http.ResponseWriter, turn *http.Request, socket http.RoundTripper) {
			p.serveTurn(w, turn, d, routes, general, socket)
		},
		Unguarded: func(why string) {
			if p.Unguarded != nil {
				p.Unguarded(r, why)
			}
		},
		MaxRequest: limits.Request, MaxEvent: limits.Event, RequestTime: limits.RequestTime, Silence: limits.Silence,
		Lease: func() *relay.Lease { return p.engine.memory.Lease(limits.Memory) },
	}
	switch err := bridge.Serve(w, r); {
	case errors.Is(err, websocket.ErrNoSocket):
		useHTTP(err.Error())
	case err != nil:
		writePlainError(w, http.StatusBadGateway, fmt.Sprintf("the upstream could not be reached: %s: %v", first.Name, err))
	}
}
