package history

import (
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// Checkpoint returns how many messages at the start of a request's conversation
// need neither healing nor the given cures, and leave no call open. It also returns
// the changes that those would make; if there are none, the count means nothing.
func Checkpoint(shape Shape, body []byte, cures ...core.Cure) (keep int, faults []Change) {
	l := open(shape)
	defer l.close()
	if !l.read(body, Options{}) {
		return 0, nil
	}
	l.examine()
	for _, cure := range cures {
		_, changes := Cure(shape, body, cure)
		l.changes = append(l.changes, slices.DeleteFunc(changes, func(c Change) bool { return c.Message == NoMessage })...)
	}
	slices.SortStableFunc(l.changes, byMessage)
	if len(l.changes) == 0 {
		return 0, nil
	}
	// A turn goes as a whole, so that no reasoning is left without what it led to.
	keep = l.messages[l.changes[0].Message].run
	for _, p := range slices.Backward(l.parts) {
		if p.message < keep && !p.IsResult && p.mate != none && l.parts[p.mate].message >= keep {
			keep = l.messages[p.message].run
		}
	}
	return keep, l.changes
}

// Entries counts messages, and the calls and results in them, as MaxEntries does.
func Entries(shape Shape, messages []rawjson.Value) int {
	var parts []Part
	n := len(messages)
	for _, raw := range messages {
		parts = shape.Read(&Message{Raw: raw}, parts[:0])
		n += len(parts)
	}
	return n
}
