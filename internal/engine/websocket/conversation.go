package websocket

import (
	"slices"

	"github.com/wholecall/wholecall/internal/engine/relay"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A conversation is what the client's latest response stands for, as the client saw it. Only
// responses that are not stored need one. Without it, a retry is refused with
// previous_response_not_found, and the client sends everything again.
type conversation struct {
	lease *relay.Lease
	limit int // in bytes

	latest *history // nil if it is not known
	next   *history // of the response under way, without its output; nil if it cannot be known
	output []rawjson.Value

	// upstreamHas is set while the upstream's connection holds just what latest does.
	upstreamHas bool
}

// A history is a response's id, and the items that led to it and came of it.
type history struct {
	id    string
	after rawjson.Value // the id of a response before them all, if the client named one that we do not know
	items []rawjson.Value
}

// begin notes a response.create, and returns it in a form that needs no earlier response.
// asItCame reports whether the upstream's connection would take the client's own form for the same.
func (c *conversation) begin(create rawjson.Value) (whole rawjson.Value, asItCame bool) {
	input, previous := create.Get("input"), create.Get("previous_response_id")
	if input.IsString() {
		input = rawjson.Array(rawjson.Object("type", "message", "role", "user", "content", input))
	}
	c.next, c.output = &history{after: previous, items: input.List()}, nil
	whole, asItCame = create, true
	if c.latest != nil && previous.Is(c.latest.id) {
		c.next = &history{after: c.latest.after, items: slices.Concat(c.latest.items, input.List())}
		whole = create.With("previous_response_id", c.next.after).With("input", rawjson.Array(c.next.items...))
		asItCame = c.upstreamHas
	}
	if !create.Get("store").False() {
		c.next = nil
	}
	return whole, asItCame
}

// see follows an event that the client is sent.
func (c *conversation) see(event message) {
	switch {
	case event.kind == "response.output_item.done" && c.next != nil:
		c.output = append(c.output, slices.Clone(event.body.Get("item")))
	case event.succeeds() && c.next != nil:
		c.finish(event.body.Get("response"))
	case event.succeeds():
		c.forget()
	case event.ends(): // the upstream drops the latest response at an error
		c.next, c.output, c.upstreamHas = nil, nil, false
	}
}

func (c *conversation) finish(response rawjson.Value) {
	// Some servers leave the final output empty, and some give no event for an item.
	if stated := response.Get("output"); len(stated.List()) > len(c.output) {
		c.output = slices.Clone(stated).List()
	}
	h := c.next
	h.id, h.items = response.Get("id").Text(), append(h.items, asInput(c.output)...)
	c.forget()

	// One copy, so that no item keeps the whole of a message alive.
	packed := rawjson.Array(h.items...)
	if h.id != "" && len(packed) <= c.limit && c.lease.Cover(len(packed)) {
		h.after, h.items = slices.Clone(h.after), packed.List()
		c.latest, c.upstreamHas = h, true
	}
}

// forget is for when the upstream has been told something that cannot be followed.
func (c *conversation) forget() {
	c.latest, c.next, c.output, c.upstreamHas = nil, nil, nil, false
	c.lease.Release()
}

// asInput returns output as a provider that has not stored it takes it back. Reasoning without
// its encrypted content is refused, and so is an item whose id ties it to reasoning that is missing.
func asInput(output []rawjson.Value) []rawjson.Value {
	kept := slices.DeleteFunc(slices.Clone(output), func(item rawjson.Value) bool {
		return item.Get("type").Is("reasoning") && item.Get("encrypted_content").Blank() && item.Get("content").Blank()
	})
	if len(kept) < len(output) {
		for i, item := range kept {
			kept[i] = item.Without("id")
		}
	}
	return kept
}
