package websocket

import (
	"slices"

	"github.com/wholecall/wholecall/internal/engine/relay"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A conversation is what a lane's latest response stands for, if that is not stored. The upstream keeps such a response
// only until the next one begins. Without its items, a turn that goes on from it is sent as it came, and only once.
type conversation struct {
	id    string        // of the response
	after rawjson.Value // the id of a stored response before them all, if the client named one
	items *relay.Spare  // a JSON array of all that the client sent and saw; nil if that is not known
	link  *link         // which holds just the same under that id, or nil; guarded by session.mu
}

// maxConversation is more text than any model takes. Each turn copies its conversation, so a longer one is not worth keeping.
const maxConversation = 16 << 20

// recall returns the conversation that a request goes on from, or nil. The caller holds mu.
func (s *session) recall(previous rawjson.Value) *conversation {
	for _, l := range s.lanes {
		if c := l.conversation; c != nil && previous.Is(c.id) {
			return c
		}
	}
	return nil
}

// whole returns a request that goes on from c in a form that needs no connection, or nil if it cannot.
func (c *conversation) whole(request rawjson.Value, b *Bridge) rawjson.Value {
	if c == nil || c.items == nil {
		return nil
	}
	items := rawjson.Value(c.items.Data())
	size := len(items) + len(request)
	room := b.lease()
	defer room.Release()
	const copies = 3 // ours, the turn's and an attempt's
	if items == nil || size > b.MaxRequest || !room.Cover(copies*size) {
		return nil
	}
	return request.With("previous_response_id", c.after).With("input", items.Append(inputOf(request).List()...))
}

// inputOf returns a request's input as an array of items.
func inputOf(request rawjson.Value) rawjson.Value {
	switch input := request.Get("input"); {
	case input.IsString():
		return rawjson.Array(rawjson.Object("type", "message", "role", "user", "content", input))
	case input.IsArray():
		return input
	}
	return rawjson.Array()
}

// see follows an event that the client is sent.
func (t *turn) see(event message) {
	switch {
	case event.kind == "response.output_item.done":
		t.output = append(t.output, slices.Clone(event.body.Get("item")))
	case event.succeeds():
		response := event.body.Get("response")
		t.finalID = response.Get("id").Text()
		// Some servers give no event for an item.
		if stated := response.Get("output"); len(stated.List()) > len(t.output) {
			t.output = slices.Clone(stated).List()
		}
	}
}

// remember gives the lane the conversation that a turn has ended with. The caller holds mu.
func (t *turn) remember() {
	lane, b := t.lanes[t.lane], t.bridge.Load()
	if t.finalID == "" {
		if lane.conversation != nil {
			lane.conversation.link = nil // the upstream drops the latest response at an error
		}
		return
	}
	lane.forget()
	if !t.body.Get("store").False() {
		return
	}
	c := &conversation{id: t.finalID, after: slices.Clone(t.body.Get("previous_response_id"))}
	lane.conversation = c
	if t.unchanged && t.attempt != nil && t.header.Get(outcomeTrailer) == "clean" {
		c.link = t.attempt.link
	}
	if items := inputOf(t.body).Append(asInput(t.output)...); !t.partial && len(items) <= min(b.MaxRequest, maxConversation) {
		c.items = b.Memory.Keep(slices.Clone(items), b.MaxMemory) // a copy does not keep the rest of the request alive
	}
}

// asInput returns output as a provider that has not stored it takes it back. Reasoning without
// its encrypted content is refused, and so is an item whose id ties it to reasoning that is missing.
func asInput(output []rawjson.Value) (items []rawjson.Value) {
	lostReasoning := false
	for _, item := range output {
		if item.Get("type").Is("reasoning") {
			lostReasoning = item.Get("encrypted_content").Blank() && item.Get("content").Blank()
			if lostReasoning {
				continue
			}
		}
		if lostReasoning {
			item = item.Without("id")
		}
		items = append(items, item)
	}
	return items
}
