package heal

import (
	"bytes"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/dialect"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// recoveryMark is the kind of Change for something that the proxy added while it recovered a turn.
const recoveryMark = "history-recovery-mark"

// restore takes those marks out, as the proxy does with every request. It must be t's first step.
func restore(d dialect.Entry, t *history.Treatment) {
	restorer, ok := d.Dialect.(core.Restorer)
	if !ok {
		return
	}
	body := restorer.Restore(t.Body)
	if body == nil {
		return
	}
	messagesOf := func(body []byte) []rawjson.Value { return rawjson.Value(history.List(t.Shape, body)).List() }
	vanishes := func(message rawjson.Value) bool {
		alone := restorer.Restore(rawjson.Object(t.Shape.Rules().ListKey, rawjson.Array(message)))
		return alone != nil && len(messagesOf(alone)) == 0
	}
	note := func(at int) {
		t.Changes = append(t.Changes, history.Change{Kind: recoveryMark, Message: at, Detail: "took out what wholecall added when it recovered a turn"})
	}

	before, after := messagesOf(t.Body), messagesOf(body)
	for at, message := range before {
		kept := len(t.Origins)
		same := kept < len(after) && bytes.Equal(message, after[kept])
		if !same {
			note(at)
		}
		if same || kept < len(after) && (len(before)-at == len(after)-kept || !vanishes(message)) {
			t.Origins = append(t.Origins, at)
		}
	}
	for len(t.Origins) < len(after) {
		t.Origins = append(t.Origins, history.NoMessage)
	}
	if t.Changes == nil {
		note(history.NoMessage)
	}
	t.Body = body
}
