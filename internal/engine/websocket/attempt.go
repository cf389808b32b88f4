package websocket

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	ws "github.com/coder/websocket"

	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// A socket is the [http.RoundTripper] that makes a turn's attempts on the session's link.
type socket struct{ *turn }

// An attempt is one response on a link. It is the body of the HTTP response that is made of it.
type attempt struct {
	*turn
	ctx    context.Context
	stop   context.CancelFunc
	link   *link
	events chan message

	started bool // the upstream has begun a response; guarded by session.mu

	unread []byte
	last   bool // unread has the event that ends it
}

var errAbandoned = errors.New("the response was abandoned")

// RoundTrip returns at the response's first event. An error event in its place is an HTTP error.
func (s socket) RoundTrip(r *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(r.Body)
	r.Body.Close()
	if err != nil {
		return nil, err
	}
	a, create, refusal, err := s.begin(r.Context(), body)
	if a == nil {
		return refusal, err
	}
	_ = s.write(a.ctx, a.link.conn, ws.MessageText, create) // the link's reader finds out, and may have the reason
	for {
		event, err := a.next()
		switch {
		case err != nil:
			a.Close()
			return nil, err
		case event.kind == "error":
			a.Close()
			return httpError(event.body), nil
		case event.body == nil, strings.HasPrefix(event.kind, "response."):
			a.take(event)
			return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {frame.SSEType}}, Body: a, ContentLength: -1}, nil
		}
		// It is about the connection, such as its rate limits.
		if err := s.tell(event.format, event.raw); err != nil {
			a.Close()
			return nil, err
		}
	}
}

// begin returns an attempt and the message that starts it, or else a refusal or an error.
func (s socket) begin(ctx context.Context, body rawjson.Value) (_ *attempt, create []byte, refusal *http.Response, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attempts++
	if s.attempts > 1 && s.touched {
		return nil, nil, httpError(errorEvent(http.StatusBadRequest, nil,
			[]byte("wholecall: the response failed, and cannot be asked for again, since the client sent more while it was under way."))), nil
	}
	if s.attempts > 1 && s.link != nil {
		s.drop(s.link, errAbandoned)
	}
	create, s.unchanged = s.create.raw, s.attempts == 1 && bytes.Equal(body, s.body)
	if !s.unchanged || !s.asItCame || s.link == nil {
		create = body.With("stream", s.create.body.Get("stream")).With("type", "response.create")
	}
	l, refusal, err := s.connect(ctx)
	if l == nil {
		return nil, nil, refusal, err
	}
	l.attempt = &attempt{turn: s.turn, link: l, events: make(chan message)}
	l.attempt.ctx, l.attempt.stop = context.WithCancel(ctx)
	return l.attempt, create, nil, nil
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

// follow frees the link at the response's end. After an error in mid-response more may
// come, so the link stays the attempt's, and goes with it. The caller holds mu.
func (a *attempt) follow(event message) {
	if event.kind == "response.created" {
		a.started, a.liveID = true, event.body.Get("response", "id").Text()
	}
	if event.ends() && (event.kind != "error" || !a.started && event.body.Get("status").Present()) {
		a.link.attempt = nil
	}
}

// hand is called by the link's reader. After the last event it waits for the turn, so that what follows cannot overtake it.
func (a *attempt) hand(event message) {
	select {
	case a.events <- event:
	case <-a.ctx.Done():
	}
	if event.ends() {
		select {
		case <-a.done:
		case <-a.link.gone.Done():
		}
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

// take frames an event for Read. What is not JSON is left for the turn to judge.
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

// Close drops a link on which the response is still under way.
func (a *attempt) Close() error {
	a.stop()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.link.attempt == a {
		a.drop(a.link, errAbandoned)
	}
	return nil
}
