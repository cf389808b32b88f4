package responses

import (
	"bytes"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/dialect/decoding"
	"github.com/wholecall/wholecall/internal/dialect/stencil"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// A decoder's events have the item's place among the attempt's items as their Index.
type decoder struct {
	decoding.State

	stencil stencil.Stencil
	learnt  place // where the delta in the stencil belongs

	opened     bool
	progressed bool   // response.in_progress has come
	responseID string // of the opening
	storedID   string // the same, if the next request can name it
	sequence   int    // of the latest event that was parsed
	background bool   // so the stream can be resumed
	resumed    bool

	slots        []*slot
	pieces, size int           // of what the encoder will have to keep
	declared     []declaration // read when a call's name needs them
	found        core.Ending   // what the items have shown
	refused      bool

	ending         *core.Ending // as the terminal event gives it
	terminatorNext bool         // [DONE] has arrived behind the frame that was last split
	text           []byte       // reused for each event
}

const noSequence = -1

// A place is a part of an item's text or, without a form, a call's input.
type place struct {
	slot *slot
	form *textForm
	at   int
}

func (d *decoder) Split(data []byte) int {
	n := d.Framing.Split(data)
	d.terminatorNext = bytes.HasPrefix(data[n:], []byte("data: [DONE]"))
	return n
}

// Decode stops at the terminal event, since a connection may stay open after it. It waits for
// [DONE] only where that has come already, or where events have no names, as in Chat.
func (d *decoder) Decode(raw []byte, emit func(*core.Event)) bool {
	d.Emit = emit
	if d.ending != nil {
		return d.afterEnd(raw)
	}
	if e := d.stencil.Match(raw); e != nil {
		d.repeat(e)
		return d.Failure != nil
	}
	read, ok := d.Read(raw)
	switch {
	case !ok:
	case read.Kind == frame.Object:
		f := readIncoming(raw, read.Data)
		if f.kind == nil && read.Name != "" {
			f = *f.with("type", read.Name)
		}
		d.dispatch(&f)
	case read.Kind == frame.Filler && len(read.Text) == 0:
		d.send(core.Event{Kind: core.Idle, Index: core.NoIndex, Raw: raw})
	}
	return d.Failure != nil || d.ending != nil && read.Name != "" && !d.terminatorNext
}

// afterEnd reads a frame that follows the terminal event, and reports whether it was the last to matter.
func (d *decoder) afterEnd(raw []byte) bool {
	read, err := d.Open(raw)
	if err == nil && read.Kind == frame.Terminator {
		d.send(core.Event{Kind: core.Tail, Label: labelTerminator, Raw: raw})
	}
	return err != nil || read.Kind != frame.Filler
}

// learn lets a delta, whose event has just been sent, stand for those like it.
// In the background every sequence number has to be read.
func (d *decoder) learn(f *incoming, p place) {
	if len(d.Event.Text) > 0 && !d.background {
		d.learnt = p
		d.stencil.Learn(f.raw, f.data, &d.Event, f.delta, f.sequence, f.padding)
	}
}

// repeat emits a delta that is like the last one.
func (d *decoder) repeat(e *core.Event) {
	if p := d.learnt; p.form != nil {
		d.countText(p, e.Text)
	} else {
		p.slot.call.deltas.add(e.Text)
	}
	d.send(*e)
}

func (d *decoder) dispatch(f *incoming) {
	isNew := d.count(f)
	switch form := inputForm(f); {
	case !isNew:
	case form != nil:
		d.inputEvent(form, f)
	case isTextEvent(f):
		d.textEvent(f)
	default:
		d.otherEvent(f)
	}
}

func (d *decoder) otherEvent(f *incoming) {
	switch string(f.kind) {
	case typeCreated, typeQueued, typeInProgress:
		d.lifecycle(f)
	case typeItemAdded:
		d.itemAdded(f)
	case typeItemDone:
		d.itemDone(f)
	case "response.completed", "response.incomplete", typeFailed, "response.cancelled", "response.done":
		d.terminal(f)
	case "error", "response.error":
		d.Fail(apierr.Read(f.data))
	case typeKeepAlive, "ping":
		d.pass(core.Idle, f)
	default:
		d.unknownEvent(f)
	}
}

// lifecycle reads an event that holds the response before it has ended.
func (d *decoder) lifecycle(f *incoming) {
	if d.lists(f.response.Get("output").List(), roleCall) { // a snapshot
		f = f.with("response", f.response.With("output", rawjson.Array()))
	}
	switch kind := string(f.kind); {
	case kind == typeCreated && !d.opened:
		d.open(f)
	case kind == typeCreated:
		if len(d.slots) > 0 || f.response.Get("id").Text() != d.responseID {
			d.StartedOver()
		}
	case d.progressed || len(d.slots) > 0:
		d.pass(core.Idle, f)
	default:
		if !d.opened {
			d.open(madeUp(typeCreated, "response", f.response))
			d.supply()
		}
		d.progressed = kind == typeInProgress
		d.pass(core.Opening, f)
	}
}

// open emits response.created.
func (d *decoder) open(f *incoming) {
	d.opened, d.responseID, d.storedID = true, f.response.Get("id").Text(), storedID(d.Request, f.response)
	d.send(core.Event{Kind: core.Opening, Index: core.NoIndex, Label: typeCreated, Raw: f.raw, Data: f.data})
}

// supply notes that the client will get something which a stream left out. A document has no events to leave out.
func (d *decoder) supply() {
	if d.Streams() {
		d.Mended.Add(core.ViewsDisagree)
	}
}

// unknownEvent lets an event share the fate of the item that it names.
func (d *decoder) unknownEvent(f *incoming) {
	var s *slot
	ofItem := f.index != core.NoIndex || f.itemID != nil
	if ofItem {
		s = d.find(f, "")
	}
	switch {
	case s == nil && !decoding.Hollow(f.data.Get("error")) && !bytes.HasPrefix(f.kind, []byte("response.")):
		d.Fail(apierr.Read(f.data))
	case s == nil && ofItem && mayBeCallEvent(string(f.kind)):
		d.Mended.Add(core.ViewsDisagree) // it is dropped: only a whole item can be judged
	case s == nil:
		d.pass(core.Other, f)
	case s.call != nil:
		d.sendPart(s, core.Event{Data: f.data, Call: core.Header{Keep: true}})
	case s.hasText():
		s.odd = true
		d.send(d.about(s, core.BlockNote, string(f.kind), f))
	default:
		d.send(d.about(s, core.Content, string(f.kind), f))
	}
}

// pass emits an event that belongs to no item.
func (d *decoder) pass(kind core.Kind, f *incoming) {
	d.send(core.Event{Kind: kind, Index: core.NoIndex, Label: string(f.kind), Raw: f.raw, Data: f.data})
}

// about returns the event for a frame of the item in s.
func (d *decoder) about(s *slot, kind core.Kind, label string, f *incoming) core.Event {
	e := core.Event{Kind: kind, Index: s.number, Label: label, Raw: f.raw, Data: f.data}
	if s.bound {
		e.Binding = core.BindItem
	}
	if f.implied {
		e.Label = impliedPrefix + label
	}
	return e
}

// send emits an event, unless the reply has failed.
func (d *decoder) send(e core.Event) {
	if d.Failure == nil {
		d.Send(e)
	}
}
