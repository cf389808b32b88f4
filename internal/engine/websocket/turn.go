package websocket

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"

	ws "github.com/coder/websocket"

	"github.com/wholecall/wholecall/internal/engine/relay"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// A turn is one guarded response.create. It is the [http.ResponseWriter] of the request that is made of it.
type turn struct {
	*session
	create   message
	body     rawjson.Value // that request's
	asItCame bool          // the link would take create for the same
	done     chan struct{}

	header  http.Header
	status  int
	framing frame.SSE
	unsent  []byte // part of a frame, or the body of an error
	ended   bool   // the client has been told so

	// Guarded by session.mu:
	attempts        int
	unchanged       bool   // the only attempt was the client's own request
	touched         bool   // the client has sent more, which another attempt would lack
	shownID, liveID string // the response's id as the client knows it, and as the link does
}

// startTurn needs the caller to hold mu.
func (s *session) startTurn(create message) {
	whole, asItCame := s.conversation.begin(create.body)
	t := &turn{
		session: s, create: create, body: whole.Without("type").With("stream", true), asItCame: asItCame,
		done: make(chan struct{}), header: http.Header{},
	}
	s.turn = t
	s.workers.Go(t.serve)
}

var errBroken = errors.New("the response was cut short")

func (t *turn) serve() {
	ctx, cancel := context.WithCancel(t.request.Context())
	defer cancel()
	defer context.AfterFunc(t.life, cancel)()
	defer t.finish()

	r := t.request.Clone(ctx)
	r.Method, r.Header = http.MethodPost, withoutUpgrade(r.Header)
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(t.body)), int64(len(t.body))
	r.Header.Set("Content-Type", "application/json")
	for _, name := range []string{"Content-Encoding", "Accept-Encoding", "Idempotency-Key"} { // these were about the handshake
		delete(r.Header, name)
	}
	t.Turn(t, r, socket{t})
	if t.status/100 != 2 && t.status != 0 {
		_ = t.send(errorEvent(t.status, t.header, t.unsent)) // which ends the session if it fails
	}
}

// finish also takes the panic with which a handler breaks its client's connection.
func (t *turn) finish() {
	if recover() != nil || !t.ended {
		t.end(errBroken)
	}
	outcome := t.header.Get(http.TrailerPrefix + relay.OutcomeHeader)

	t.mu.Lock()
	defer t.mu.Unlock()
	if outcome != "clean" || !t.unchanged || t.link == nil {
		t.conversation.upstreamHas = false
	}
	t.turn = nil
	close(t.done)
}

// touch notes a message that the client sends in mid-turn, and returns it with the response's id as the link knows it.
// The caller holds mu.
func (t *turn) touch(m message) []byte {
	t.touched = true
	for _, key := range []string{"response_id", "previous_response_id"} {
		if t.shownID != t.liveID && m.body.Get(key).Is(t.shownID) {
			return m.body.With(key, t.liveID)
		}
	}
	return m.raw
}

func (t *turn) Header() http.Header { return t.header }

func (t *turn) WriteHeader(status int) { t.status = status }

// Write sends each server-sent event as a message.
func (t *turn) Write(data []byte) (int, error) {
	t.unsent = append(t.unsent, data...)
	if t.status/100 != 2 {
		return len(data), nil
	}
	for n := t.framing.Split(t.unsent); n > 0; n = t.framing.Split(t.unsent) {
		f, err := t.framing.Open(t.unsent[:n])
		if err == nil && f.Data.IsObject() {
			err = t.send(f.Data)
		}
		if err != nil {
			return 0, err
		}
		t.unsent = t.unsent[n:]
	}
	return len(data), nil
}

func (t *turn) send(raw []byte) error {
	event := newMessage(ws.MessageText, raw)
	t.ended = t.ended || event.ends()
	if event.kind == "response.created" {
		t.mu.Lock()
		t.shownID = event.body.Get("response", "id").Text()
		t.mu.Unlock()
	}
	return t.toClient(event)
}
