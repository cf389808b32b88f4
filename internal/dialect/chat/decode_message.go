package chat

import (
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/decoding"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// Some servers put a message in a streamed choice: in place of the delta, or to say again all that the deltas have said.

func (c *choice) hasMessageCalls() bool {
	return !c.message.Get("tool_calls").Blank() || !decoding.Hollow(c.message.Get("function_call"))
}

// takeMessageCalls leaves a choice whose message has no calls, since they would pass
// unjudged. Beside or after deltas they are a second view; otherwise they become the delta.
func (a *answer) takeMessageCalls(k *chunk, c *choice) {
	rest := c.data.With("message", c.message.Without(callKeys...))
	switch {
	case c.delta.Present() || a.calls && !a.inMessage:
		a.restatement = slices.Clone(k.data)
	case a.opened:
		a.inMessage, rest = true, rest.With("delta", pick(c.message, callKeys...))
	default:
		a.inMessage, rest = true, c.data.Without("message").With("delta", c.message)
	}
	k.replaceChoice(c, rest)
}

// restate emits the latest message's view of the calls, and any call that the deltas
// have lost. It reports whether that view is of the same calls, and so will be judged.
func (d *decoder) restate(a *answer) (judged bool) {
	if a.restatement == nil {
		return false
	}
	k := readChunk(a.restatement)
	c := readChoice(k.choices.First())
	a.restatement = nil
	entries := c.message.Get("tool_calls").List()
	if len(entries) == 0 {
		entries = append(entries, rawjson.Object("function", c.message.Get("function_call")))
	}
	headers, matched := a.headers, 0
	for i, entry := range entries[:min(len(entries), len(headers))] {
		var view core.Event
		d.entry(&view, entry)
		h := headers[i]
		if !h.isOf(view.Call, i) {
			break
		}
		matched++
		if len(view.Text) > 0 {
			d.send(core.Event{Kind: core.CallPart, Choice: c.index, Index: h.index, Text: view.Text, Call: core.Header{ID: h.id, Restates: true}})
		}
	}

	switch {
	case len(entries) <= len(headers) || slices.ContainsFunc(headers, func(h header) bool { return h.id == "" }):
	case matched < len(headers) || a.calls && len(headers) == 0:
		d.Fail(core.Ending{Fault: core.ViewsDisagree, Reason: "the message has calls that the deltas have not"})
	default:
		d.addLost(&k, &c, a, entries[matched:])
	}
	return matched == len(entries)
}

// isOf reports whether h is surely the header of the call that a message has at a position.
func (h header) isOf(call core.Header, position int) bool {
	if h.id == "" {
		return h.name == call.Name && h.index == position
	}
	return h.name == call.Name && (h.id == call.ID || call.ID == "")
}

// addLost reads entries of a message as the delta that they should have come in.
func (d *decoder) addLost(k *chunk, c *choice, a *answer, entries []rawjson.Value) {
	d.Mended.Add(core.ViewsDisagree)
	next := 0
	if a.calls {
		next = a.lastIndex + 1
	}
	for i := range entries {
		entries[i] = entries[i].With("index", next+i)
	}
	k.replaceChoice(c, rawjson.Object("index", c.index, "delta", rawjson.Object("tool_calls", rawjson.Array(entries...))))
	d.parts(k, c, a)
}
