package responses

import (
	"bytes"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A callState is what the decoder knows of a call. The turn joins and compares its views.
type callState struct {
	form *callForm // nil for a built-in tool
	id   rawjson.Value
	name string

	started    bool // a Part has been emitted
	ended      bool // some view has said that the input is all there
	incomplete bool // some view has said that it is not
	begun      bool // a built-in call was announced with the start of its input

	opening  []byte // the input in output_item.added, until a later view shows what it was
	replayed bool   // the deltas do not continue it
	hasDelta bool
	deltas   digest
	kept     int // bytes of deltas that are sources
}

func newCall(kind string) *callState {
	for _, form := range callForms {
		if kind == form.item {
			return &callState{form: form}
		}
	}
	return &callState{name: strings.TrimSuffix(kind, "_call")}
}

// sendPart emits e as a Part of the call in s.
func (d *decoder) sendPart(s *slot, e core.Event) {
	c := s.call
	part := func(e core.Event) core.Event {
		e.Kind, e.Index, e.Call.Unfinished = core.CallPart, s.number, !c.ended || c.incomplete
		e.Call.FreeForm, e.Call.BuiltIn, e.Call.NoID = c.form == customForm, c.form == nil, c.form == nil
		return e
	}
	if !c.started {
		c.started = true
		first := core.Header{ID: e.Call.ID, Name: c.name, Starts: true, Keep: true}
		d.send(part(core.Event{Call: first, Data: rawjson.Object("type", labelSlot, "number", s.number)}))
		e.Call.Name = ""
	}
	if !e.Call.Restates {
		c.deltas.add(e.Text)
	}
	d.send(part(e))
}

// input returns the text of a call's input, wherever it is stated.
func (d *decoder) input(v rawjson.Value) []byte {
	if v.IsString() || !v.Present() {
		return d.unescape(v)
	}
	d.Mended.Add(core.ArgsObject)
	return v
}

// stated returns the text of a view of a call's whole input, or nil if it has nothing to add to the deltas.
func (d *decoder) stated(c *callState, v rawjson.Value) []byte {
	if len(c.opening) == 0 && c.deltas.matches(v) {
		return nil
	}
	return d.input(v)
}

// unescape returns a string's text, which is valid until the next call.
func (d *decoder) unescape(v rawjson.Value) []byte {
	if bytes.IndexByte(v, '\\') < 0 {
		return v.Bytes()
	}
	d.text = v.AppendText(slices.Grow(d.text[:0], len(v)))
	return d.text
}

// builtInKeys are where built-in items hold their input.
var builtInKeys = []string{"action", "actions", "operation", "arguments"}

// builtInInput returns, as an object, what a built-in item asks the client to do.
func builtInInput(item rawjson.Value) rawjson.Value {
	for _, key := range builtInKeys {
		if v := item.Get(key); v.IsObject() {
			return v
		} else if v.Present() {
			return rawjson.Object(key, v)
		}
	}
	return rawjson.Object()
}

func (d *decoder) callAdded(s *slot, f *incoming) {
	item := d.mendNamespace(f.item)
	h := d.identify(s, item)
	h.Keep = true
	if s.id == nil {
		s.id = slices.Clone(f.itemID)
	}
	if form := s.call.form; form != nil {
		s.call.opening = slices.Clone(d.input(f.item.Get(form.key)))
	} else {
		s.call.begun = !builtInInput(f.item).Blank()
	}
	d.sendPart(s, core.Event{Call: h, Data: amend(f.data, "item", item)})
}

// inputForm returns the kind of call of which f is a delta or done event, or nil.
func inputForm(f *incoming) *callForm {
	for _, form := range callForms {
		if f.is(form.delta) || f.is(form.done) {
			return form
		}
	}
	return nil
}

func (d *decoder) inputEvent(form *callForm, f *incoming) {
	f = d.readdress(f, form.item, true)
	s := d.find(f, form.item)
	if s == nil {
		s = d.implicitSlot(f, form.item)
	}
	if f.is(form.delta) {
		d.inputDelta(s, f)
		return
	}
	s.call.ended = true
	d.restate(s, core.Header{Keep: true}, d.stated(s.call, f.data.Get(form.key)), d.mendNamespace(f.data.With(form.key, "")))
}

// maxKeptDeltas bounds the deltas of one call that are kept for what else they say.
const maxKeptDeltas = 256 << 10

// inputDelta keeps the first delta as a model, and any with an unknown member or, as from Copilot, an item id of its own.
func (d *decoder) inputDelta(s *slot, f *incoming) {
	c, e := s.call, core.Event{Text: d.input(f.delta)}
	if len(c.opening) > 0 && len(e.Text) > 0 && !c.replayed {
		c.replayed = c.replays(e.Text)
		if !c.replayed {
			d.sendPart(s, core.Event{Text: c.opening})
			c.opening = nil
		}
	}
	switch {
	case (f.saysMore || f.itemID != nil && !s.named(f.itemID)) && c.kept+len(f.data) <= maxKeptDeltas:
		e.Data, c.kept = f.data, c.kept+len(f.data)
	case !c.hasDelta:
		e.Data = f.data.With("delta", "")
	}
	c.hasDelta, e.Call.Keep = true, e.Data != nil
	d.sendPart(s, e)
	if !e.Call.Keep {
		d.learn(f, place{slot: s})
	}
}

// replays reports whether the deltas, of which this is the first, start afresh and do not
// continue the input in output_item.added. If it is wrong, the later views will disagree.
func (c *callState) replays(delta []byte) bool {
	if c.form == customForm {
		return bytes.HasPrefix(c.opening, delta) || bytes.HasPrefix(delta, c.opening)
	}
	_, whole := rawjson.ParseObject(c.opening)
	return whole && len(bytes.TrimSpace(delta)) > 0
}

// restate emits a view of the whole input. source is its event, less that input.
func (d *decoder) restate(s *slot, h core.Header, input []byte, source rawjson.Value) {
	c := s.call
	if len(c.opening) > 0 && (c.form != customForm || !bytes.HasPrefix(input, c.opening)) {
		d.sendPart(s, core.Event{Text: c.opening, Call: core.Header{Restates: true}})
	}
	c.opening = nil
	h.Restates = true
	d.sendPart(s, core.Event{Call: h, Text: input, Data: source})
}

// callDone reads a call's item from output_item.done or from the final output.
func (d *decoder) callDone(s *slot, f *incoming) {
	c, item, first := s.call, f.item, !s.closed
	var input []byte
	if c.form == nil {
		input = builtInInput(item)
		c.incomplete = c.incomplete || first && c.begun && rawjson.Value(input).Blank()
	} else {
		input, item = d.stated(c, item.Get(c.form.key)), d.mendNamespace(item.With(c.form.key, ""))
	}
	status := item.Get("status")
	// A failure in an item of another kind may be the result of a tool that the server ran.
	c.incomplete = c.incomplete || status.Is("incomplete") || status.Is("cancelled") || status.Is("failed") && c.form != nil
	// The final output may list a call as it stood when the stream gave up on it.
	c.ended = c.ended || f.raw != nil || c.form == nil && !c.started || !status.Is("in_progress")

	h := d.identify(s, item)
	h.Keep, s.closed = first, true
	d.restate(s, h, input, f.data.With("item", item))
	if first {
		d.send(core.Event{Kind: core.Other, Index: s.number, Label: labelCallDone})
	}
}

// closeCalls ends the calls of a complete response whose server closes no item and lists none.
// JSON shows for itself whether it is whole. Free-form input does not, and so stays unfinished.
func (d *decoder) closeCalls() {
	for _, s := range d.slots {
		if c := s.call; c != nil && c.form == functionForm && c.hasDelta && !c.ended {
			c.ended = true
			d.supply()
			d.sendPart(s, core.Event{})
		}
	}
}
