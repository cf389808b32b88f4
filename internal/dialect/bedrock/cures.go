package bedrock

import (
	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

var remedies = map[string]history.Remedy{
	history.EmptyText:        cureEmptyText,
	history.ServerResult:     history.RejoinServerResults(readServerBlock),
	history.RefusedReasoning: func(e *history.Editor, where string) { e.Prune(e.DropReasoning(where, isReasoningBlock)) },
}

func (historyShape) Remedy(kind string) history.Remedy { return remedies[kind] }

func isReasoningBlock(block rawjson.Value) bool { return block.Get("reasoningContent").Present() }

func readServerBlock(block rawjson.Value) (id string, isResult bool) {
	if call := block.Get("toolUse"); call.Get("type").Is("server_tool_use") {
		return call.Get("toolUseId").Text(), false
	}
	return block.Get("toolResult", "toolUseId").Text(), true
}

func cureEmptyText(e *history.Editor, _ string) {
	e.PruneInstructions("system", withoutEmptyText)
	pruning := history.DropEmptyText(withoutEmptyText)
	pruning.NeedText = isReasoningBlock
	e.Prune(pruning)
}

func withoutEmptyText(block rawjson.Value) rawjson.Value {
	if history.IsBlankText(block.Get("text")) {
		return nil
	}
	content := block.Get("toolResult", "content")
	if content.Blank() && !block.Get("toolResult", "status").Is("error") {
		return block
	}
	content = history.Filter(content, withoutEmptyText)
	if content.Blank() { // a result needs some content
		content = rawjson.Array(rawjson.Object("json", rawjson.Object("output", "")))
	}
	return block.WithPath(content, "toolResult", "content")
}
