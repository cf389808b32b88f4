package responses

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A sentPart is what the client has been told of one part of an item.
type sentPart struct {
	index int
	form  *textForm // nil unless it is text
	value rawjson.Value
	text  []byte

	ended  bool // its text's done event is written
	closed bool
	ours   bool // we announced it, so the upstream will not close it
	unsaid bool // nobody announced it

	// edited is set if the text is not the upstream's, so that every later view
	// must be put right. Views that differ by the upstream's own doing are left so.
	edited bool
}

// differs reports whether a view of the part's whole text must be replaced.
func (p *sentPart) differs(stated rawjson.Value) bool {
	if p.form == nil || p.ended && !p.edited {
		return false
	}
	text := stated.Bytes()
	if len(text) > len(p.text) && bytes.HasPrefix(text, p.text) && p.form == answerText {
		p.edited = true // the turn has kept the rest back
	}
	return p.edited && !bytes.Equal(text, p.text)
}

// agreed returns a view of the part with the text that the client has.
func (p *sentPart) agreed(part rawjson.Value) rawjson.Value {
	if p.form != nil && p.differs(part.Get(p.form.key)) {
		return part.With(p.form.key, p.text)
	}
	return part
}

func partValues(parts []*sentPart) rawjson.Value {
	values := make([]rawjson.Value, len(parts))
	for i, p := range parts {
		values[i] = p.value
		if p.form != nil {
			values[i] = p.value.With(p.form.key, p.text)
		}
	}
	return rawjson.Array(values...)
}

// withText returns an item whose parts in one list agree with those that were sent.
func withText(item rawjson.Value, list *partList, parts []*sentPart) rawjson.Value {
	stated := item.Get(list.key).List()
	if len(stated) < len(parts) {
		edited := slices.ContainsFunc(parts, func(p *sentPart) bool { return p.edited })
		if !edited || item.Get("type").Is(reasoningType) { // it need not repeat what was streamed, and may be signed
			return item
		}
		return item.With(list.key, partValues(parts))
	}
	var edits []rawjson.Edit
	for i, p := range parts {
		if part := p.agreed(stated[i]); !bytes.Equal(part, stated[i]) {
			edits = append(edits, rawjson.Edit{Old: stated[i], New: part})
		}
	}
	if edits == nil {
		return item
	}
	return rawjson.Apply(item, edits)
}

// part returns the part that an event names, or else the latest.
func (it *sentItem) part(list *partList, o *outgoing) *sentPart {
	parts := it.parts[list.number]
	if len(parts) > 1 {
		index := o.data.Get(list.indexKey).IntOr(core.NoIndex)
		for _, p := range slices.Backward(parts) {
			if p.index == index {
				return p
			}
		}
	}
	if len(parts) == 0 {
		return nil
	}
	return parts[len(parts)-1]
}

// nextPart returns the index for a new part.
func (it *sentItem) nextPart(list *partList) int {
	if parts := it.parts[list.number]; len(parts) > 0 {
		return parts[len(parts)-1].index + 1
	}
	return 0
}

// settleText notes the start or end of a part, and makes the event agree with the part's text.
func (it *sentItem) settleText(o *outgoing) {
	for _, form := range textForms {
		switch list := form.list; o.kind {
		case list.added:
			part := o.data.Get("part")
			it.parts[list.number] = append(it.parts[list.number], &sentPart{
				index: o.data.Get(list.indexKey).IntOr(it.nextPart(list)), form: formOfPart(part), value: slices.Clone(part),
				ours: !o.theirs && !o.implied, unsaid: o.implied,
			})
		case form.done:
			if p := it.part(list, o); p != nil {
				if p.differs(o.data.Get(form.key)) {
					o.set(form.key, rawjson.String(p.text))
				}
				p.ended = true
			}
		case list.done:
			if p := it.part(list, o); p != nil {
				o.set("part", p.agreed(o.data.Get("part")))
				p.ended, p.closed = true, true
			}
		default:
			continue
		}
		return
	}
}

func (s *encoder) passDelta(dst []byte, form *textForm, e *core.Event, o *outgoing) []byte {
	if form.kind == core.Reasoning {
		s.reasoning = form
	}
	it := s.current[e.Index]
	if it == repeated {
		return dst
	}
	if it == nil || len(it.parts[form.list.number]) == 0 {
		return s.say(dst, form, e.Text) // the turn has dropped the item's start
	}
	p := it.part(form.list, o)
	p.form, p.text = form, rawjson.Join(p.text, e.Text)
	if it.asCame && e.Raw != nil && s.streams {
		if out, ok := s.renumber(dst, e.Raw); ok {
			return out
		}
	}
	return s.writeInner(dst, it, o)
}

func (s *encoder) Say(dst []byte, kind core.Kind, text []byte) []byte {
	if s.closed {
		s.takeBackCalls()
	}
	if kind == core.Reasoning {
		return s.say(dst, cmp.Or(s.reasoning, summaryText), text)
	}
	return s.say(dst, answerText, text)
}

func (s *encoder) say(dst []byte, form *textForm, text []byte) []byte {
	if len(text) == 0 {
		return dst
	}
	s.changed = true
	it := s.openItem(form.item)
	if it == nil {
		dst, it = s.addItem(dst, core.NoIndex, own(typeItemAdded, "item", emptyItem(form.item, nil)), false)
	}
	parts := &it.parts[form.list.number]
	if n := len(*parts); n == 0 || (*parts)[n-1].ended || (*parts)[n-1].form != form {
		if it.source == core.NoIndex { // nobody else will
			dst = s.closeParts(dst, it, nil, true)
		}
		added := own(form.list.added, form.list.indexKey, it.nextPart(form.list), "part", form.emptyPart())
		it.settleText(added)
		dst = s.writeInner(dst, it, added)
	}
	p := (*parts)[len(*parts)-1]
	p.text, p.edited = rawjson.Join(p.text, text), true
	for piece := range rawjson.Pieces(text, core.MaxPiece) {
		dst = s.writeInner(dst, it, &outgoing{kind: form.delta, data: form.textEvent(form.delta, p.index, "delta", piece)})
	}
	return dst
}

// openItem returns the latest item of a kind that is still open, or nil.
func (s *encoder) openItem(kind string) *sentItem {
	for _, it := range slices.Backward(s.unfinished()) {
		if it.kind == kind && !it.closed {
			return it
		}
	}
	return nil
}

// closeParts writes the done events that an item's parts lack: all, or only those that we
// announced. item is its final form, if that is known.
func (s *encoder) closeParts(dst []byte, it *sentItem, item rawjson.Value, all bool) []byte {
	for _, list := range partLists {
		var stated []rawjson.Value
		for at, p := range it.parts[list.number] {
			if p.closed || p.unsaid || !all && !p.ours {
				continue
			}
			if stated == nil {
				stated = item.Get(list.key).List()
			}
			part := partValues([]*sentPart{p}).First()
			if at < len(stated) {
				part = stated[at]
			}
			if !p.ended && p.form != nil {
				dst = s.writeInner(dst, it, &outgoing{kind: p.form.done, data: p.form.textEvent(p.form.done, p.index, p.form.key, p.text)})
			}
			p.ended, p.closed = true, true
			dst = s.writeInner(dst, it, own(list.done, list.indexKey, p.index, "part", part))
		}
	}
	return dst
}
