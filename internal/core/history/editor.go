package history

import (
	"bytes"
	"slices"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// An Editor is a request as a Remedy sees it. It collects changes, which show only when the Remedy has returned.
type Editor struct {
	Request  rawjson.Value
	Messages []Message

	ledger     *ledger
	kind       string
	unprompted bool
	replaced   map[int][]rawjson.Value
	outside    []rawjson.Edit
}

// Parts returns the calls and results of a message.
func (e *Editor) Parts(at int) []Part { return e.ledger.partsOf(&e.Messages[at]) }

// RoleAt returns a message's role, which is Other outside the conversation.
func (e *Editor) RoleAt(at int) Role {
	if at < 0 {
		return Other
	}
	return e.ledger.roleAt(at)
}

// TurnStart returns the first of the model's consecutive messages that the one at is among.
func (e *Editor) TurnStart(at int) int {
	if at >= len(e.Messages) {
		return at
	}
	return e.Messages[at].run
}

// Replace puts messages, or none, in the place of one.
func (e *Editor) Replace(at int, detail string, messages ...rawjson.Value) {
	e.replaced[at] = messages
	e.ledger.changes = append(e.ledger.changes, Change{Kind: e.kind, Message: at, Detail: detail})
}

// ReplaceOutside replaces old, a slice of the request outside its conversation, if with differs from it.
func (e *Editor) ReplaceOutside(old, with []byte, detail string) {
	if !bytes.Equal(old, with) {
		e.outside = append(e.outside, rawjson.Edit{Old: old, New: with})
		e.ledger.changes = append(e.ledger.changes, Change{Kind: e.kind, Message: NoMessage, Detail: detail})
	}
}

// ReplacePart puts raw in the place of a call or result.
func (e *Editor) ReplacePart(p *Part, raw rawjson.Value, detail string) {
	p.edited = raw
	e.ledger.note(e.kind, p, detail)
}

// FirstCall returns the first call in a message, or nil.
func (e *Editor) FirstCall(at int) *Part {
	parts := e.Parts(at)
	if i := slices.IndexFunc(parts, func(p Part) bool { return !p.IsResult }); i >= 0 {
		return &parts[i]
	}
	return nil
}

func (e *Editor) entries() []entry {
	out := make([]entry, 0, len(e.Messages))
	for at := range e.Messages {
		m := &e.Messages[at]
		values, replaced := e.replaced[at]
		if !replaced {
			out = append(out, entry{e.ledger.mended(m), m.Raw})
			continue
		}
		entries := added(values...)
		if len(entries) > 0 { // the message itself is the one that is unchanged, or else the first
			entries[max(0, slices.IndexFunc(values, func(v rawjson.Value) bool { return bytes.Equal(v, m.Raw) }))].old = m.Raw
		}
		out = append(out, entries...)
	}
	return out
}

// Filter returns a list of blocks with each replaced by what edit makes of it, which
// is nil to drop it. If that changes nothing, or content holds no blocks, it returns content itself.
func Filter(content rawjson.Value, edit func(block rawjson.Value) rawjson.Value) rawjson.Value {
	var kept []entry
	changed := false
	for block := range Each(content) {
		e := entry{value: edit(block)}
		changed = changed || !bytes.Equal(e.value, block)
		if content.IsArray() {
			e.old = block
		}
		if e.value != nil {
			kept = append(kept, e)
		}
	}
	switch {
	case !changed:
		return content
	case len(kept) == 0:
		return rawjson.Array()
	}
	return relist(content, kept)
}

// Prepend returns an array of blocks with one more at its start.
func Prepend(block, content rawjson.Value) rawjson.Value {
	entries := added(block)
	for _, old := range content.Elements() {
		entries = append(entries, entry{old, old})
	}
	return relist(content, entries)
}
