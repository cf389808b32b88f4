package anthropic

import (
	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

var remedies = map[string]history.Remedy{
	history.EmptyText:        cureEmptyText,
	history.NoReasoning:      cureNoReasoning,
	history.RefusedReasoning: func(e *history.Editor, where string) { e.Prune(e.DropReasoning(where, isSignedBlock)) },
}

func (historyShape) Remedy(kind string) history.Remedy { return remedies[kind] }

var (
	isThinkingBlock = history.OfType("thinking", "redacted_thinking")
	isSignedBlock   = history.OfType("thinking", "redacted_thinking", "connector_text")
)

func cureEmptyText(e *history.Editor, _ string) {
	e.PruneInstructions("system", withoutEmptyText)
	pruning := history.DropEmptyText(withoutEmptyText)
	pruning.NeedText = isThinkingBlock
	e.Prune(pruning)
}

func withoutEmptyText(block rawjson.Value) rawjson.Value {
	switch kind, content := block.Get("type"), block.Get("content"); {
	case kind.Is("text") && history.IsBlankText(block.Get("text")):
		return nil
	case kind.Is("tool_result") && content.IsArray():
		return block.With("content", history.Filter(content, withoutEmptyText))
	}
	return block
}

// cureNoReasoning is for other models' servers of this API, which want thinking back but sign none.
func cureNoReasoning(e *history.Editor, _ string) {
	thinking := rawjson.Object("type", "thinking", "thinking", " ", "signature", "")
	for at, m := range e.Messages {
		if m.Role != history.Model || e.TurnStart(at) != at || isThinkingBlock(m.Content.First()) {
			continue
		}
		content := m.Content
		if content.IsString() {
			content = rawjson.Array(historyShape{}.Text(content))
		}
		e.Replace(at, "added blank thinking", m.Raw.With("content", history.Prepend(thinking, content)))
	}
}
