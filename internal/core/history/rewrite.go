package history

import (
	"bytes"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// An entry is one value of an array that is being written again.
type entry struct {
	value rawjson.Value
	old   rawjson.Value // what it replaces in the old array, if anything
}

func added(values ...rawjson.Value) []entry {
	entries := make([]entry, len(values))
	for i, value := range values {
		entries[i].value = value
	}
	return entries
}

const (
	jsonSpace = " \t\r\n"
	maxIndent = 64 // of new entries, which copy that of the first
)

// relist returns an array of entries that keeps the spacing of the old one.
func relist(old rawjson.Value, entries []entry) rawjson.Value {
	if !old.IsArray() || old.Blank() {
		old = rawjson.Array()
	}
	first := len(old) - len(bytes.TrimLeft(old[1:], jsonSpace))
	indent := old[max(1, first-maxIndent):first]
	size := first + 1
	for _, e := range entries {
		size += len(e.value) + 1 + len(indent)
	}
	out := append(make(rawjson.Value, 0, size), old[:first]...)
	for i, e := range entries {
		switch at := rawjson.Offset(old, e.old); {
		case i == 0:
		case e.old != nil && at > first:
			out = append(out, old[len(bytes.TrimRight(old[:at], jsonSpace+",")):at]...)
		default:
			out = append(append(out, ','), indent...)
		}
		out = append(out, e.value...)
	}
	return append(out, old[len(bytes.TrimRight(old[:len(old)-1], jsonSpace)):]...)
}

// rewrite returns the healed messages.
func (l *ledger) rewrite() []entry {
	if l.rules.Layout == Blocks {
		return l.rewriteBlocks()
	}
	return l.rewriteFlat()
}

// mended returns a message with its parts' edits made, and nothing moved.
func (l *ledger) mended(m *Message) rawjson.Value {
	var edits []rawjson.Edit
	for _, p := range l.partsOf(m) {
		if p.edited != nil {
			edits = append(edits, rawjson.Edit{Old: p.Raw, New: p.edited})
		}
	}
	raw := m.Instead.Or(m.Raw)
	if edits != nil {
		raw = rawjson.Apply(raw, edits)
	}
	if m.EmptyCalls {
		raw = raw.Without("tool_calls")
		if !m.Content.Present() && m.first == m.end {
			raw = raw.With(l.rules.ContentKey, "")
		}
	}
	return raw
}

// astray reports whether p is a result that has to leave its place.
func (l *ledger) astray(p *Part) bool { return p.IsResult && !p.placed && !l.rules.Unpaired }

// lacks reports whether p is a call whose result has to be put next to it.
func (l *ledger) lacks(p *Part) bool {
	if p.IsResult || l.rules.Unpaired {
		return false
	}
	if p.mate == none {
		return !p.Optional
	}
	return !l.parts[p.mate].placed
}

// answer returns a call's own result, or else one that says that there is none.
func (l *ledger) answer(call *Part) []entry {
	if call.mate != none {
		return added(l.parts[call.mate].current())
	}
	return added(l.shape.Result(call, UnknownOutcome, true)...)
}

func (l *ledger) movedNote() rawjson.Value { return l.shape.Text(rawjson.String(movedNote)) }

// rewriteFlat writes a layout in which every result is an entry of the list.
func (l *ledger) rewriteFlat() []entry {
	var (
		out, owed, quotes []entry
		owedAfter         int  // the message that owed results must not come before
		awaited           int  // results that stay in place, and are still to come
		moved, modelLast  bool // a result has just left; out ends with the model's words
	)
	for at := range l.messages {
		m := &l.messages[at]
		if parts := l.partsOf(m); len(parts) == 1 && l.astray(&parts[0]) {
			if parts[0].mate == none {
				quotes = append(quotes, entry{value: l.shape.User(rawjson.Array(l.shape.Quote(&parts[0])...))})
			}
			moved = true
		} else {
			out, modelLast = append(out, entry{l.mended(m), m.Raw}), m.Role == Model
			for i := range parts {
				switch p := &parts[i]; {
				case l.lacks(p):
					owed, owedAfter = append(owed, l.answer(p)...), m.last
				case p.mate == none || p.Async || l.parts[p.mate].Async:
				case p.IsResult:
					awaited--
				default:
					awaited++
				}
			}
		}
		if l.roleAt(at+1) == Tool || at < owedAfter {
			continue
		}
		if len(owed) > 0 {
			out, owed, modelLast = append(out, owed...), nil, false
		}
		if awaited > 0 {
			continue // a user message here would part a call from its result
		}
		if moved && modelLast && len(quotes) == 0 {
			// Without this the model would be asked to continue its own message.
			quotes = added(l.shape.User(rawjson.Array(l.movedNote())))
		}
		out, quotes, moved = append(out, quotes...), nil, false
	}
	return out
}
