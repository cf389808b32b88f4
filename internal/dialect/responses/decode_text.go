package responses

import (
	"hash/crc32"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A partSeen is what the decoder knows of one part of a message or reasoning item.
// The checksum tells, without the text, whether a later view continues the deltas.
type partSeen struct {
	index    int // the upstream's, or NoIndex
	length   int
	checksum uint32
	ended    bool // its text has
	closed   bool
}

// partAt returns the place in a list of the part that an event names, or -1.
func (s *slot) partAt(list *partList, f *frame) int {
	index := f.parts[list.number]
	for at, p := range slices.Backward(s.parts[list.number]) {
		if p.index == index || p.index == core.NoIndex || index == core.NoIndex {
			return at
		}
	}
	return -1
}

// atPart returns f with its part's index set.
func atPart(f *frame, list *partList, at int) *frame {
	if f.parts[list.number] == at {
		return f
	}
	return f.with(list.indexKey, at)
}

// textEvent reads an event of a message or reasoning item, and reports whether f is one.
func (d *decoder) textEvent(f *frame) bool {
	for _, form := range textForms {
		switch {
		case f.is(form.delta):
			d.textDelta(form, f)
		case f.is(form.done):
			d.textDone(form, f)
		case f.is(form.list.added):
			d.partAdded(form.list, f)
		case f.is(form.list.done):
			d.partDone(form.list, f)
		default:
			continue
		}
		return true
	}
	return false
}

// openPart returns the item and part that a piece of text belongs to, starting them if need be.
func (d *decoder) openPart(form *textForm, f *frame) (s *slot, at int) {
	if s = d.find(f, form.item); s == nil || s.closed {
		s = d.implicitSlot(f, form.item)
	}
	if at = s.partAt(form.list, f); at < 0 || s.parts[form.list.number][at].ended {
		at = d.addPart(s, form.list, f.parts[form.list.number], madeUp(form.list.added, "part", form.emptyPart()))
	}
	return s, at
}

func (d *decoder) addPart(s *slot, list *partList, index int, f *frame) (at int) {
	parts := &s.parts[list.number]
	at, *parts = len(*parts), append(*parts, partSeen{index: index})
	d.charge(1, len(f.data))
	d.send(d.about(s, core.BlockStart, list.added, atPart(f, list, at)))
	return at
}

func (d *decoder) textDelta(form *textForm, f *frame) {
	pieces := d.pieces
	s, at := d.openPart(form, f)
	d.text = f.delta.AppendText(d.text[:0])
	f = atPart(f, form.list, at)
	if d.sendText(s, form, at, f, d.text); d.pieces == pieces { // it started no item or part
		d.learn(f, place{s, form, at})
	}
}

func (d *decoder) countText(p place, text []byte) {
	part := &p.slot.parts[p.form.list.number][p.at]
	part.length += len(text)
	part.checksum = crc32.Update(part.checksum, crc32.IEEETable, text)
	d.refused = d.refused || p.form == refusalText && len(text) > 0
	d.charge(0, len(text))
}

// sendText emits a delta. It has Raw only if it belongs to the item's last part.
func (d *decoder) sendText(s *slot, form *textForm, at int, f *frame, text []byte) {
	d.countText(place{s, form, at}, text)
	e := d.about(s, form.kind, form.delta, f)
	if e.Text = text; len(text) == 0 {
		e.Kind = core.BlockNote
	}
	if at != len(s.parts[form.list.number])-1 {
		e.Raw = nil
	}
	d.send(e)
}

// catchUp emits what a later view has beyond the deltas, and reports whether the two now agree.
func (d *decoder) catchUp(s *slot, form *textForm, at int, text []byte) bool {
	p := s.parts[form.list.number][at]
	if len(text) < p.length || crc32.ChecksumIEEE(text[:p.length]) != p.checksum || p.ended && len(text) > p.length {
		return false
	}
	for piece := range rawjson.Pieces(text[p.length:], core.MaxPiece) {
		d.sendText(s, form, at, &frame{data: form.textEvent(form.delta, at, "delta", piece)}, piece)
	}
	return true
}

// catchUpMessage is catchUp for a finished message.
func (d *decoder) catchUpMessage(s *slot, item rawjson.Value) {
	content := item.Get("content").List()
	if len(content) < len(s.parts[contentList.number]) {
		return
	}
	for at, part := range content {
		form, opening := formOfPart(part), part
		if form != nil && form.item == messageType {
			opening = form.emptyPart()
		} else {
			form = nil
		}
		if at == len(s.parts[contentList.number]) {
			d.addPart(s, contentList, at, madeUp(contentPartAdded, "part", opening))
		}
		if d.ending != nil || form != nil && !d.catchUp(s, form, at, part.Get(form.key).Bytes()) {
			return
		}
	}
}

func (d *decoder) textDone(form *textForm, f *frame) {
	if s := d.find(f, form.item); s != nil {
		if at := s.partAt(form.list, f); s.closed || at >= 0 && s.parts[form.list.number][at].ended {
			return
		}
	}
	s, at := d.openPart(form, f)
	d.catchUp(s, form, at, f.data.Get(form.key).Bytes())
	s.parts[form.list.number][at].ended = true
	d.send(d.about(s, core.BlockNote, form.done, atPart(f, form.list, at)))
}

// partOwner returns the item that a part event belongs to, if any. Some servers
// give the parts of reasoning a message's type, so an id or index counts for more.
func (d *decoder) partOwner(list *partList, f *frame) (s *slot, kind string) {
	kind = messageType
	if list == summaryList || formOfPart(f.data.Get("part")) == reasoningText {
		kind = reasoningType
	}
	if s = d.find(f, kind); s == nil {
		if s = d.find(f, reasoningType); s != nil && !s.named(f.itemID) {
			s = nil
		}
	}
	return s, kind
}

func (d *decoder) partAdded(list *partList, f *frame) {
	s, kind := d.partOwner(list, f)
	if s == nil || s.closed {
		s = d.implicitSlot(f, kind)
	}
	index := f.parts[list.number]
	if at := s.partAt(list, f); at >= 0 && index != core.NoIndex && !s.parts[list.number][at].ended && s.parts[list.number][at].index == index {
		return // announced twice
	}
	part := f.data.Get("part")
	if form := formOfPart(part); form != nil && !part.Get(form.key).Blank() {
		f = f.with("part", part.With(form.key, "")) // text goes out in deltas alone
	}
	d.addPart(s, list, index, f)
}

func (d *decoder) partDone(list *partList, f *frame) {
	s, _ := d.partOwner(list, f)
	if s == nil || s.closed {
		return
	}
	at := s.partAt(list, f)
	if at < 0 || s.parts[list.number][at].closed {
		return
	}
	part := f.data.Get("part")
	if form := formOfPart(part); form != nil && form.item == s.kind && form.list == list {
		d.catchUp(s, form, at, part.Get(form.key).Bytes())
	}
	p := &s.parts[list.number][at]
	p.ended, p.closed = true, true
	d.charge(0, len(part))
	d.send(d.about(s, core.BlockNote, list.done, atPart(f, list, at)))
}
