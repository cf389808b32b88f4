package responses

import (
	"bytes"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/dialect/stencil"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/sse"
)

// A decoder's events have the item's place among the attempt's items as their Index.
// They have Raw only if the frame gives that place, and the id that the item began with.
type decoder struct {
	request *core.Request
	streams bool
	frames  sse.Splitter
	emit    func(*core.Event)

	stencil stencil.Stencil
	learnt  place // where the delta in the stencil belongs

	opened     bool
	progressed bool   // response.in_progress has come
	responseID string // of the opening

	slots        []*slot
	pieces, size int // of what the encoder will have to keep
	serverCalls  bool
	refused      bool

	ending *core.Ending
	mended core.FaultKinds

	event core.Event // reused for each event
	text  []byte
}

// A place is a part of an item's text or, without a form, a call's input.
type place struct {
	slot *slot
	form *textForm
	at   int
}

// A frame is one event of the stream, or one that the decoder has made up.
type frame struct {
	raw  []byte
	data rawjson.Value
	kind []byte

	index                         int    // or NoIndex
	parts                         [2]int // by partList, or NoIndex
	itemID, delta, item, response rawjson.Value
	sequence, padding             rawjson.Value
}

func readFrame(raw []byte, data rawjson.Value) frame {
	f := frame{raw: raw, data: data, index: core.NoIndex, parts: [2]int{core.NoIndex, core.NoIndex}}
	for key, v := range data.Members() {
		switch string(key) {
		case "type":
			f.kind = v.Bytes()
		case "output_index":
			f.index = v.IntOr(core.NoIndex)
		case "content_index":
			f.parts[contentList.number] = v.IntOr(core.NoIndex)
		case "summary_index":
			f.parts[summaryList.number] = v.IntOr(core.NoIndex)
		case "item_id":
			f.itemID = idOf(v)
		case "delta":
			f.delta = v
		case "item":
			f.item = v
		case "response":
			f.response = v
		case "sequence_number":
			f.sequence = v
		case "obfuscation":
			f.padding = v
		}
	}
	return f
}

func (f *frame) is(kind string) bool { return string(f.kind) == kind }

// with returns f with one member changed.
func (f *frame) with(key string, value any) *frame {
	changed := readFrame(nil, f.data.With(key, value))
	return &changed
}

func madeUp(kind string, members ...any) *frame {
	f := readFrame(nil, rawjson.Object(append([]any{"type", kind}, members...)...))
	return &f
}

func (d *decoder) Streams() bool { return d.streams }

func (d *decoder) Split(data []byte) int {
	if !d.streams {
		return 0
	}
	return d.frames.Split(data)
}

func (d *decoder) Decode(raw []byte, emit func(*core.Event)) bool {
	d.emit = emit
	if e := d.stencil.Match(raw); e != nil {
		d.repeat(e)
		return d.ending != nil
	}
	e := sse.Parse(raw)
	payload := rawjson.TrimSpace(e.Data)
	data, valid := rawjson.ParseObject(payload)
	switch {
	case valid:
		f := readFrame(raw, data)
		if f.kind == nil && len(e.Name) > 0 {
			f = *f.with("type", e.Name)
		}
		d.dispatch(&f)
	case string(e.Name) == "error":
		d.end(apierr.Read(rawjson.String(payload)))
	case sse.IsRemnant(raw) || bytes.HasPrefix(payload, []byte("{")):
		d.end(core.Ending{Fault: core.UnreadableEvent, Reason: "an event is not valid JSON"})
	case len(payload) == 0:
		d.send(core.Event{Kind: core.Idle, Index: core.NoIndex, Raw: raw})
	default: // such as Chat's [DONE], which proves nothing here
	}
	return d.ending != nil
}

// learn lets a delta, whose event has just been sent, stand for those like it.
func (d *decoder) learn(f *frame, p place) {
	if len(d.event.Text) > 0 {
		d.learnt = p
		d.stencil.Learn(f.raw, f.data, &d.event, f.delta, f.sequence, f.padding)
	}
}

