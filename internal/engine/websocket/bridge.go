// Package websocket guards the Responses API over WebSocket. Each response.create becomes an
// ordinary turn, whose [http.ResponseWriter] writes events to the client's socket and whose
// [http.RoundTripper] speaks to the upstream's.
//
//	client ─ response.create ─▶ turn ─▶ attempt ─▶ link ─▶ upstream
//	       ─ anything else ──────────────────────▶ link
//
// A stream_id names a lane. The turns of one lane run in order, and lanes run side by side.
//
// A client sends only what is new since its last response, which the upstream keeps with the
// connection. A retry cannot count on that, so the bridge keeps a copy while there is room for it.
package websocket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	ws "github.com/coder/websocket"

	"github.com/wholecall/wholecall/internal/engine/relay"
)

// A Bridge holds the settings that join one client's socket to an upstream.
type Bridge struct {
	Upstream string // its name

	// Handshake is the client's request, addressed to the upstream.
	Handshake *http.Request
	Transport http.RoundTripper

	// Turn answers a POST as for any client, but makes the upstream's attempts through socket.
	Turn func(w http.ResponseWriter, r *http.Request, socket http.RoundTripper)

	// Unguarded is told of each message of an unknown kind, which is passed on as it is.
	Unguarded func(why string)

	// Strict refuses those messages instead, and steering too, since the tools of what follows them may be unknown.
	Strict bool

	// Current returns the Bridge that the client would get if it connected now, or why it would get none.
	Current func() (*Bridge, error)

	MaxRequest, MaxEvent, MaxMemory int
	RequestTime, Silence            time.Duration
	Memory                          *relay.MemoryBudget
}

// leadsLike reports whether two bridges go to one upstream with the same credentials.
func (b *Bridge) leadsLike(other *Bridge) bool {
	return b.Handshake.URL.String() == other.Handshake.URL.String() && maps.EqualFunc(b.Handshake.Header, other.Handshake.Header, slices.Equal)
}

func (b *Bridge) lease() *relay.Lease { return b.Memory.Lease(b.MaxMemory) }

// ErrNoSocket means that the upstream does not offer this API over WebSocket.
var ErrNoSocket = errors.New("the upstream has no WebSocket here")

// Serve answers a request to upgrade, and returns when the connection has ended. The client is
// accepted only once the upstream has accepted us. After an error, nothing has been written.
func (b *Bridge) Serve(w http.ResponseWriter, r *http.Request) error {
	conn, resp, err := b.dial(r.Context())
	if err != nil {
		return fmt.Errorf("%s: %w", b.Upstream, err)
	}
	if conn == nil {
		return passRefusal(w, resp)
	}
	maps.Copy(w.Header(), withoutUpgrade(resp.Header))
	// The Origin is for the server around the proxy to check, as it is for every other request.
	client, err := ws.Accept(w, r, &ws.AcceptOptions{Subprotocols: strings.Fields(conn.Subprotocol()), InsecureSkipVerify: true})
	if err != nil {
		_ = conn.CloseNow()
		return nil //nolint:nilerr // Accept has answered
	}
	newSession(b, r, client).run(conn)
	return nil
}

func passRefusal(w http.ResponseWriter, resp *http.Response) error {
	defer resp.Body.Close()
	switch resp.StatusCode {
	case http.StatusOK, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented:
		return ErrNoSocket
	}
	maps.Copy(w.Header(), withoutUpgrade(resp.Header))
	w.WriteHeader(resp.StatusCode)
	_, _ = io.Copy(w, resp.Body) // the status says enough
	return nil
}

// dial returns a connection and the answer to its handshake or, with no connection, the upstream's refusal.
func (b *Bridge) dial(ctx context.Context) (*ws.Conn, *http.Response, error) {
	ctx, cancel := context.WithTimeout(ctx, b.Silence)
	defer cancel()
	var protocols []string
	for _, list := range b.Handshake.Header.Values("Sec-Websocket-Protocol") {
		protocols = append(protocols, strings.Fields(strings.ReplaceAll(list, ",", " "))...)
	}
	keeper := &refusalKeeper{transport: b.Transport}
	conn, resp, err := ws.Dial(ctx, b.Handshake.URL.String(), &ws.DialOptions{
		HTTPClient: &http.Client{Transport: keeper}, HTTPHeader: withoutUpgrade(b.Handshake.Header), Host: b.Handshake.Host, Subprotocols: protocols,
	})
	switch {
	case keeper.refusal != nil:
		return nil, keeper.refusal, nil
	case keeper.err != nil: // which, unlike err, does not quote the URL and its key
		return nil, nil, keeper.err
	case err != nil:
		return nil, nil, err
	}
	conn.SetReadLimit(int64(b.MaxEvent))
	return conn, resp, nil
}

// A refusalKeeper takes an answer other than 101 before the library would cut its body short, or follow a redirect.
type refusalKeeper struct {
	transport http.RoundTripper
	refusal   *http.Response
	err       error
}

const maxRefusal = 1 << 20

func (k *refusalKeeper) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := k.transport.RoundTrip(r)
	if err != nil || resp.StatusCode == http.StatusSwitchingProtocols {
		k.err = err
		return resp, err
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxRefusal)) // the status says enough
	k.refusal = &http.Response{StatusCode: resp.StatusCode, Header: resp.Header, Body: io.NopCloser(strings.NewReader(string(body)))}
	return nil, fmt.Errorf("HTTP %d", resp.StatusCode)
}

// withoutUpgrade returns the headers that are not about one connection or its handshake.
func withoutUpgrade(h http.Header) http.Header {
	h = h.Clone()
	for _, name := range []string{"Connection", "Upgrade", "Keep-Alive", "Proxy-Connection", "Proxy-Authorization", "Content-Length"} {
		delete(h, name)
	}
	maps.DeleteFunc(h, func(name string, _ []string) bool { return strings.HasPrefix(name, "Sec-Websocket-") })
	return h
}

type (
	drainKey  struct{}
	accessKey struct{}
)

// WithAccess returns a context for a request to upgrade. Its socket is closed at
// the first message for which allowed reports that the client may no longer use it.
func WithAccess(ctx context.Context, allowed func() bool) context.Context {
	return context.WithValue(ctx, accessKey{}, allowed)
}

// WithDrain returns a base context for a server. Once drain is closed, each of its
// sockets is closed as soon as it is idle, and its client connects anew.
func WithDrain(ctx context.Context, drain <-chan struct{}) context.Context {
	return context.WithValue(ctx, drainKey{}, drain)
}
