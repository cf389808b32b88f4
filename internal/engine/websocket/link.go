package websocket

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	ws "github.com/coder/websocket"
)

// A link is one connection to the upstream.
type link struct {
	conn *ws.Conn

	gone context.Context // ends with the connection, and has the reason
	lose context.CancelCauseFunc

	attempts []*attempt // take its events, oldest first; guarded by session.mu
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
	conn, resp, err := s.bridge.Load().dial(ctx)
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

// drop ends a link. If no turn is open, the client loses its connection too. The caller holds mu.
func (s *session) drop(l *link, cause error) {
	l.lose(cause)
	if s.link != l {
		return
	}
	s.link = nil
	s.workers.Go(func() { _ = l.conn.CloseNow() })
	if len(s.turns) == 0 {
		s.end(cause)
	}
}

func (s *session) readLink(l *link) {
	for {
		format, raw, err := l.conn.Read(context.Background()) // closing the connection ends it
		if err != nil {
			s.loseLink(l, err)
			return
		}
		s.fromUpstream(l, newMessage(format, raw))
	}
}

// loseLink drops a link once the responses that had ended on it have reached the client.
func (s *session) loseLink(l *link, cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.ContainsFunc(l.attempts, func(a *attempt) bool { return !a.ended }) {
		s.drop(l, cause)
		return
	}
	current := s.link == l
	if current {
		s.link = nil // so that no attempt is made on it
	}
	l.lose(cause)
	for len(l.attempts) > 0 {
		s.await(l.attempts[0].over)
	}
	_ = l.conn.CloseNow()
	if current && len(s.turns) == 0 {
		s.end(cause)
	}
}

// fromUpstream gives an event to the attempt that waits for it, or else to the client.
func (s *session) fromUpstream(l *link, event message) {
	s.mu.Lock()
	a := l.taker(event)
	for a != nil && a.ended { // what follows a response must not overtake it
		s.await(a.over)
		a = l.taker(event)
	}
	if s.link != l {
		s.mu.Unlock()
		return
	}
	if a == nil && event.kind == "response.created" {
		a = s.adopt(l, event)
	}
	if a != nil {
		a.follow(event)
	}
	s.mu.Unlock()

	if a != nil {
		a.hand(event)
	} else {
		_ = s.tell(event) // which ends the session if it fails
	}
}

// taker returns the attempt that an event belongs to, or nil. Some errors, and some servers, name no lane. The caller holds mu.
func (l *link) taker(event message) *attempt {
	i := slices.IndexFunc(l.attempts, func(a *attempt) bool { return a.turn.lane == event.lane })
	if i < 0 && event.lane == "" && (event.ofResponse() || event.ends()) {
		i = slices.IndexFunc(l.attempts, func(a *attempt) bool { return !a.named })
	}
	if i < 0 || event.aboutBuffer() {
		return nil
	}
	return l.attempts[i]
}
