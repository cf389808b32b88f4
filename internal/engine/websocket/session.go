package websocket

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	ws "github.com/coder/websocket"

	"github.com/wholecall/wholecall/internal/engine/relay"
)

// A session is one client's connection. One goroutine reads the client, one reads each link, and one runs each turn.
type session struct {
	bridge  atomic.Pointer[Bridge] // as it was at the latest message
	request *http.Request
	client  *ws.Conn

	// life ends with the session. It outlasts the request's context, so that a turn which that ends can say why.
	life    context.Context
	end     context.CancelCauseFunc
	workers sync.WaitGroup

	mu        sync.Mutex // guards the fields below, and those of other types that say so
	link      *link      // nil after one was lost in a turn, until another is needed
	keepsLink bool       // it holds lanes or audio buffers, so a retry does not replace it without need
	turns     []*turn    // under way or waiting, oldest first
	lanes     map[string]*lane
}

func newSession(b *Bridge, r *http.Request, client *ws.Conn) *session {
	s := &session{request: r, client: client, lanes: map[string]*lane{}}
	s.bridge.Store(b)
	s.life, s.end = context.WithCancelCause(context.WithoutCancel(r.Context()))
	client.SetReadLimit(-1) // readWithin has one, and says so
	return s
}

var (
	errShutdown = ws.CloseError{Code: ws.StatusServiceRestart, Reason: "wholecall: this proxy is shutting down"}
	errRerouted = ws.CloseError{Code: ws.StatusServiceRestart, Reason: "wholecall: this socket's route has changed; connect again"}
	errRevoked  = ws.CloseError{Code: ws.StatusPolicyViolation, Reason: "wholecall: this proxy no longer accepts the socket's token or origin"}
)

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
	case <-s.request.Context().Done():
	}

	s.mu.Lock()
	for len(s.turns) > 0 && s.life.Err() == nil {
		s.await(s.turns[0].done)
	}
	s.end(errShutdown)
	last := s.link
	s.link = nil
	s.mu.Unlock()
	if last != nil {
		s.workers.Go(func() { closeWith(last.conn, context.Cause(s.life)) })
	}
	closeWith(s.client, context.Cause(s.life))
	s.workers.Wait()
	for _, l := range s.lanes {
		l.forget()
	}
}

// closeWith passes a close frame on, and a broken connection as a broken connection.
func closeWith(conn *ws.Conn, cause error) {
	if frame, ok := errors.AsType[ws.CloseError](cause); ok {
		_ = conn.Close(frame.Code, frame.Reason) // it fails if this side was the first to go
	}
	_ = conn.CloseNow()
}

// await lets go of mu until a channel is closed. The caller holds mu.
func (s *session) await(done <-chan struct{}) {
	s.mu.Unlock()
	defer s.mu.Lock()
	<-done
}

// refresh takes up the settings that a new socket would get. It ends the session if that would be refused, or lead elsewhere.
func (s *session) refresh() error {
	allowed, _ := s.request.Context().Value(accessKey{}).(func() bool)
	old := s.bridge.Load()
	switch current, err := old.Current(); {
	case allowed != nil && !allowed():
		s.end(errRevoked)
	case err != nil || !current.leadsLike(old):
		s.end(errRerouted)
	default:
		s.bridge.Store(current)
	}
	return context.Cause(s.life)
}

// readClient never waits for a response, so that pings and interrupts are always read.
func (s *session) readClient() {
	for s.life.Err() == nil {
		lease := s.bridge.Load().lease()
		m, err := s.read(lease)
		if err == nil && m.creates() {
			s.enqueue(m, lease)
			continue
		}
		if err == nil {
			err = s.forward(m)
		}
		lease.Release()
		if limit, ok := errors.AsType[*overLimit](err); ok {
			_ = s.tell(ownError(limit.status, limit.Error())) // the session ends in any case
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
	if err == nil {
		err = s.refresh()
	}
	if err != nil {
		return message{}, err
	}
	b := s.bridge.Load()
	defer time.AfterFunc(b.RequestTime, cancel).Stop()
	raw, err := readWithin(reader, b.MaxRequest, lease)
	return newMessage(format, raw), err
}

// forward passes on a message that asks for no response.
func (s *session) forward(m message) error {
	switch b := s.bridge.Load(); {
	case m.interrupts() || m.aboutBuffer():
	case b.Strict:
		return s.tell(ownError(http.StatusBadRequest, "wholecall: steering and messages of an unknown kind cannot be guarded in full, "+
			"and the policy rules out some calls. Setting: none; use HTTP, or remove the rules that deny, enforce or approve.").inLane(m.lane))
	case !m.steers():
		b.Unguarded("a message of an unknown kind")
	}

	s.mu.Lock()
	raw := m.raw
	if m.aboutBuffer() {
		s.keepsLink = true
	} else {
		raw = s.touch(m)
	}
	l, err := s.anyLink()
	s.mu.Unlock()
	if err == nil {
		_ = s.write(s.life, l.conn, m.format, raw) // the link's reader finds out, and has the reason
	}
	return err
}

// tell sends an event to the client, and ends the session if it cannot.
func (s *session) tell(event message) error {
	err := s.write(context.WithoutCancel(s.life), s.client, event.format, event.raw)
	if err != nil {
		s.end(err)
	}
	return err
}

// write keeps a peer that stops reading from holding the session for ever.
func (s *session) write(ctx context.Context, conn *ws.Conn, format ws.MessageType, raw []byte) error {
	ctx, cancel := context.WithTimeout(ctx, s.bridge.Load().Silence)
	defer cancel()
	return conn.Write(ctx, format, raw)
}
