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
	index      int // the upstream's, or else its place
	unnumbered bool
	length     int
	checksum   uint32
	ended      bool // its text has
	closed     bool
}

// partAt returns the place in a list of the part that an event names, or -1.
func (s *slot) partAt(list *partList, f *incoming) int {
	index := f.parts[list.number]
	for at, p := range slices.Backward(s.parts[list.number]) {
		if p.index == index || p.unnumbered || index == core.NoIndex {
			return at
		}
	}
	return -1
}

// atPart returns f with its part's index, where that is missing from an event which cannot go out as it came anyway.
func (s *slot) atPart(f *incoming, list *partList, at int) *incoming {
	if f.parts[list.number] != core.NoIndex || f.raw != nil && s.index != core.NoIndex {
		return f
	}
	return f.with(list.indexKey, s.parts[list.number][at].index)
}

// leftOut returns an event of the item that the server did not send. It is written only if the item's start is ours too.
func (s *slot) leftOut(data rawjson.Value) *incoming {
	f := readIncoming(nil, data)
	f.implied = !s.implicit && s.index != core.NoIndex
	return &f
}

func isTextEvent(f *incoming) bool {
	return slices.ContainsFunc(textForms[:], func(form *textForm) bool {
		return f.is(form.delta) || f.is(form.done) || f.is(form.list.added) || f.is(form.list.done)
	})
}

// textEvent reads an event of a message or reasoning item.
func (d *decoder) textEvent(f *incoming) {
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
		return
	}
}

// openPart returns the item and part that a piece of text belongs to, starting them if need be.
func (d *decoder) openPart(form *textForm, f *incoming) (s *slot, at int) {
	s = d.find(f, form.item)
	if s == nil {
		s = d.owner(f)
	}
	if s == nil || s.closed {
		s = d.implicitSlot(f, form.item)
	}
	at = s.partAt(form.list, f)
	if at < 0 || s.parts[form.list.number][at].ended {
		at = d.addPart(s, form.list, f.parts[form.list.number], s.leftOut(rawjson.Object("type", form.list.added, "part", form.emptyPart())))
	}
	return s, at
}

// owner returns the open item that an event names by id, whatever its kind. Some servers give reasoning a message's events.
func (d *decoder) owner(f *incoming) *slot {
	if s := d.find(f, ""); s != nil && s.call == nil && !s.closed && s.named(f.itemID) {
		return s
	}
	return nil
}

func (d *decoder) addPart(s *slot, list *partList, index int, f *incoming) (at int) {
	parts := &s.parts[list.number]
	at = len(*parts)
	part := partSeen{index: index}
	if index == core.NoIndex {
		part = partSeen{index: at, unnumbered: true}
	}
	*parts = append(*parts, part)
	if f.raw == nil {
		f = f.with(list.indexKey, part.index)
	}
	d.charge(1, len(f.data))
	d.send(d.about(s, core.BlockStart, list.added, s.atPart(f, list, at)))
	return at
}

func (d *decoder) textDelta(form *textForm, f *incoming) {
	pieces := d.pieces
	f = d.readdress(f, form.item, false)
	s, at := d.openPart(form, f)
	d.text = f.delta.AppendText(d.text[:0])
	f = s.atPart(f, form.list, at)
	d.sendText(s, form, at, f, d.text)
	if d.pieces == pieces { // it started no item or part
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

func (d *decoder) sendText(s *slot, form *textForm, at int, f *incoming, text []byte) {
	d.countText(place{s, form, at}, text)
	e := d.about(s, form.kind, form.delta, f)
	e.Text = text
	if len(text) == 0 {
		e.Kind = core.BlockNote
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
		f := s.leftOut(form.textEvent(form.delta, p.index, "delta", piece))
		if !s.odd && (p.length > 0 || form == answerText) { // a client that follows the deltas would lose it
			f.implied = false
			d.supply()
		}
		d.sendText(s, form, at, f, piece)
	}
	return true
}

// catchUpMessage is catchUp for a finished message.
func (d *decoder) catchUpMessage(s *slot, item rawjson.Value) {
	content := item.Get("content").List()
	if parts := s.parts[contentList.number]; len(content) < len(parts) || len(parts) > 0 && parts[0].index != 0 {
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
			added := s.leftOut(rawjson.Object("type", contentPartAdded, "part", opening))
			added.implied = added.implied && (s.odd || form != answerText || part.Get(form.key).Blank()) // its deltas will be written
			d.addPart(s, contentList, at, added)
		}
		if d.Failure != nil || form != nil && !d.catchUp(s, form, at, part.Get(form.key).Bytes()) {
			return
		}
	}
}

func (d *decoder) textDone(form *textForm, f *incoming) {
	if s := d.find(f, form.item); s != nil {
		if at := s.partAt(form.list, f); s.closed || at >= 0 && s.parts[form.list.number][at].ended {
			return
		}
	}
	s, at := d.openPart(form, f)
	d.catchUp(s, form, at, f.data.Get(form.key).Bytes())
	s.parts[form.list.number][at].ended = true
	d.send(d.about(s, core.BlockNote, form.done, s.atPart(f, form.list, at)))
}

// partOwner returns the item that a part event belongs to, if any, and the kind that it should be.
func (d *decoder) partOwner(list *partList, f *incoming) (s *slot, kind string) {
	kind = messageType
	if list == summaryList || formOfPart(f.data.Get("part")) == reasoningText {
		kind = reasoningType
	}
	s = d.find(f, kind)
	if s == nil {
		s = d.owner(f)
	}
	return s, kind
}

func (d *decoder) partAdded(list *partList, f *incoming) {
	s, kind := d.partOwner(list, f)
	if s == nil || s.closed {
		s = d.implicitSlot(f, kind)
	}
	index := f.parts[list.number]
	if at := s.partAt(list, f); at >= 0 && index != core.NoIndex && !s.parts[list.number][at].ended && s.parts[list.number][at].index == index {
		return // announced twice
	}
	part := f.data.Get("part")
	s.odd = s.odd || formOfPart(part) == nil
	if form := formOfPart(part); form == answerText && !part.Get(form.key).Blank() {
		d.Mended.Add(core.ViewsDisagree)
		f = f.with("part", part.With(form.key, "")) // text that may be a leaked call goes out in deltas alone
	}
	d.addPart(s, list, index, f)
}

func (d *decoder) partDone(list *partList, f *incoming) {
	s, _ := d.partOwner(list, f)
	if s == nil || s.closed {
		return
	}
	at, part := s.partAt(list, f), f.data.Get("part")
	if at < 0 {
		opening := part
		if form := formOfPart(part); form != nil {
			opening = form.emptyPart()
		}
		at = d.addPart(s, list, f.parts[list.number], s.leftOut(rawjson.Object("type", list.added, "part", opening)))
	}
	if s.parts[list.number][at].closed {
		return
	}
	if form := formOfPart(part); form != nil && form.item == s.kind && form.list == list {
		d.catchUp(s, form, at, part.Get(form.key).Bytes())
	}
	p := &s.parts[list.number][at]
	p.ended, p.closed = true, true
	d.charge(0, len(part))
	d.send(d.about(s, core.BlockNote, list.done, s.atPart(f, list, at)))
}
