package websocket

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	ws "github.com/coder/websocket"

	"github.com/wholecall/wholecall/internal/engine/relay"
)

// A session is one client's connection. One goroutine reads the client, one reads each link, and one runs the turn.
type session struct {
	*Bridge
	request *http.Request
	client  *ws.Conn

	// life ends with the session. It outlasts the request's context, so that a turn which that ends can say why.
	life    context.Context
	end     context.CancelCauseFunc
	workers sync.WaitGroup

	mu           sync.Mutex // guards the fields below, and those of link and turn that say so
	link         *link      // nil after one was lost in a turn, until another is needed
	turn         *turn      // under way
	open         int        // responses outside lanes that are under way and not guarded
	lanes        bool       // the client has used one, so its connection must never be replaced
	conversation conversation
}

func newSession(b *Bridge, r *http.Request, client *ws.Conn) *session {
	s := &session{Bridge: b, request: r, client: client, conversation: conversation{lease: b.Lease(), limit: b.MaxRequest}}
	s.life, s.end = context.WithCancelCause(context.WithoutCancel(r.Context()))
	client.SetReadLimit(-1) // readWithin has one, and says so
	return s
}

var errShutdown = ws.CloseError{Code: ws.StatusServiceRestart, Reason: "wholecall: this proxy is shutting down"}

// run returns once both sides are closed, each with the reason that the other gave.
func (s *session) run(upstream *ws.Conn) {
	s.mu.Lock()
	s.attach(upstream)
	s.mu.Unlock()
	s.workers.Go(s.readClient)

	drain, _ := s.request.Context().Value(drainKey{}).(<-chan struct{})
	select {
	case <-s.life.Done():
	case <-drain:
		s.awaitIdle()
	case <-s.request.Context().Done():
		s.awaitTurn()
	}
	s.end(errShutdown)

	s.mu.Lock()
	last := s.link
	s.link = nil
	s.mu.Unlock()
	if last != nil {
		s.workers.Go(func() { closeWith(last.conn, context.Cause(s.life)) })
	}
	closeWith(s.client, context.Cause(s.life))
	s.workers.Wait()
	s.conversation.forget()
}

// closeWith passes a close frame on, and a broken connection as a broken connection.
func closeWith(conn *ws.Conn, cause error) {
	if frame, ok := errors.AsType[ws.CloseError](cause); ok {
		_ = conn.Close(frame.Code, frame.Reason) // it fails if this side was the first to go
	}
	_ = conn.CloseNow()
}

// awaitTurn returns when no guarded turn is under way.
func (s *session) awaitTurn() {
	s.mu.Lock()
	t := s.turn
	s.mu.Unlock()
	if t != nil {
		<-t.done
	}
}

// awaitIdle also waits for what is not guarded, as long as the server does. Lanes are never known to be idle.
func (s *session) awaitIdle() {
	for s.life.Err() == nil && s.request.Context().Err() == nil {
		s.awaitTurn()
		s.mu.Lock()
		idle := s.turn == nil && s.open == 0 && !s.lanes
		s.mu.Unlock()
		if idle {
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
	s.awaitTurn()
}

func (s *session) readClient() {
	for s.life.Err() == nil {
		lease := s.Lease()
		m, err := s.read(lease)
		if err == nil {
			err = s.fromClient(m)
		}
		lease.Release()
		if limit, ok := errors.AsType[*overLimit](err); ok {
			s.refuse(limit.status, limit.Error())
			err = ws.CloseError{Code: ws.StatusMessageTooBig, Reason: "wholecall: over " + limit.setting}
		}
		if err != nil {
			s.end(err)
		}
	}
}

func (s *session) read(lease *relay.Lease) (message, error) {
	// Ending the context of a read breaks the connection, and run wants to close it in good order.
	ctx, cancel := context.WithCancel(context.WithoutCancel(s.life))
	defer cancel()
	format, reader, err := s.client.Reader(ctx)
	if err != nil {
		return message{}, err
	}
	defer time.AfterFunc(s.RequestTime, cancel).Stop()
	raw, err := readWithin(reader, s.MaxRequest, lease)
	return newMessage(format, raw), err
}

// fromClient starts a turn, or passes a message on.
func (s *session) fromClient(m message) error {
	if m.creates() && !m.inLane {
		s.awaitTurn() // the upstream too answers one at a time
	}
	s.mu.Lock()
	why := s.whyUnguarded(m)
	switch {
	case why != "" && s.Strict:
		s.mu.Unlock()
		s.refuse(http.StatusBadRequest, "wholecall: "+why+" cannot be guarded, and the policy rules out some calls. "+
			"Setting: none; use HTTP, or remove the rules that deny, enforce or approve.")
		return nil
	case why == "" && m.creates() && !m.warmsUp():
		s.startTurn(m)
		s.mu.Unlock()
		return nil
	}
	raw := s.note(m)
	l, err := s.anyLink()
	s.mu.Unlock()
	if why != "" {
		s.Unguarded(why)
	}
	if err == nil {
		_ = s.write(s.life, l.conn, m.format, raw) // the link's reader finds out, and has the reason
	}
	return err
}

// whyUnguarded names a message that may bring calls and cannot be made a turn. The caller holds mu.
func (s *session) whyUnguarded(m message) string {
	switch {
	case m.warmsUp(), m.interrupts():
		return ""
	case m.kind == "response.steer":
		return "steering"
	case !m.creates():
		return "a message of an unknown kind"
	case m.inLane, s.lanes:
		return "a response on a connection with lanes"
	case s.open > 0:
		return "a response that was queued behind another"
	}
	return ""
}

// note records what a message that is passed on does to the connection, and returns what to send. The caller holds mu.
func (s *session) note(m message) []byte {
	s.lanes = s.lanes || m.inLane && m.creates()
	if m.creates() && !m.inLane {
		s.open++
	}
	switch {
	case m.warmsUp() && s.open == 1 && !s.lanes:
		if whole, asItCame := s.conversation.begin(m.body); !asItCame {
			return whole
		}
	case !m.interrupts():
		s.conversation.forget()
	}
	if s.turn != nil {
		return s.turn.touch(m)
	}
	return m.raw
}

// toClient sends an event, which the conversation has seen by the time the client can answer it.
func (s *session) toClient(event message) error {
	if !event.inLane {
		s.mu.Lock()
		s.conversation.see(event)
		s.mu.Unlock()
	}
	return s.tell(event.format, event.raw)
}

func (s *session) tell(format ws.MessageType, raw []byte) error {
	err := s.write(context.WithoutCancel(s.life), s.client, format, raw)
	if err != nil {
		s.end(err)
	}
	return err
}

func (s *session) refuse(status int, text string) {
	_ = s.tell(ws.MessageText, errorEvent(status, nil, []byte(text))) // which ends the session if it fails
}

// write keeps a peer that stops reading from holding the session for ever.
func (s *session) write(ctx context.Context, conn *ws.Conn, format ws.MessageType, raw []byte) error {
	ctx, cancel := context.WithTimeout(ctx, s.Silence)
	defer cancel()
	return conn.Write(ctx, format, raw)
}
