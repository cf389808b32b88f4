package websocket

import (
	"context"
	"fmt"
	"net/http"

	ws "github.com/coder/websocket"
)

// A link is one connection to the upstream.
type link struct {
	conn *ws.Conn

	gone context.Context // ends with the connection, and has the reason
	lose context.CancelCauseFunc

	attempt *attempt // takes its events; guarded by session.mu
}

// attach makes a connection the session's link. The caller holds mu.
func (s *session) attach(conn *ws.Conn) *link {
	l := &link{conn: conn}
	l.gone, l.lose = context.WithCancelCause(context.Background())
	s.link = l
	s.workers.Go(func() { s.readLink(l) })
	return l
}

// connect returns the link, which is dialled if there is none, or else the upstream's refusal. The caller holds mu.
func (s *session) connect(ctx context.Context) (*link, *http.Response, error) {
	if err := context.Cause(s.life); err != nil {
		return nil, nil, err
	}
	if s.link != nil {
		return s.link, nil, nil
	}
	conn, resp, err := s.dial(ctx)
	if conn == nil {
		return nil, resp, err
	}
	return s.attach(conn), nil, nil
}

// anyLink is connect for a message that has no turn to take a refusal. The client is left to connect anew.
func (s *session) anyLink() (*link, error) {
	l, refusal, err := s.connect(s.life)
	if refusal != nil {
		refusal.Body.Close()
		err = ws.CloseError{Code: ws.StatusBadGateway, Reason: fmt.Sprint("wholecall: the upstream refused a new connection with HTTP ", refusal.StatusCode)}
	}
	return l, err
}

// drop ends a link. Outside a turn, and whenever more than a turn was on it, the client loses its connection too.
// The caller holds mu.
func (s *session) drop(l *link, cause error) {
	l.lose(cause)
	if s.link != l {
		return
	}
	s.link, s.conversation.upstreamHas = nil, false
	s.workers.Go(func() { _ = l.conn.CloseNow() })
	if s.turn == nil || s.lanes {
		s.end(cause)
	}
}

func (s *session) readLink(l *link) {
	for {
		format, raw, err := l.conn.Read(context.Background()) // closing the connection ends it
		if err != nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.drop(l, err)
			return
		}
		s.fromUpstream(l, newMessage(format, raw))
	}
}

// fromUpstream gives an event to the attempt that waits for it, or else to the client.
func (s *session) fromUpstream(l *link, event message) {
	s.mu.Lock()
	a, current := l.attempt, s.link == l
	switch {
	case event.inLane:
		a = nil
	case a != nil:
		a.follow(event)
	case event.kind == "response.created": // steering starts one that nobody asked for
		s.open = max(s.open, 1)
	case event.ends():
		s.open = max(s.open-1, 0)
	}
	s.mu.Unlock()

	switch {
	case !current:
	case a != nil:
		a.hand(event)
	default:
		_ = s.toClient(event) // which ends the session if it fails
	}
}
