package gemini

import (
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A split is a chunk of one candidate, on its way to being events. Parts of one kind that stand
// together are one event. The last event keeps the chunk's other fields, unless the finish does.
type split struct {
	*chunk
	*candidate
	parts []part

	// A finish is held until the verdict. It may also stay in its chunk where the verdict cannot
	// change it: beside calls that are released, or beside the text that ends a turn without calls.
	finishWithCalls, finishWithText bool

	signatures []rawjson.Value // of the text that has kept the finish
}

// candidate emits the parts in d.parts, and holds the finish. ended is set if nothing follows the chunk.
func (d *decoder) candidate(k *chunk, c *candidate, ended bool) {
	s := split{chunk: k, candidate: c, parts: d.parts}
	if c.finish == nil {
		d.output(&s)
		return
	}
	reason := reasonName(c.finish, d.Request)
	class := classOf(reason)
	if class == core.Cut { // showing the debris of a malformed call would only stand in the retry's way
		s.parts = slices.DeleteFunc(s.parts, func(p part) bool { return p.kind != core.CallPart })
	} else if ended && d.answers[c.index].reason == "" {
		s.finishWithCalls, s.finishWithText = class == core.Clean, !d.hasCalls() && !d.Request.MustCall
	}

	finish := core.Event{Kind: core.Tail, Label: labelFinish, Choice: c.index}
	if hasOutput(s.parts) {
		d.output(&s)
		finish.Binding = binding(s.signatures != nil, c.checkpoint)
		if s.signatures == nil {
			s.signatures = []rawjson.Value{emptyText}
		}
		finish.Data = withCandidate(k.data, withParts(c.data, s.signatures...))
	} else {
		finish.Raw, finish.Data = slices.Clone(k.raw), slices.Clone(k.data)
		finish.Binding = binding(isSigned(s.parts), c.checkpoint)
	}
	d.finish(reason, finish)
}

func (d *decoder) output(s *split) {
	if len(s.parts) == 0 {
		d.run(s, 0, 0, 0)
	}
	for start := 0; start < len(s.parts); {
		p := &s.parts[start]
		switch {
		case p.kind != core.CallPart:
			end, kind := runFrom(s.parts, start)
			d.run(s, start, end, kind)
			start = end
		case d.answers[s.index].startsCall(p):
			d.calls(s, start)
			return
		default:
			d.call(s, p, p.data)
			start++
		}
	}
}

// runFrom returns the end and the kind of the parts from start on that make one event. Empty parts go with any.
func runFrom(parts []part, start int) (end int, kind core.Kind) {
	for end = start; end < len(parts); end++ {
		switch next := parts[end].kind; {
		case next == core.CallPart || kind != 0 && next != 0 && next != kind:
			return end, kind
		case next != 0:
			kind = next
		}
	}
	return end, kind
}

// run emits parts that precede any call in their chunk.
func (d *decoder) run(s *split, start, end int, kind core.Kind) {
	parts := s.parts[start:end]
	last := end == len(s.parts) && (s.finish == nil || kind == core.Text && s.finishWithText && !d.hasCalls())
	e := core.Event{Kind: kind, Choice: s.index, Binding: binding(isSigned(parts), last && s.checkpoint)}
	if kind == 0 && e.Binding == core.BindNone && !last {
		return
	}
	e.Raw, e.Data = d.narrow(s, start, end, last)
	if last && s.finish != nil {
		// The finish answers for the signature, so that a retry which repeats the text can be delivered.
		e.Label, e.Binding, s.signatures = labelLast, core.BindNone, signaturesOf(parts)
	}
	d.show(e, parts)
}

// narrow returns a chunk of some of the parts, with or without the other fields, and its frame if it has one.
func (d *decoder) narrow(s *split, start, end int, otherFields bool) (raw []byte, data rawjson.Value) {
	if otherFields && end-start == len(s.parts) {
		return s.raw, s.chunk.data
	}
	parts := make([]rawjson.Value, 0, end-start)
	for _, p := range s.parts[start:end] {
		parts = append(parts, p.data)
	}
	if otherFields {
		return nil, withCandidate(s.chunk.data, withParts(s.candidate.data, parts...))
	}
	return nil, newChunk(d.envelope, s.index, parts...)
}

// show emits an event made of parts that are no calls.
func (d *decoder) show(e core.Event, parts []part) {
	switch {
	case e.Kind == 0 && e.Binding != core.BindNone:
		d.keepLate(e)
		return
	case e.Kind == 0:
		e.Kind = core.Other
		d.Send(e)
		return
	}
	d.releaseLate(core.Content)
	d.text = d.text[:0]
	for i := range parts {
		d.text = parts[i].text.AppendText(d.text)
	}
	e.Text, e.Shows, d.answers[e.Choice].spoke = d.text, e.Kind == core.Content, true
	d.Send(e)
	if e.Kind != core.Content && e.Binding != core.BindNone && isSigned(parts) {
		// Text that was held as a possible call goes out without its chunk.
		signatures := newChunk(d.envelope, e.Choice, signaturesOf(parts)...)
		d.Send(core.Event{Kind: core.Content, Label: labelSignature, Choice: e.Choice, Binding: core.BindCall, Data: signatures})
	}
}

// keepLate holds back a signature that stands alone. If it proves to end the turn, it
// belongs to the tail, and does not stand in the way of a retry that repeats the text.
func (d *decoder) keepLate(e core.Event) {
	d.releaseLate(core.Content)
	d.late = e
	d.late.Raw, d.late.Data = slices.Clone(e.Raw), slices.Clone(e.Data)
}

func (d *decoder) releaseLate(kind core.Kind) {
	if d.late.Data != nil {
		d.late.Kind = kind
		d.Send(d.late)
		d.late = core.Event{}
	}
}

func isSigned(parts []part) bool {
	return slices.ContainsFunc(parts, func(p part) bool { return p.signed })
}

// signaturesOf returns the signed parts without their text.
func signaturesOf(parts []part) (signatures []rawjson.Value) {
	for _, p := range parts {
		if p.signed {
			signatures = append(signatures, p.data.With("text", ""))
		}
	}
	return signatures
}

// calls emits a chunk from its first call on. That call's source is the chunk, in a
// frame; the source of any other is its bare part, so that the encoder can rejoin them.
func (d *decoder) calls(s *split, start int) {
	raw, data := d.narrow(s, start, len(s.parts), s.finish == nil || s.finishWithCalls)
	if raw == nil || raw[0] == '{' {
		raw = slices.Concat([]byte(" "), data)
	}
	d.call(s, &s.parts[start], raw)
	for i := start + 1; i < len(s.parts); i++ {
		if p := &s.parts[i]; p.kind == core.CallPart {
			d.call(s, p, p.data)
		} else {
			d.show(core.Event{Kind: p.kind, Label: labelPart, Choice: s.index, Binding: binding(p.signed, false), Data: p.data}, s.parts[i:i+1])
		}
	}
}
