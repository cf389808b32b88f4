package websocket

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	ws "github.com/coder/websocket"

	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// A socket is the [http.RoundTripper] that makes a turn's attempts on the session's link.
type socket struct{ *turn }

// An attempt is one response on a link. It is the body of the HTTP response that is made of it.
type attempt struct {
	turn   *turn
	link   *link
	ctx    context.Context // of the request; nil until there is one
	events chan message
	closed chan struct{} // the turn takes no more events
	over   chan struct{} // the turn has ended, or gone on to another attempt

	// Guarded by session.mu:
	started bool // the upstream has begun a response
	named   bool // its events name their lane
	ended   bool // the upstream has sent the last of them

	unread []byte
	last   bool // unread has the event that ends it
}

var errAbandoned = errors.New("the response was abandoned")

// expect makes the turn's next attempt the taker of its lane's events on a link. The caller holds mu.
func (t *turn) expect(l *link) {
	t.attempt = &attempt{turn: t, link: l, events: make(chan message), closed: make(chan struct{}), over: make(chan struct{})}
	l.attempts = append(l.attempts, t.attempt)
}

// leave takes the turn's attempt off its link. The caller holds mu.
func (t *turn) leave() {
	if a := t.attempt; a != nil {
		a.abandon()
		a.link.attempts = slices.DeleteFunc(a.link.attempts, func(other *attempt) bool { return other == a })
		t.attempt = nil
		close(a.over)
	}
}

// MayRepeat reports whether another request would ask the upstream the same thing.
func (s socket) MayRepeat() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.once
}

// RoundTrip returns at the response's first event. An error event in its place is an HTTP error.
func (s socket) RoundTrip(r *http.Request) (*http.Response, error) {
	body := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	_, err := body.ReadFrom(r.Body)
	r.Body.Close()
	if err != nil {
		return nil, err
	}
	a, create, refusal, err := s.begin(r.Context(), body.Bytes())
	if a == nil {
		return refusal, err
	}
	if create != nil {
		_ = s.write(a.ctx, a.link.conn, ws.MessageText, create) // the link's reader finds out, and may have the reason
	}
	s.markSent()
	for {
		event, err := a.next()
		switch {
		case err != nil:
			a.Close()
			return nil, err
		case event.kind == "error":
			a.Close()
			return httpError(event.body), nil
		case event.ofResponse():
			a.take(event)
			return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {frame.SSEType}}, Body: a, ContentLength: -1}, nil
		}
		// It is about the connection, such as its rate limits.
		if err := s.tell(event); err != nil {
			a.Close()
			return nil, err
		}
	}
}

// begin returns an attempt and the message that starts it, if it needs one, or else a refusal or an error.
func (s socket) begin(ctx context.Context, body rawjson.Value) (_ *attempt, create []byte, refusal *http.Response, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attempts++
	switch {
	case s.attempts > 1 && s.once:
		const text = "wholecall: the response failed, and cannot be asked for again, since the client sent more while it was under way."
		return nil, nil, httpError(ownError(http.StatusBadRequest, text).body), nil
	case s.create.raw == nil: // it is under way already
		s.attempt.ctx = ctx
		return s.attempt, nil, nil, nil
	case s.attempts > 1 && s.link != nil && !s.keepsLink:
		s.drop(s.link, errAbandoned)
	}
	s.leave()
	l, refusal, err := s.connect(ctx)
	if l == nil {
		return nil, nil, refusal, err
	}
	create, s.unchanged = s.create.raw, s.attempts == 1 && bytes.Equal(body, s.body)
	if !s.unchanged || s.before != nil && s.before.link != l {
		create = body.With("stream", s.create.body.Get("stream")).With("stream_id", s.create.body.Get("stream_id")).With("type", "response.create")
	}
	s.expect(l)
	s.attempt.ctx = ctx
	return s.attempt, create, nil, nil
}

// httpError returns the response that an error event stands for.
func httpError(event rawjson.Value) *http.Response {
	status := event.Get("status").Or(event.Get("status_code")).IntOr(0)
	if status < 400 || status > 599 { // the event's code then decides whether to ask again
		return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {frame.SSEType}}, Body: bodyOf(frame.AppendSSE(nil, "", event))}
	}
	header := http.Header{"Content-Type": {"application/json"}}
	for _, wanted := range []string{"Retry-After", "Retry-After-Ms", "X-Should-Retry"} {
		for name, value := range event.Get("headers").Members() {
			if strings.EqualFold(string(name), wanted) {
				header.Set(wanted, strings.Trim(string(value), `"`))
			}
		}
	}
	return &http.Response{StatusCode: status, Header: header, Body: bodyOf(event)}
}

func bodyOf(data []byte) io.ReadCloser { return io.NopCloser(bytes.NewReader(data)) }

// follow notes an event of the response. After an error in mid-response more may come,
// so the response has not ended, and the link goes with the attempt. The caller holds mu.
func (a *attempt) follow(event message) {
	if event.kind == "response.created" {
		a.started, a.turn.liveID = true, event.body.Get("response", "id").Text()
	}
	a.named = a.named || event.lane != ""
	a.ended = event.ends() && (event.kind != "error" || !a.started && event.body.Get("status").Present())
}

// hand is called by the link's reader.
func (a *attempt) hand(event message) {
	select {
	case a.events <- event:
	case <-a.closed:
	}
}

func (a *attempt) next() (message, error) {
	select {
	case event := <-a.events:
		return event, nil
	case <-a.link.gone.Done():
		return message{}, lossOf(context.Cause(a.link.gone))
	case <-a.ctx.Done():
		return message{}, context.Cause(a.ctx)
	}
}

// lossOf words the end of a connection in mid-response, which must not pass for the end of a body.
func lossOf(cause error) error {
	if closing, ok := errors.AsType[ws.CloseError](cause); ok {
		return fmt.Errorf("the WebSocket was closed: %s", strings.TrimSpace(closing.Code.String()+" "+closing.Reason))
	}
	if errors.Is(cause, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return cause
}

// take frames an event for Read.
func (a *attempt) take(event message) {
	line := bytes.ReplaceAll(bytes.ReplaceAll(event.raw, []byte("\n"), []byte(" ")), []byte("\r"), []byte(" "))
	a.unread, a.last = fmt.Appendf(nil, "data: %s\n\n", line), event.ends()
}

func (a *attempt) Read(p []byte) (int, error) {
	if len(a.unread) == 0 {
		if a.last {
			return 0, io.EOF
		}
		event, err := a.next()
		if err != nil {
			return 0, err
		}
		a.take(event)
	}
	n := copy(p, a.unread)
	a.unread = a.unread[n:]
	return n, nil
}

func (a *attempt) Close() error {
	a.turn.mu.Lock()
	defer a.turn.mu.Unlock()
	a.abandon()
	return nil
}

// abandon stops taking events, and drops a link on which the response is still under way. The caller holds mu.
func (a *attempt) abandon() {
	select {
	case <-a.closed:
		return
	default:
		close(a.closed)
	}
	if !a.ended {
		a.turn.drop(a.link, errAbandoned)
	}
}
