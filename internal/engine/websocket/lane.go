package websocket

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/wholecall/wholecall/internal/engine/relay"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A lane is what the session knows of one stream_id between its turns. Its fields are guarded by session.mu.
type lane struct {
	conversation *conversation // nil if the latest response is stored
	steered      bool          // the upstream may add input of its own to the next response
}

func (l *lane) forget() {
	if c := l.conversation; c != nil && c.items != nil {
		c.items.Release()
	}
	l.conversation = nil
}

// maxQueue bounds both the lanes and the open turns of a session. OpenAI allows 32 lanes.
const maxQueue = 256

// enqueue makes a turn of a response.create, which lease covers until the turn starts. A turn that
// need not wait reaches the upstream before enqueue returns, so that no later message overtakes it.
func (s *session) enqueue(create message, lease *relay.Lease) {
	s.mu.Lock()
	if len(s.turns) >= maxQueue || len(s.lanes) >= maxQueue && s.lanes[create.lane] == nil {
		s.mu.Unlock()
		lease.Release()
		text := fmt.Sprintf("wholecall: a socket may have %d lanes and %d open responses. Setting: none; open another socket.", maxQueue, maxQueue)
		_ = s.tell(ownError(http.StatusTooManyRequests, text).inLane(create.lane)) // which ends the session if it fails
		return
	}
	s.keepsLink = s.keepsLink || create.lane != ""
	t := s.newTurn(create.lane)
	t.create = create
	waits := t.awaited() != nil
	s.mu.Unlock()

	s.workers.Go(func() {
		defer t.finish()
		t.wait()
		lease.Release()
		if s.refresh() == nil {
			t.prepare()
			t.serve()
		}
	})
	if !waits {
		select {
		case <-t.sent:
		case <-time.After(time.Second): // it may have gone to a fallback
		}
	}
}

// awaited returns an earlier turn of the same lane, or one that this goes on from, or else nil. The caller holds mu.
func (t *turn) awaited() *turn {
	previous := t.create.body.Get("previous_response_id")
	for _, earlier := range t.turns[:slices.Index(t.turns, t)] {
		if earlier.lane == t.lane || earlier.shownID != "" && previous.Is(earlier.shownID) {
			return earlier
		}
	}
	return nil
}

func (t *turn) wait() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for earlier := t.awaited(); earlier != nil; earlier = t.awaited() {
		t.await(earlier.done)
	}
}

// adopt makes a turn of a response that nobody asked for, as steering starts one, and returns its attempt. The caller holds mu.
func (s *session) adopt(l *link, created message) *attempt {
	t, response := s.newTurn(created.lane), created.body.Get("response")
	// As after any earlier response, the model may know more tools than are listed.
	previous := cmp.Or(response.Get("previous_response_id").Text(), "unknown")
	t.body = rawjson.Object("model", response.Get("model"), "tools", response.Get("tools"), "store", response.Get("store"),
		"previous_response_id", previous, "stream", true)
	t.once, t.partial, s.lanes[t.lane].steered = true, true, false
	t.expect(l)
	s.workers.Go(func() {
		defer t.finish()
		t.serve()
	})
	return t.attempt
}

// touch notes a message that acts on a response, and returns it with that response's id as the link knows it.
// Another attempt would lack the message, so none is made. The caller holds mu.
func (s *session) touch(m message) []byte {
	raw, name := m.raw, m.lane
	for _, t := range s.turns {
		for _, key := range []string{"response_id", "previous_response_id"} {
			if t.shownID == "" || !m.body.Get(key).Is(t.shownID) {
				continue
			}
			name = t.lane
			if t.liveID != t.shownID {
				raw = m.body.With(key, t.liveID)
			}
		}
	}
	if i := slices.IndexFunc(s.turns, func(t *turn) bool { return t.lane == name }); i >= 0 {
		s.turns[i].once = true
		s.turns[i].partial = s.turns[i].partial || !m.interrupts()
	}
	if l := s.lanes[name]; l != nil && m.steers() {
		l.steered = true
	}
	return raw
}
