package history

import (
	"bytes"
	"strconv"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A Pruning takes blocks out of messages.
type Pruning struct {
	Detail string

	// Edit returns a block as it is to stay, or nil.
	Edit func(block rawjson.Value) rawjson.Value

	From     int                            // the first message to look at
	Empty    bool                           // a message that is empty already is a fault too
	Spares   func(m *Message) bool          // messages to pass over; may be nil
	NeedText func(block rawjson.Value) bool // blocks that may not end a turn; may be nil
}

// Prune carries out p. A message that is left empty goes too if the order of roles allows, and otherwise says so.
func (e *Editor) Prune(p Pruning) {
	before := Other // the role of the last message that stays
	for at := range e.Messages {
		m := &e.Messages[at]
		content, changed := p.content(m)
		switch {
		case at < p.From || !changed:
		case e.unprompted && e.ledger.rules.Layout == Messages && m.first != m.end: // calls and results need no text
		case content.Blank() && e.dispensable(at, before):
			e.Replace(at, p.Detail+", and the message that was left empty")
			continue
		default:
			e.Replace(at, p.Detail, m.Raw.With(e.ledger.rules.ContentKey, e.filled(at, content, p.NeedText)))
		}
		before = m.Role
	}
}

func (p *Pruning) content(m *Message) (content rawjson.Value, changed bool) {
	switch {
	case p.Spares != nil && p.Spares(m):
		return nil, false
	case p.Empty && m.isEmpty():
		return rawjson.Array(), true
	}
	content = Filter(m.Content, p.Edit)
	return content, !bytes.Equal(content, m.Content)
}

// isEmpty reports whether a message has blank content, or lacks content that it needs.
func (m *Message) isEmpty() bool {
	if m.Content.Present() {
		return IsBlankText(m.Content) || m.Content.IsArray() && m.Content.Blank()
	}
	return (m.Role == User || m.Role == Model) && m.first == m.end && !m.Stored
}

// dispensable reports whether a message without content can go.
func (e *Editor) dispensable(at int, before Role) bool {
	m := &e.Messages[at]
	if m.Rich || m.first != m.end || at > 0 && e.Messages[at-1].Binds {
		return false
	}
	last := at == len(e.Messages)-1 // words in a last model message would be continued
	return m.Role == Other || m.Role == before || m.Role == e.RoleAt(at+1) || m.Role == Model && last
}

// filled returns a message's content with what it needs in order to be accepted.
func (e *Editor) filled(at int, content rawjson.Value, needText func(rawjson.Value) bool) rawjson.Value {
	l, note := e.ledger, rawjson.String(EmptyNote)
	blocks := content.List()
	switch {
	case len(blocks) > 0 && (needText == nil || !needText(blocks[len(blocks)-1]) || e.RoleAt(at+1) == Model):
		return content
	case l.rules.Layout == Blocks:
		return content.Append(l.shape.Text(note))
	case e.FirstCall(at) != nil:
		return rawjson.Null
	}
	return note
}

// IsBlankText reports whether v is a string of nothing but white space.
func IsBlankText(v rawjson.Value) bool { return v.IsString() && len(bytes.TrimSpace(v.Bytes())) == 0 }

// DropEmptyText is the Pruning for EmptyText.
func DropEmptyText(edit func(block rawjson.Value) rawjson.Value) Pruning {
	return Pruning{Detail: "removed empty text", Edit: edit, Empty: true}
}

// PruneInstructions removes empty text from the blocks under a key of the request.
func (e *Editor) PruneInstructions(key string, edit func(block rawjson.Value) rawjson.Value) {
	old := e.Request.Get(key)
	e.ReplaceOutside(old, Filter(old, edit), "removed empty text from the instructions")
}

// RefusedFrom reads the Where of RefusedReasoning as a message's index. It returns the
// start of that turn, since a turn's reasoning can only go as a whole.
func (e *Editor) RefusedFrom(where string) int {
	at, err := strconv.Atoi(where)
	if err != nil || at < 0 {
		return 0
	}
	return e.TurnStart(at)
}

// DropReasoning is the Pruning for RefusedReasoning. Later reasoning goes too, as its signature covers the earlier.
func (e *Editor) DropReasoning(where string, isReasoning func(block rawjson.Value) bool) Pruning {
	return Pruning{Detail: "removed refused reasoning", From: e.RefusedFrom(where), Edit: Unless(isReasoning)}
}

// Unless returns an edit that drops the blocks which pass a test.
func Unless(drop func(block rawjson.Value) bool) func(rawjson.Value) rawjson.Value {
	return func(block rawjson.Value) rawjson.Value {
		if drop(block) {
			return nil
		}
		return block
	}
}
