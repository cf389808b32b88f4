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

	opening  []byte // the input in output_item.added, until the next view shows what it was
	streamed int    // bytes in fragments
}

// newCall returns nil unless the client would run an item of this kind.
func (d *decoder) newCall(kind string, item rawjson.Value) *callState {
	switch kind {
	case functionForm.item:
		return &callState{form: functionForm}
	case customForm.item:
		return &callState{form: customForm}
	case "shell_call":
		if hosted(item) || !item.Get("environment").Present() && hostsShell(d.request) {
			return nil
		}
	case "tool_search_call":
		if !item.Get("execution").Is("client") {
			return nil
		}
	case "computer_call", "local_shell_call", "apply_patch_call", "mcp_approval_request":
	default:
		return nil
	}
	return &callState{name: strings.TrimSuffix(kind, "_call")}
}

// sendPart emits e as a Part of the call in s.
func (d *decoder) sendPart(s *slot, e core.Event) {
	c, h := s.call, &e.Call
	e.Kind, e.Index = core.CallPart, s.number
	h.Starts, c.started = !c.started, true
	h.Unfinished = !c.ended || c.incomplete
	h.FreeForm, h.BuiltIn, h.NoID = c.form == customForm, c.form == nil, c.form == nil
	if h.Name == "" && h.Starts {
		h.Name = c.name
	}
	if !h.Restates {
		c.streamed += len(e.Text)
	}
	d.send(e)
}

// identify takes a call's id and name from an item, and returns those that are news.
func (d *decoder) identify(s *slot, item rawjson.Value) (h core.Header) {
	c := s.call
	switch id := idOf(item.Get("call_id")); {
	case id == nil || sameValue(id, c.id):
	case c.id == nil:
		c.id, h.ID = slices.Clone(id), id.Text()
	default:
		d.mended.Add(core.IDUnstable)
	}
	if c.form == nil {
		return h
	}
	switch name := toolName(d.request, item); {
	case name == "" || name == c.name || strings.HasSuffix(c.name, "."+name) && !item.Get("namespace").Present():
	case c.name == "":
		c.name, h.Name = name, name
	default:
		d.end(core.Ending{Fault: core.Malformed, Reason: "the stream gives one call two names"})
	}
	return h
}

// input returns the text of a call's input, wherever it is stated.
func (d *decoder) input(v rawjson.Value) []byte {
	if v.IsString() || !v.Present() {
		return v.Bytes()
	}
	d.mended.Add(core.ArgsObject)
	return v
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

func (d *decoder) callAdded(s *slot, f *frame) {
	h := d.identify(s, f.item)
	h.Keep = true
	if s.id == nil {
		s.id = slices.Clone(f.itemID)
	}
	if form := s.call.form; form != nil {
		s.call.opening = slices.Clone(d.input(f.item.Get(form.key)))
	} else {
		s.call.begun = !builtInInput(f.item).Blank()
	}
	d.sendPart(s, core.Event{Call: h, Data: f.data.With("output_index", s.number)})
}

// argumentsEvent reads a delta or done event of a call, and reports whether f is one.
func (d *decoder) argumentsEvent(f *frame) bool {
	for _, form := range callForms {
		isDelta := f.is(form.delta)
		if !isDelta && !f.is(form.done) {
			continue
		}
		s := d.find(f, form.item)
		if s == nil {
			s = d.implicitSlot(f, form.item)
		}
		if isDelta {
			d.argumentsDelta(s, f.delta)
			if !d.event.Call.Starts {
				d.learn(f, place{slot: s})
			}
		} else {
			s.call.ended = true
			input := f.data.Get(form.key)
			d.restate(s, core.Header{Keep: true}, d.input(input), f.data.With(form.key, ""))
		}
		return true
	}
	return false
}

func (d *decoder) argumentsDelta(s *slot, delta rawjson.Value) {
	if d.text = delta.AppendText(d.text[:0]); !delta.IsString() {
		d.text = append(d.text, d.input(delta)...)
	}
	if c := s.call; len(c.opening) > 0 && len(d.text) > 0 {
		d.sendPart(s, core.Event{Text: c.opening, Call: core.Header{Restates: c.replays(d.text)}})
		c.opening = nil
	}
	d.sendPart(s, core.Event{Text: d.text})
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
	if len(c.opening) > 0 {
		d.sendPart(s, core.Event{Text: c.opening, Call: core.Header{Restates: true}})
		c.opening = nil
	}
	// The longest view wins, and free-form text has no grammar that would expose a doubled one.
	if c.form == customForm && len(input) > 0 && c.streamed >= 2*len(input) {
		d.end(core.Ending{Fault: core.Malformed, Reason: "a call's deltas hold far more than its finished input"})
	}
	h.Restates = true
	d.sendPart(s, core.Event{Call: h, Text: input, Data: source})
}

// callDone reads a call's item from output_item.done or from the final output.
func (d *decoder) callDone(s *slot, f *frame) {
	c, h := s.call, d.identify(s, f.item)
	status := f.item.Get("status")
	c.incomplete = c.incomplete || status.Is("incomplete") || status.Is("failed") || status.Is("cancelled")
	// The final output may list a call as it stood when the stream gave up on it.
	c.ended = c.ended || f.raw != nil || c.form == nil && !c.started || !status.Is("in_progress")
	h.Keep, s.closed = !s.closed, true

	var input []byte
	item := f.item
	if c.form == nil {
		input = builtInInput(item)
		c.incomplete = c.incomplete || h.Keep && c.begun && rawjson.Value(input).Blank()
	} else {
		input, item = d.input(item.Get(c.form.key)), item.With(c.form.key, "")
	}
	d.restate(s, h, input, f.data.With("item", item).With("output_index", s.number))
}
