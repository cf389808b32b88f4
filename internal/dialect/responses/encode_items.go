package responses

import (
	"cmp"
	"crypto/rand"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A sentItem is what the client has been told of one output item.
type sentItem struct {
	index  int
	source int // the Index of its events, or NoIndex if no more will come
	kind   string
	id     rawjson.Value

	asCame    bool // it has the index and id that the upstream gave it
	anonymous bool // the upstream announced it without an id

	value  rawjson.Value // as in output_item.added, and then as in output_item.done
	closed bool
	parts  [2][]*sentPart // by partList

	done *outgoing // for a call, its output_item.done
}

func (s *encoder) passItemEvent(dst []byte, source int, o *outgoing) []byte {
	it := s.current[source]
	switch {
	case o.kind == typeItemAdded:
		dst, _ = s.addItem(dst, source, o)
		return dst
	case it == nil:
		return dst // the turn has dropped the item's start
	case o.kind == typeItemDone:
		return s.closeCalls(s.closeItem(dst, it, o))
	}
	it.settleText(o)
	return s.writeInner(dst, it, o)
}

// writeInner writes an event that belongs to an item.
func (s *encoder) writeInner(dst []byte, it *sentItem, o *outgoing) []byte {
	if !s.streams {
		return dst
	}
	return s.write(dst, o.set("item_id", it.id).set("output_index", rawjson.Int(it.index)))
}

// addItem writes output_item.added, after closing the items that nobody else will.
func (s *encoder) addItem(dst []byte, source int, o *outgoing) ([]byte, *sentItem) {
	dst = s.begin(dst)
	for _, it := range s.unfinished() {
		if it.source == core.NoIndex && !it.closed {
			dst = s.closeItem(dst, it, nil)
		}
	}
	item := o.data.Get("item")
	it := &sentItem{index: len(s.items), source: source, kind: itemKind(&frame{item: item})}
	given := idOf(item.Get("id"))
	it.id, it.anonymous = s.claimID(given, it.kind), given == nil
	it.asCame = it.index == source && sameValue(it.id, given)
	it.value = slices.Clone(amend(item, "id", it.id))
	if s.items = append(s.items, it); source != core.NoIndex {
		if s.current == nil {
			s.current = map[int]*sentItem{}
		}
		s.current[source] = it
	}
	return s.write(dst, o.set("item", it.value).set("output_index", rawjson.Int(it.index))), it
}

// unfinished returns the items from the first that is open.
func (s *encoder) unfinished() []*sentItem {
	for s.finished < len(s.items) && s.items[s.finished].closed {
		s.finished++
	}
	return s.items[s.finished:]
}

var idPrefixes = map[string]string{
	messageType: "msg_", reasoningType: "rs_", functionForm.item: functionForm.idPrefix, customForm.item: customForm.idPrefix,
}

// inventedMark follows the prefix of an item id that no provider knows. The JavaScript SDKs
// refuse an item without an id, so one must be made up; the mark lets a later request's
// reference to it be told from one to a stored item.
const inventedMark = "wholecall"

// claimID returns the id for a new item: the given one, unless that is missing or taken.
func (s *encoder) claimID(given rawjson.Value, kind string) rawjson.Value {
	if s.ids == nil {
		s.ids = map[string]bool{}
	}
	if id := given.Text(); id != "" && !s.ids[id] {
		s.ids[id] = true
		return slices.Clone(given)
	}
	prefix, known := idPrefixes[kind]
	if !known && given == nil {
		return nil
	}
	return rawjson.String(cmp.Or(prefix, "item_") + inventedMark + rand.Text())
}

// closeItem writes output_item.done, and before it whatever the item's parts lack.
// If the upstream has not closed the item, o is nil.
func (s *encoder) closeItem(dst []byte, it *sentItem, o *outgoing) []byte {
	switch {
	case it.closed:
		return dst
	case it.done != nil:
		o = it.done
	case o == nil:
		// The upstream's final output may have parts of it that the turn has dropped.
		o, it.source = own(typeItemDone, "item", it.asSent()), core.NoIndex
	}
	item := it.final(o.data.Get("item"))
	dst = s.closeParts(dst, it, item)
	it.value, it.closed = slices.Clone(item), true
	return s.write(dst, o.set("item", item).set("output_index", rawjson.Int(it.index)))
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
	if it.anonymous && encrypted(item) && idOf(item.Get("id")) != nil {
		return item // its id may be part of what is encrypted
	}
	return amend(item, "id", it.id)
}
