package responses

import (
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// closeItem writes output_item.done, and before it whatever the item's parts lack.
// If the upstream has not closed the item, o is nil.
func (s *encoder) closeItem(dst []byte, it *sentItem, o *outgoing) []byte {
	switch {
	case it == nil || it.closed:
		return dst
	case it.done != nil:
		o = it.done
	case o == nil:
		// The upstream's final output may have parts of it that the turn has dropped.
		o, it.source = own(typeItemDone, "item", it.asSent()), core.NoIndex
	}
	item := it.final(o.data.Get("item"))
	if !o.implied {
		dst = s.closeParts(dst, it, item, it.source == core.NoIndex)
	}
	it.value, it.closed = slices.Clone(item), true
	return s.write(dst, it.place(o.set("item", item)))
}

// asSent builds the finished form of an item from what the client has seen of it.
func (it *sentItem) asSent() rawjson.Value {
	item := it.value
	for _, list := range partLists {
		if parts := it.parts[list.number]; len(parts) > 0 {
			item = item.With(list.key, partValues(parts))
		}
	}
	switch {
	case !item.Get("status").Present():
		return item
	case it.kind == messageType || it.kind == reasoningType:
		return item.With("status", "completed")
	}
	return item.With("status", "incomplete")
}

// final returns the upstream's view of a finished item, with the id and text that the client has.
func (it *sentItem) final(item rawjson.Value) rawjson.Value {
	for _, list := range partLists {
		if parts := it.parts[list.number]; len(parts) > 0 {
			item = withText(item, list, parts)
		}
	}
	if !it.renamed || encrypted(item) && idOf(item.Get("id")) != nil { // its id may be part of what is encrypted
		return item
	}
	return amend(item, "id", it.id)
}

// endReasoning puts an empty message after encrypted reasoning that has lost
// its next item, without which the provider would not take it back.
func (s *encoder) endReasoning(dst []byte) []byte {
	if last := s.last(); last == nil || !last.closed || last.kind != reasoningType || !encrypted(last.value) {
		return dst
	}
	s.changed = true
	dst, it := s.addItem(dst, core.NoIndex, own(typeItemAdded, "item", emptyItem(messageType, nil)), false)
	added := own(contentPartAdded, contentList.indexKey, 0, "part", answerText.emptyPart())
	it.settleText(added)
	return s.closeItem(s.writeInner(dst, it, added), it, nil)
}

// Interrupt implements [core.Interrupter].
func (s *encoder) Interrupt(dst []byte) []byte {
	it := s.openItem(reasoningType)
	if it == nil {
		return dst
	}
	it.source, it.value = core.NoIndex, it.value.Without("encrypted_content")
	return s.closeItem(s.Say(dst, core.Reasoning, []byte("\n\n"+core.InterruptedLine)), it, nil)
}
