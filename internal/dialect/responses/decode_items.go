package responses

import (
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// newSlot starts an item, of which the frame is the first sign.
func (d *decoder) newSlot(f *incoming, kind string) *slot {
	s := &slot{number: len(d.slots), index: f.index, kind: kind, id: slices.Clone(f.itemID)}
	d.checkPlace(s, f)
	switch role := d.roleOf(kind, f.item); role {
	case roleCall:
		s.call = newCall(kind)
	case roleHarmless, roleActed:
		d.found.ServerCalls, d.found.ServerActed = true, d.found.ServerActed || role == roleActed
	}
	// A search for tools shows the person nothing, and so need not settle which attempt the client gets.
	s.bound = s.call == nil && strings.HasPrefix(kind, "tool_search_") || d.isTiedToID(kind, f.item)
	d.charge(1, len(s.id)+len(kind))
	if d.Failure == nil {
		d.slots = append(d.slots, s)
	}
	return s
}

// checkPlace notes what the encoder will have to set right about a new item. The Python SDK takes indexes for list positions.
func (d *decoder) checkPlace(s *slot, f *incoming) {
	if !d.opened {
		d.supply()
	}
	switch {
	case f.raw == nil:
	case f.index == core.NoIndex:
		d.Mended.Add(core.IndexMissing)
	case s.number > 0 && f.index <= d.slots[s.number-1].index:
		d.Mended.Add(core.IndexReused)
	case f.index != s.number:
		d.Mended.Add(core.IndexOffset)
	case f.is(typeItemAdded) && s.id == nil && idPrefixes[s.kind] != "":
		d.Mended.Add(core.IDMissing)
	}
}

// isTiedToID reports whether an item that has just begun is stored reasoning, or may end with encrypted
// content. Servers that can do neither, such as llama-server, begin with an empty string for that.
func (d *decoder) isTiedToID(kind string, item rawjson.Value) bool {
	expected := d.storedID != "" || d.Request.Binding == core.BindItem
	return encrypted(item) || kind == reasoningType && expected && !item.Get("encrypted_content").IsString()
}

// implicitSlot starts an item that the server did not announce.
func (d *decoder) implicitSlot(f *incoming, kind string) *slot {
	s := d.newSlot(f, kind)
	s.implicit = true
	d.supply()
	switch {
	case s.call != nil:
	case !f.item.IsObject():
		d.announce(s, madeUp(typeItemAdded, "item", emptyItem(kind, s.id)))
	default:
		d.announce(s, madeUp(typeItemAdded, "item", begun(f.item)))
	}
	return s
}

// begun returns a finished item as output_item.added would have had it.
func begun(item rawjson.Value) rawjson.Value {
	switch item.Get("type").Text() {
	case messageType:
		item = item.With("content", rawjson.Array())
	case reasoningType:
		item = item.Without("content", "encrypted_content").With("summary", rawjson.Array())
	case "image_generation_call":
		item = item.Without("result")
	}
	if item.Get("status").Present() {
		item = item.With("status", "in_progress")
	}
	return item
}

// itemKind reads the type of a frame's item, and takes its id for the frame's.
func itemKind(f *incoming) string {
	f.itemID = idOf(f.item.Get("id"))
	if kind := f.item.Get("type").Text(); kind != "" {
		return kind
	}
	if f.item.Get("call_id").Present() || f.item.Get("arguments").Present() {
		return functionForm.item
	}
	return messageType
}

func (d *decoder) itemAdded(f *incoming) {
	if !f.item.IsObject() {
		return
	}
	kind := itemKind(f)
	s := d.find(f, kind)
	late := s != nil && s.implicit && !s.closed
	again := s != nil && !s.closed && s.call == nil && s.named(f.itemID) && s.index == f.index
	if reopened := d.reopened(f, kind); reopened != nil {
		s = reopened
	} else if !late && !again {
		s = d.newSlot(f, kind)
	}
	s.implicit = false
	switch {
	case s.call != nil:
		d.callAdded(s, f)
	case late || again:
	case kind == messageType && len(f.item.Get("content").First().Get("text").Bytes()) > 0:
		d.Mended.Add(core.ViewsDisagree)
		d.announce(s, f.with("item", begun(f.item))) // text that may be a leaked call goes out in deltas alone
	default:
		d.announce(s, f)
	}
}

func (d *decoder) announce(s *slot, f *incoming) {
	e := d.about(s, core.Content, typeItemAdded, f)
	if s.hasText() {
		e.Kind = core.BlockStart
	}
	d.charge(0, len(f.item))
	d.send(e)
}

func encrypted(item rawjson.Value) bool { return !item.Get("encrypted_content").Blank() }

func (d *decoder) itemDone(f *incoming) {
	if !f.item.IsObject() {
		return
	}
	kind := itemKind(f)
	s := d.findItem(f, kind)
	if s == nil {
		s = d.implicitSlot(f, kind)
	}
	d.finish(s, f)
}

// finish reads an item in its final form.
func (d *decoder) finish(s *slot, f *incoming) {
	if s.call != nil {
		d.callDone(s, f)
		return
	}
	d.found.MoreTools = d.found.MoreTools || !s.hasText() && !f.item.Get("tools").Blank()
	if s.closed {
		return
	}
	if s.kind == messageType {
		d.catchUpMessage(s, f.item)
		d.found.ChoseSilence = true // it matters only if the message has no text
	}
	s.closed = true
	d.charge(0, len(f.item))
	d.send(d.doneEvent(s, f))
}

func (d *decoder) doneEvent(s *slot, f *incoming) core.Event {
	e := d.about(s, core.Content, typeItemDone, f)
	if d.Request.MayCall() {
		e.Finished = f.item
	}
	if d.keepsItems() {
		s.item = slices.Clone(f.item)
	}
	switch {
	case !s.bound && encrypted(f.item):
		// Its summary has gone out unbound, and is of no use to the client without this.
		e.Binding, e.Shows = core.BindItem, d.Streams() && len(s.parts[summaryList.number])+len(s.parts[contentList.number]) > 0
	case s.hasText():
		e.Kind = core.BlockNote
	}
	return e
}
