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

	asCame  bool // it has the index and id that the upstream gave it
	renamed bool // its id is ours
	earlier bool // nothing may follow it directly but a message, since what did is lost

	value  rawjson.Value // as in output_item.added, and then as in output_item.done
	closed bool
	parts  [2][]*sentPart // by partList

	done *outgoing // for a call, its output_item.done
}

// repeated stands for an item that an earlier attempt has shown. Its events are dropped.
var repeated = &sentItem{closed: true}

func (s *encoder) passItemEvent(dst []byte, source int, o *outgoing) []byte {
	it := s.current[source]
	switch {
	case o.kind == typeItemAdded && s.repeats(o.data.Get("item")):
		s.follow(source, repeated)
		return dst
	case o.kind == typeItemAdded:
		dst, _ = s.addItem(dst, source, o, false)
		return dst
	case it == nil && o.kind == typeItemDone && encrypted(o.data.Get("item")):
		return s.passUnannounced(dst, o)
	case it == nil || it == repeated:
		return dst // the turn has dropped the item's start
	case o.kind == typeItemDone:
		return s.closeItem(dst, it, o)
	}
	it.settleText(o)
	return s.writeInner(dst, it, o)
}

// repeats reports whether a retry begins an item that the client has whole. What follows is then its own next item.
func (s *encoder) repeats(item rawjson.Value) bool {
	it := s.ids[item.Get("id").Text()]
	if !s.inherited || it == nil || !it.closed || it.kind == messageType || !item.Get("type").Is(it.kind) {
		return false
	}
	it.earlier = false
	return true
}

// passUnannounced writes a retry's item that only its end showed to be encrypted, so that its start was dropped.
func (s *encoder) passUnannounced(dst []byte, o *outgoing) []byte {
	item := o.data.Get("item")
	it := s.ids[item.Get("id").Text()]
	if it == nil {
		if cut := s.openItem(reasoningType); cut != nil && !cut.renamed { // it will never get its own encrypted content
			dst = s.Interrupt(dst)
		}
		dst, it = s.addItem(dst, core.NoIndex, own(typeItemAdded, "item", begun(item)), false)
	}
	it.earlier = false
	return s.closeItem(dst, it, o)
}

// follow makes it the item that events with the Index source belong to.
func (s *encoder) follow(source int, it *sentItem) {
	if s.current == nil {
		s.current = map[int]*sentItem{}
	}
	s.current[source] = it
}

// writeInner writes an event that belongs to an item.
func (s *encoder) writeInner(dst []byte, it *sentItem, o *outgoing) []byte {
	if !s.streams {
		return dst
	}
	if it.renamed || !o.theirs && o.data.Get("item_id") == nil {
		o.set("item_id", it.id)
	}
	return s.write(dst, it.place(o))
}

// place gives an event the item's index.
func (it *sentItem) place(o *outgoing) *outgoing {
	if it.asCame && o.theirs {
		return o
	}
	return o.set("output_index", rawjson.Int(it.index))
}

// addItem writes output_item.added, after closing the items that nobody else will.
// An id that is taken is passed on, unless the item has been renamed or moved, or is a retry's.
func (s *encoder) addItem(dst []byte, source int, o *outgoing, renamed bool) ([]byte, *sentItem) {
	dst = s.begin(dst)
	for _, it := range s.unfinished() {
		if it.source == core.NoIndex {
			dst = s.closeItem(dst, it, nil)
		}
	}
	item := o.data.Get("item")
	it := &sentItem{source: source, kind: itemKind(&incoming{item: item}), id: slices.Clone(idOf(item.Get("id")))}
	if last := s.last(); last != nil && last.earlier && it.kind != messageType {
		dst = s.endReasoning(dst)
	}
	it.index = len(s.items)
	inPlace := it.index == o.data.Get("output_index").IntOr(core.NoIndex)
	s.claimID(it, (renamed || !inPlace || s.inherited) && it.kind != reasoningType && !encrypted(item))
	it.asCame = inPlace && !it.renamed
	it.value = slices.Clone(amend(item, "id", it.id.Or(item.Get("id"))))
	s.items = append(s.items, it)
	if source != core.NoIndex {
		s.follow(source, it)
	}
	return s.write(dst, it.place(o.set("item", it.value))), it
}

func (s *encoder) last() *sentItem {
	if len(s.items) == 0 {
		return nil
	}
	return s.items[len(s.items)-1]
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

// claimID gives a new item an id of ours if it needs one and has none, or if its own is taken and may be replaced.
func (s *encoder) claimID(it *sentItem, mayReplace bool) {
	prefix, needed := idPrefixes[it.kind]
	if it.id == nil && needed || mayReplace && s.ids[it.id.Text()] != nil {
		it.id, it.renamed = rawjson.String(cmp.Or(prefix, "item_")+inventedMark+rand.Text()), true
	}
	if s.ids == nil {
		s.ids = map[string]*sentItem{}
	}
	if it.id != nil {
		s.ids[it.id.Text()] = it
	}
}
