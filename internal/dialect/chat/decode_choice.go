package chat

import (
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// choice reads the only choice of a chunk.
func (d *decoder) choice(raw []byte, k *chunk, c *choice, emit func(*core.Event)) {
	a := d.answerTo(c)
	if a == nil {
		return
	}
	if !c.message.Get("tool_calls").Blank() || !c.message.Get("function_call").Blank() {
		*c, raw = readChoice(a.withoutMessageCalls(c)), nil
		k.data = k.data.With("choices", rawjson.Array(c.data))
	}
	a.note(c)

	finishes := c.finishes()
	if c.hasCalls() || finishes && (c.says() || !a.opened || a.calls && (c.scored || c.unknown)) {
		raw = nil // it goes out in parts
	}
	switch {
	case c.hasCalls():
		d.withCalls(k, c, a, emit)
	case !finishes:
		d.live(raw, k, c, a, emit)
	case raw == nil && (c.says() || c.unknown || !a.opened):
		d.live(nil, k, c, a, emit)
	}
	if finishes {
		d.finish(raw, k, c, a)
	} else if k.usage.IsObject() {
		d.holdUsage(raw, k, c, a)
	}
	a.opened = true
}

// note records a refusal, and a role that may mean the stream has started over.
func (a *answer) note(c *choice) {
	a.refused = a.refused || c.refusal
	switch {
	case c.role == nil:
		a.roleless = a.opened
	case a.roleless && a.calls && !c.says() && !c.hasCalls():
		a.reopened = true
	}
}

// holdUsage keeps the usage of a chunk that has no finish and does not go out live.
func (d *decoder) holdUsage(raw []byte, k *chunk, c *choice, a *answer) {
	switch {
	case a.reason != "" && !c.says() && !c.hasCalls() && (!a.calls || !c.scored && !c.unknown):
		d.keepUsage(raw, k.data)
	case c.hasCalls() || a.calls && !c.says():
		d.keepUsage(nil, k.data.With("choices", rawjson.Array()))
	}
}

// answerTo returns the state of c's choice, or nil if the response has failed.
func (d *decoder) answerTo(c *choice) *answer {
	switch {
	case !c.failure.Blank():
		d.fail(apierr.Read(c.failure))
	case c.index < 0 || c.index >= maxChoices || !c.data.IsObject():
		d.fail(core.Ending{Fault: core.UnreadableEvent, Reason: "a choice is out of range"})
	}
	if d.failure != nil {
		return nil
	}
	for len(d.answers) <= c.index {
		d.answers = append(d.answers, answer{})
	}
	return &d.answers[c.index]
}

// withoutMessageCalls returns a streamed choice whose message has no calls, since they would pass
// unjudged. Beside or after deltas they are a second copy; otherwise they become the delta.
func (a *answer) withoutMessageCalls(c *choice) rawjson.Value {
	rest := c.data.With("message", c.message.Without(callKeys...))
	if c.delta.Present() || a.calls && !a.inMessage {
		return rest
	}
	if a.inMessage = true; a.opened {
		return rest.With("delta", pick(c.message, callKeys...))
	}
	return c.data.Without("message").With("delta", c.message)
}

// withCalls emits a delta that has calls. Unknown fields may spell those out, and so wait behind them.
func (d *decoder) withCalls(k *chunk, c *choice, a *answer, emit func(*core.Event)) {
	if c.says() || !a.opened {
		known := *c
		known.delta = pick(c.delta, liveKeys...)
		d.live(nil, k, &known, a, emit)
	}
	if d.parts(k, c, a, emit); c.unknown {
		rest := c.delta.Without(callKeys...).Without(liveKeys...)
		d.send(emit, core.Event{Kind: core.Other, Label: labelBeside, Choice: c.index, Signed: c.signed, Data: k.narrow(c, rest)})
	}
}

// live emits the part of a delta that is no call. Without raw, it makes a chunk of that part alone.
func (d *decoder) live(raw []byte, k *chunk, c *choice, a *answer, emit func(*core.Event)) {
	e := core.Event{Choice: c.index, Signed: c.signed, Annotated: c.scored || c.output || c.unknown, Raw: raw, Data: k.data}
	both := c.content != nil && c.reasoning != nil
	delta := c.delta
	if raw == nil || both && !c.listed {
		delta = c.delta.Without(callKeys...).Or(rawjson.Object())
		e.Raw, e.Data = nil, k.narrow(c, delta)
	}
	if c.role != nil {
		e.Label = labelRole
	}
	if both && c.listed { // the list goes out whole, with its text
		d.send(emit, core.Event{Kind: core.Reasoning, Choice: c.index, Signed: c.signed, Raw: []byte{}, Text: d.unescape(c.reasoning)})
	} else if both {
		first := e
		first.Kind, first.Text, first.Data = core.Reasoning, d.unescape(c.reasoning), k.narrow(c, delta.Without("content"))
		d.send(emit, first)
		e.Label, e.Data = "", k.narrow(c, rawjson.Object("content", c.content))
	}
	switch {
	case c.content != nil:
		e.Kind, e.Text = core.Text, d.unescape(c.content)
	case c.reasoning != nil:
		e.Kind, e.Text = core.Reasoning, d.unescape(c.reasoning)
	case c.output:
		e.Kind = core.Content
	case !a.opened:
		e.Kind = core.Opening
	case a.calls && c.unknown:
		e.Kind, e.Label, e.Raw, e.Data = core.Other, labelBeside, nil, k.narrow(c, delta.Without("role"))
	case a.calls && c.scored:
		return // tokens of a call that the server has yet to parse
	case (a.reason != "" || a.calls) && k.usage.IsObject():
		return // it is kept as the usage chunk
	case c.unknown || !c.data.Without("index", "delta", "finish_reason", "logprobs").Blank():
		e.Kind = core.Other
	default:
		e.Kind = core.Idle
	}
	d.send(emit, e)
}