// repeat emits a delta that is like the last one.
func (d *decoder) repeat(e *core.Event) {
	if p := d.learnt; p.form != nil {
		d.countText(p, e.Text)
	} else {
		p.slot.call.streamed += len(e.Text)
	}
	d.send(*e)
}

func (d *decoder) dispatch(f *frame) {
	if d.textEvent(f) || d.argumentsEvent(f) {
		return
	}
	switch string(f.kind) {
	case typeCreated, typeQueued, typeInProgress:
		d.lifecycle(f)
	case typeItemAdded:
		d.itemAdded(f)
	case typeItemDone:
		d.itemDone(f)
	case "response.completed", "response.incomplete", "response.failed", "response.cancelled", "response.done":
		d.terminal(f)
	case "error", "response.error":
		d.end(apierr.Read(f.data))
	case typeKeepAlive, "ping":
		d.pass(core.Idle, f)
	default:
		d.unknownEvent(f)
	}
}

// lifecycle reads an event that holds the response before it has ended.
func (d *decoder) lifecycle(f *frame) {
	if !f.response.Get("output").Blank() { // a snapshot, which may show a call
		f = f.with("response", f.response.With("output", rawjson.Array()))
	}
	switch kind := string(f.kind); {
	case kind == typeCreated && !d.opened:
		d.open(f)
	case kind == typeCreated:
		if len(d.slots) > 0 || f.response.Get("id").Text() != d.responseID {
			d.end(core.Ending{Reason: "the stream starts over"})
		}
	case d.progressed || len(d.slots) > 0:
		d.pass(core.Idle, f)
	default:
		if !d.opened {
			d.open(madeUp(typeCreated, "response", f.response))
		}
		d.progressed = kind == typeInProgress
		d.pass(core.Opening, f)
	}
}

// open emits response.created. A stored response's id names this attempt for ever.
func (d *decoder) open(f *frame) {
	d.opened, d.responseID = true, f.response.Get("id").Text()
	stored := !f.response.Get("store").False() && d.request.Stored
	d.send(core.Event{Kind: core.Opening, Signed: stored, Index: core.NoIndex, Label: typeCreated, Raw: f.raw, Data: f.data})
}

// unknownEvent lets an event share the fate of the item that it names.
func (d *decoder) unknownEvent(f *frame) {
	var s *slot
	ofItem := f.index != core.NoIndex || f.itemID != nil
	if ofItem {
		s = d.find(f, "")
	}
	switch {
	case s == nil && !f.data.Get("error").Blank() && !bytes.HasPrefix(f.kind, []byte("response.")):
		d.end(apierr.Read(f.data))
	case s == nil && ofItem && bytes.Contains(f.kind, []byte("_call")):
		// Its item was never announced, so it may be a piece of a call that the client would run.
	case s == nil:
		d.pass(core.Other, f)
	case s.call != nil:
		d.sendPart(s, core.Event{Data: f.data, Call: core.Header{Keep: true}})
	case s.hasText():
		if at := s.partAt(contentList, f); at >= 0 && f.parts[contentList.number] != core.NoIndex {
			f = atPart(f, contentList, at)
		}
		d.send(d.about(s, core.BlockNote, string(f.kind), f))
	default:
		d.send(d.about(s, core.Content, string(f.kind), f))
	}
}

// pass emits an event that belongs to no item.
func (d *decoder) pass(kind core.Kind, f *frame) {
	d.send(core.Event{Kind: kind, Index: core.NoIndex, Label: string(f.kind), Raw: f.raw, Data: f.data})
}

// about returns the event for a frame of the item in s.
func (d *decoder) about(s *slot, kind core.Kind, label string, f *frame) core.Event {
	e := core.Event{Kind: kind, Index: s.number, Label: label, Data: f.data}
	if f.index == s.number && bytes.Equal(f.itemID, s.id) {
		e.Raw = f.raw
	}
	return e
}

func (d *decoder) send(e core.Event) {
	if d.ending == nil {
		d.event = e
		d.emit(&d.event)
	}
}

// end settles how the response ended. Nothing is emitted after it.
func (d *decoder) end(ending core.Ending) {
	if d.ending == nil {
		d.ending = &ending
	}
}
