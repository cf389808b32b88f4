package responses

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A slot is what the decoder knows of one output item.
type slot struct {
	number   int // its place among the attempt's items
	index    int // what the upstream calls that place, or NoIndex
	kind     string
	id       rawjson.Value
	implicit bool // its events began without output_item.added
	closed   bool
	odd      bool          // it has a part or an event that we do not know
	bound    bool          // it is of use only whole, and under its own id
	item     rawjson.Value // in its final form, where Follow may need that

	call  *callState    // set if the client would run it
	parts [2][]partSeen // by partList
}

func (s *slot) hasText() bool { return s.kind == messageType || s.kind == reasoningType }

// named reports whether id is the item's. llama-server uses a call's call_id as its item_id.
func (s *slot) named(id rawjson.Value) bool {
	return id != nil && (bytes.Equal(id, s.id) || s.call != nil && bytes.Equal(id, s.call.id))
}

// The final output repeats the whole response, so the encoder keeps all of it. These
// bound that, far above what one event may hold by default.
const (
	maxPieces = 8192 // items and parts
	maxOutput = 256 << 20
)

func (d *decoder) charge(pieces, size int) {
	d.pieces, d.size = d.pieces+pieces, d.size+size
	if d.pieces > maxPieces || d.size > maxOutput {
		reason := fmt.Sprintf("the response has more than %d items and parts, or more than %d bytes of them", maxPieces, maxOutput)
		d.Fail(core.Ending{Fault: core.UnreadableEvent, Reason: reason})
	}
}

// find returns the item of a kind, or of any if that is empty, that an event belongs to.
// Servers leave out or reuse indexes and rotate ids, so either will do, and failing
// both, the latest item that is open.
func (d *decoder) find(f *incoming, kind string) *slot {
	var byID, byIndex, latest *slot
	for _, s := range slices.Backward(d.slots) {
		if kind != "" && s.kind != kind {
			continue
		}
		sameIndex, sameID := f.index != core.NoIndex && f.index == s.index, s.named(f.itemID)
		comparable := f.index != core.NoIndex && s.index != core.NoIndex
		switch {
		case sameID && (sameIndex || !comparable), sameIndex && f.itemID == nil:
			return s
		case sameID && byID == nil && !s.closed:
			byID = s
		case sameIndex && byIndex == nil:
			byIndex = s
		case !comparable && latest == nil && !s.closed:
			latest = s
		}
	}
	switch {
	case byID != nil:
		return byID
	case byIndex != nil:
		return byIndex
	}
	return latest
}

// reopened returns the call that an output_item.added announces for the second time, before any of its input, or nil.
func (d *decoder) reopened(f *incoming, kind string) *slot {
	if len(d.slots) == 0 {
		return nil
	}
	s := d.slots[len(d.slots)-1]
	if c := s.call; c == nil || s.kind != kind || s.implicit || c.ended || c.hasDelta || c.id == nil || !sameValue(c.id, f.item.Get("call_id")) {
		return nil
	}
	d.Mended.Add(core.CallReopened)
	s.index, s.id = f.index, slices.Clone(f.itemID)
	return s
}

// readdress returns a delta of text that names a call, or one of a call that names another item, as a delta
// of the only open item of its own kind. If there is no such item, it names none.
func (d *decoder) readdress(f *incoming, kind string, ofCall bool) *incoming {
	if d.find(f, kind) != nil {
		return f
	}
	if named := d.find(f, ""); named == nil || (named.call != nil) == ofCall {
		return f
	}
	d.Mended.Add(core.ViewsDisagree)
	open := slices.DeleteFunc(slices.Clone(d.slots), func(s *slot) bool { return s.kind != kind || s.closed })
	if len(open) != 1 {
		return f.with("item_id", nil)
	}
	return f.with("item_id", open[0].id).with("output_index", open[0].index)
}

// findItem is find for an event that holds the item itself.
func (d *decoder) findItem(f *incoming, kind string) *slot {
	callID := idOf(f.item.Get("call_id"))
	if callID != nil {
		for _, s := range d.slots {
			if !s.closed && s.kind == kind && s.named(callID) && (f.index == s.index || f.index == core.NoIndex) {
				return s
			}
		}
	}
	s := d.find(f, kind)
	if s == nil || !s.closed {
		return s
	}
	// A closed item may be said again, under all the same ids. Anything else is another item in its place.
	differs := func(id rawjson.Value) bool { return id != nil && !s.named(id) }
	if f.itemID == nil && callID == nil || differs(f.itemID) || differs(callID) {
		return nil
	}
	return s
}
