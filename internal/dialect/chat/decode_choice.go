package chat

import (
	"cmp"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/dialect/decoding"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// choice reads the only choice of a chunk.
func (d *decoder) choice(raw []byte, k *chunk, c *choice) {
	a := d.answerTo(k, c)
	if a == nil {
		return
	}
	var restating []byte // the frame, if its message has calls
	if c.hasMessageCalls() {
		a.takeMessageCalls(k, c)
		raw, restating = nil, raw
	}
	d.note(c, a)

	finishes := c.finishes()
	if c.hasCalls() || finishes && (c.says() || !a.opened || a.calls && (c.scored || c.unknown)) {
		raw, restating = nil, nil // it goes out in parts
	}
	switch {
	case c.hasCalls():
		d.withCalls(k, c, a)
	case !finishes:
		d.live(raw, k, c, a)
	case raw == nil && (c.says() || c.unknown || !a.opened):
		d.live(nil, k, c, a)
	}
	if c.scored && (c.hasCalls() || a.calls && !c.says() && !c.unknown) {
		d.tokens(k, c)
	}
	if finishes {
		d.finish(raw, restating, k, c, a)
	} else if k.usage.IsObject() {
		d.holdUsage(raw, k, c, a)
	}
	a.opened = true
}

// note records what the ending will need to know of a choice.
func (d *decoder) note(c *choice, a *answer) {
	a.noteRole(c)
	a.refused, a.spoke = a.refused || c.refusal, a.spoke || c.says() || c.hasCalls()
	d.reasoningKey = cmp.Or(d.reasoningKey, c.reasoningKey)
	for _, tool := range c.executed.Elements() {
		d.served, d.acted = true, d.acted || !onlyReads(tool.Get("type").Text())
	}
}

// holdUsage keeps the usage of a chunk that has no finish and does not go out live.
func (d *decoder) holdUsage(raw []byte, k *chunk, c *choice, a *answer) {
	switch {
	case a.reason != "" && !c.says() && !c.hasCalls() && (!a.calls || !c.scored && !c.unknown):
		d.keepUsage(raw, k.data)
	case c.hasCalls() || a.calls && !c.says():
		d.salvageUsage(k)
	}
}

// answerTo returns the state of c's choice, or nil if the response has failed.
func (d *decoder) answerTo(k *chunk, c *choice) *answer {
	switch {
	case !decoding.Hollow(c.failure):
		d.Fail(apierr.Read(k.data.Without("choices").With("error", c.failure)))
	case c.index < 0 || c.index >= maxChoices || !c.data.IsObject():
		d.Unreadable("a choice is out of range")
	}
	if d.Failure != nil {
		return nil
	}
	for len(d.answers) <= c.index {
		d.answers = append(d.answers, answer{})
	}
	return &d.answers[c.index]
}

// withCalls emits a delta that has calls. Unknown fields may spell those out, and so wait behind them.
func (d *decoder) withCalls(k *chunk, c *choice, a *answer) {
	if c.says() || !a.opened {
		known := *c
		known.delta = pick(c.delta, liveKeys...)
		d.live(nil, k, &known, a)
	}
	begun := len(a.headers)
	d.parts(k, c, a)
	news := a.noteFields(k, c)
	if c.unknown || news && len(a.headers) == begun && !c.finishes() { // a call's first chunk and a finish keep their own
		rest := c.delta.Without(callKeys...).Without(liveKeys...)
		d.send(core.Event{Kind: core.Other, Label: labelBeside, Choice: c.index, Binding: c.binding, Data: k.narrow(c, rest)})
	}
}

// tokens emits the log probabilities and the like that come with a call. They spell it out, and so wait behind it.
func (d *decoder) tokens(k *chunk, c *choice) {
	only := merge(rawjson.Object("index", c.index, "delta", rawjson.Object(), "finish_reason", nil), pick(c.data, tokenKeys...))
	data := pick(k.data, "id", "object", "created", "model").With("choices", rawjson.Array(only))
	d.send(core.Event{Kind: core.Other, Label: labelBeside, Choice: c.index, Data: data})
}

// maxFields bounds what noteFields remembers, since some fields differ in every chunk.
const maxFields = 64

// noteFields reports whether a chunk of calls has a field, outside its delta, that none before it had.
// The chunk itself does not go out, since fragments are joined.
func (a *answer) noteFields(k *chunk, c *choice) (news bool) {
	if a.fields == nil {
		a.fields = map[string]bool{}
	}
	for _, object := range []rawjson.Value{k.data, c.data} {
		for key, v := range object.Members() {
			switch string(key) {
			case "id", "object", "created", "model", "choices", "usage", "obfuscation", "p",
				"index", "delta", "finish_reason", "logprobs", "token_ids", "text":
				continue
			}
			if v.Blank() || len(a.fields) == maxFields {
				continue
			}
			field := string(key) + ":" + string(v)
			news, a.fields[field] = news || !a.fields[field], true
		}
	}
	return news
}

// live emits the part of a delta that is no call. Without raw, it makes a chunk of that part alone.
func (d *decoder) live(raw []byte, k *chunk, c *choice, a *answer) {
	e := core.Event{Choice: c.index, Binding: c.binding, Annotated: c.scored || c.output || c.unknown, Raw: raw, Data: k.data}
	if c.signed {
		e.Finished = c.delta
	}
	both := c.hasTextAndReasoning()
	delta := c.delta
	if raw == nil || both && !c.listed {
		delta = c.delta.Without(callKeys...).Or(rawjson.Object())
		e.Raw, e.Data = nil, k.narrow(c, delta)
	}
	if c.role != nil {
		e.Label = labelRole
	}
	if both {
		d.reasoningFirst(&e, k, c, delta)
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
		return // its tokens go with the calls
	case (a.reason != "" || a.calls) && k.usage.IsObject():
		return // it is kept as the usage chunk
	case c.unknown || c.scored || !c.data.Without("index", "delta", "finish_reason", "logprobs").Blank():
		e.Kind = core.Other
	default:
		e.Kind = core.Idle
	}
	d.send(e)
}

// hasTextAndReasoning counts a signature as reasoning.
func (c *choice) hasTextAndReasoning() bool {
	return c.content != nil && (c.reasoning != nil || c.binding == core.BindPrefix && !c.listed)
}

// reasoningFirst emits the reasoning of a delta that also has text, and leaves e to stand for that text.
func (d *decoder) reasoningFirst(e *core.Event, k *chunk, c *choice, delta rawjson.Value) {
	if c.listed { // the list goes out whole, with its text
		d.send(core.Event{Kind: core.Reasoning, Choice: c.index, Binding: c.binding, Raw: []byte{}, Text: d.unescape(c.reasoning)})
		return
	}
	first := *e
	first.Kind, first.Text = core.Reasoning, d.unescape(c.reasoning)
	if c.reasoning == nil { // it is only a signature
		first.Kind = core.Content
	}
	first.Data = withChoice(k.narrow(c, delta.Without("content")), "logprobs", rawjson.Value(nil))
	d.send(first)
	e.Label, e.Data, e.Finished = "", k.narrow(c, rawjson.Object("content", c.content)), nil
	if e.Binding == core.BindPrefix {
		e.Binding = core.BindNone
	}
}
