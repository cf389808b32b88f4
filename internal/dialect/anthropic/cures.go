package anthropic

import (
	"strings"

	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

var remedies = map[string]history.Remedy{
	history.EmptyText:        cureEmptyText,
	history.ServerResult:     history.RejoinServerResults(readServerBlock),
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
	kind := block.Get("type")
	if kind.Is("text") && history.IsBlankText(block.Get("text")) {
		return nil
	}
	if !kind.Is("tool_result") {
		return block
	}
	content := history.Filter(block.Get("content"), withoutEmptyText)
	if block.Get("is_error").True() && (content.Blank() || history.IsBlankText(content)) { // an error needs some content
		content = rawjson.String(history.EmptyNote)
	}
	return block.With("content", content)
}

// readServerBlock knows the tools that the server runs by how their types end, since new ones keep coming.
func readServerBlock(block rawjson.Value) (id string, isResult bool) {
	switch kind := block.Get("type").Text(); {
	case strings.HasSuffix(kind, "_tool_use"):
		return block.Get("id").Text(), false
	case strings.HasSuffix(kind, "_tool_result"):
		return block.Get("tool_use_id").Text(), true
	}
	return "", false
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
