package websocket

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"

	ws "github.com/coder/websocket"

	"github.com/wholecall/wholecall/internal/engine/relay"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// A turn is one response to the client. It is the [http.ResponseWriter] of the request that is made of it.
type turn struct {
	*session
	lane   string
	create message       // empty if the upstream began the response by itself
	body   rawjson.Value // that request's
	before *conversation // which body spells out, or nil

	sent, done chan struct{} // closed when the upstream has been asked, and when the turn has ended
	markSent   func()

	header  http.Header
	status  int
	framing frame.SSE
	unsent  []byte // part of a frame, or the body of an error
	ended   bool   // the client has been told so

	output  []rawjson.Value // the items that the client has been sent
	finalID string          // of the response, once it has succeeded

	// Guarded by session.mu:
	attempt         *attempt // the latest
	attempts        int
	unchanged       bool   // the only attempt was the client's own request
	once            bool   // another attempt would not ask the same thing
	partial         bool   // body lacks some of what the upstream was told
	shownID, liveID string // the response's id as the client knows it, and as the link does
}

// newTurn needs the caller to hold mu.
func (s *session) newTurn(name string) *turn {
	t := &turn{session: s, lane: name, sent: make(chan struct{}), done: make(chan struct{}), header: http.Header{}}
	t.markSent = sync.OnceFunc(func() { close(t.sent) })
	if s.lanes[name] == nil {
		s.lanes[name] = new(lane)
	}
	s.turns = append(s.turns, t)
	return t
}

// prepare makes the request's body, with the whole conversation if that is known.
func (t *turn) prepare() {
	t.body = t.create.body.Without("type", "stream_id").With("stream", true)
	previous := t.body.Get("previous_response_id")
	t.mu.Lock()
	before := t.recall(previous)
	t.mu.Unlock()
	if whole := before.whole(t.body, t.bridge.Load()); whole != nil {
		t.body, t.before = whole, before
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	lane := t.lanes[t.lane]
	partial := before != nil && t.before == nil || lane.steered || t.create.usesBuffer()
	lane.steered = false
	t.partial, t.once = t.partial || partial, t.once || partial
}

var errBroken = errors.New("the response was cut short")

func (t *turn) serve() {
	ctx, cancel := context.WithCancel(t.request.Context())
	defer cancel()
	defer context.AfterFunc(t.life, cancel)()

	r := t.request.Clone(ctx)
	r.Method, r.Header = http.MethodPost, withoutUpgrade(r.Header)
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(t.body)), int64(len(t.body))
	r.Header.Set("Content-Type", "application/json")
	for _, name := range []string{"Content-Encoding", "Accept-Encoding", "Idempotency-Key"} { // these were about the handshake
		delete(r.Header, name)
	}
	if t.create.warmsUp() {
		t.passOn(r)
	} else {
		t.bridge.Load().Turn(t, r, socket{t})
	}
	if t.status/100 != 2 && t.status != 0 {
		_ = t.send(errorEvent(t.status, t.header, t.unsent)) // which ends the session if it fails
	}
}

// passOn answers a request that can bring no call, and so needs no guard.
func (t *turn) passOn(r *http.Request) {
	resp, err := socket{t}.RoundTrip(r)
	if err != nil {
		return
	}
	defer resp.Body.Close()
	t.status = resp.StatusCode
	t.header.Set(outcomeTrailer, "clean")
	_, _ = io.Copy(t, resp.Body) // finish sees that the response has not ended
}

const outcomeTrailer = http.TrailerPrefix + relay.OutcomeHeader

// finish also takes the panic with which a handler breaks its client's connection.
func (t *turn) finish() {
	if recover() != nil || !t.ended {
		t.end(errBroken)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.remember()
	t.leave()
	t.turns = slices.DeleteFunc(t.turns, func(other *turn) bool { return other == t })
	t.markSent()
	close(t.done)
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
	t.see(event)
	if event.kind == "response.created" {
		t.mu.Lock()
		t.shownID = event.body.Get("response", "id").Text()
		t.mu.Unlock()
	}
	return t.tell(event.inLane(t.lane))
}
