package interactions

import (
	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

var remedies = map[string]history.Remedy{
	history.EmptyText:        cureEmptyText,
	history.RefusedReasoning: cureRefusedReasoning,
}

func (historyShape) Remedy(kind string) history.Remedy { return remedies[kind] }

func cureEmptyText(e *history.Editor, _ string) {
	pruning := history.DropEmptyText(history.Unless(func(content rawjson.Value) bool {
		return content.Get("type").Is("text") && history.IsBlankText(content.Get("text"))
	}))
	pruning.Spares = func(m *history.Message) bool { return m.Content == nil }
	e.Prune(pruning)
}

func cureRefusedReasoning(e *history.Editor, _ string) {
	for at, m := range e.Messages {
		if m.Raw.Get("type").Is(thought) {
			e.Replace(at, "removed refused reasoning")
		}
	}
}
