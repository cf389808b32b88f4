package history

import (
	"slices"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// separateResultsFromUser lets the model speak between its results and the user's next words.
func separateResultsFromUser(e *Editor, _ string) {
	const detail = "added a short model message between results and the user's words"
	l := e.ledger
	bridge := l.shape.Model(rawjson.String(bridgeNote))
	for at := range e.Messages {
		m := &e.Messages[at]
		if m.Role != Tool && m.Role != User || !l.hasResult(at) {
			continue
		}
		if results, words := e.splitResults(at); words != nil {
			e.Replace(at, detail, m.Raw.With(l.rules.ContentKey, results), bridge, l.shape.User(words))
		} else if e.RoleAt(at+1) == User && !l.hasResult(at+1) {
			e.Replace(at, detail, m.Raw, bridge)
		}
	}
}

// letUserOpen puts a line of the user's before a conversation that the model opens, as it may after trimming.
// Unprompted, it does so only if the model opens with a call.
func letUserOpen(e *Editor, _ string) {
	l := e.ledger
	first := slices.IndexFunc(e.Messages, func(m Message) bool { return m.Role != Other || m.Stored })
	if l.stored || e.RoleAt(first) != Model {
		return
	}
	start := first
	for e.Messages[start].Binds && e.RoleAt(start+1) == Model { // reasoning belongs to what follows it
		start++
	}
	if !e.unprompted || e.FirstCall(start) != nil {
		opening := l.shape.User(rawjson.Array(l.shape.Text(rawjson.String(openingNote))))
		e.Replace(first, "added a short user message before the model's first", opening, e.Messages[first].Raw)
	}
}

// splitResults parts a message's blocks after its last result. words is nil if no text follows that.
func (e *Editor) splitResults(at int) (results, words rawjson.Value) {
	if e.ledger.rules.Layout != Blocks {
		return nil, nil
	}
	parts, blocks := e.Parts(at), e.Messages[at].Content.List()
	end := 1 + slices.IndexFunc(blocks, func(block rawjson.Value) bool { return &block[0] == &parts[len(parts)-1].Raw[0] })
	if !slices.ContainsFunc(blocks[end:], func(block rawjson.Value) bool { return block.Get("text").IsString() }) {
		return nil, nil
	}
	return rawjson.Array(blocks[:end]...), rawjson.Array(blocks[end:]...)
}
