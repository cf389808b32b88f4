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
	odd      bool // it has a part or an event that we do not know
	bound    bool // it is encrypted, or may turn out to be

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
