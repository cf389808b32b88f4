package responses

import (
	"regexp"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

var remedies = map[string]history.Remedy{
	history.EmptyText:         cureEmptyText,
	history.ItemID:            cureItemIDs,
	history.NoReasoning:       cureNoReasoning,
	history.RefusedReasoning:  cureRefusedReasoning,
	history.UnpairedReasoning: cureUnpairedReasoning,
	history.StoredCall:        cureStoredCall,
}

func (historyShape) Remedy(kind string) history.Remedy { return remedies[kind] }

func cureEmptyText(e *history.Editor, _ string) {
	isText := history.OfType("input_text", "output_text", "text")
	pruning := history.DropEmptyText(history.Unless(func(part rawjson.Value) bool {
		return isText(part) && history.IsBlankText(part.Get("text"))
	}))
	pruning.Spares = func(m *history.Message) bool { return m.Rich } // any item but a message
	e.Prune(pruning)
}

// inputIDPrefixes has what the id of an input item must start with, by the item's type.
var inputIDPrefixes = map[string]string{
	"message": "msg", "reasoning": "rs",
	"function_call": "fc", "function_call_output": "fc",
	"custom_tool_call": "ctc", "custom_tool_call_output": "ctco",
}

var inputIDForm = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// inputType returns an input item's type, which a message may leave out.
func inputType(item rawjson.Value) string {
	if kind := item.Get("type").Text(); kind != "" || !item.Get("role").Present() {
		return kind
	}
	return messageType
}

// cureItemIDs drops the ids that are repeated, of the wrong form, or like the refused one in type and prefix.
func cureItemIDs(e *history.Editor, refused string) {
	refusedType, seen := "", map[string]bool{}
	if at := indexOfInput(e, refused); at >= 0 {
		refusedType = inputType(e.Messages[at].Raw)
	}
	refusedPrefix, _, _ := strings.Cut(refused, "_")
	for at, m := range e.Messages {
		kind, id := inputType(m.Raw), m.Raw.Get("id").Text()
		if !m.Raw.Get("id").IsString() || m.Stored || kind == "" || pairsByOwnID(kind, m.Raw) {
			continue
		}
		flawed := seen[id] || !inputIDForm.MatchString(id) || !strings.HasPrefix(id, inputIDPrefixes[kind]) ||
			kind == refusedType && strings.HasPrefix(id, refusedPrefix)
		seen[id] = true
		switch {
		case !flawed:
		case m.Binds && m.Raw.Get("encrypted_content").Blank():
			e.Replace(at, "removed reasoning that is known only by a refused id")
		default:
			e.Replace(at, "removed an item's refused id", m.Raw.Without("id"))
		}
	}
}

// pairsByOwnID reports whether an item's id does what call_id does for others.
func pairsByOwnID(kind string, item rawjson.Value) bool {
	return kind == "mcp_approval_request" || kind == "local_shell_call_output" && !item.Get("call_id").Present()
}

func indexOfInput(e *history.Editor, id string) int {
	return slices.IndexFunc(e.Messages, func(m history.Message) bool { return id != "" && m.Raw.Get("id").Is(id) })
}

// cureNoReasoning is for other models' servers of this API, which want reasoning back as plain text.
func cureNoReasoning(e *history.Editor, _ string) {
	text := rawjson.Object("type", "reasoning_text", "text", " ")
	reasoning := rawjson.Object("type", "reasoning", "summary", rawjson.Array(), "content", rawjson.Array(text))
	for at, m := range e.Messages {
		if m.Role == history.Model && e.TurnStart(at) == at && !m.Binds {
			e.Replace(at, "added blank reasoning", reasoning, m.Raw)
		}
	}
}

// cureRefusedReasoning removes reasoning from the refused item's turn on. A refusal
// names only the first such item, and what spoilt that one has often spoilt the rest.
func cureRefusedReasoning(e *history.Editor, refused string) {
	from := indexOfInput(e, refused)
	if from < 0 && refused != "" {
		return
	}
	for at := e.TurnStart(max(from, 0)); at < len(e.Messages); at++ {
		if e.Messages[at].Binds {
			e.Replace(at, "removed refused reasoning")
		} else {
			untie(e, at)
		}
	}
}

// cureUnpairedReasoning removes reasoning that leads to nothing, and unties the items whose reasoning is gone.
func cureUnpairedReasoning(e *history.Editor, _ string) {
	for start, end := 0, 0; start < len(e.Messages); start = end {
		end = start + 1
		for end < len(e.Messages) && e.TurnStart(end) == start {
			end++
		}
		for at := start; at < end && !e.Messages[at].Binds; at++ {
			untie(e, at)
		}
		for at := end - 1; at >= start && e.Messages[at].Binds; at-- {
			e.Replace(at, "removed reasoning that nothing follows")
		}
	}
}

// untie removes the id by which the provider would look for the reasoning before a message or call.
func untie(e *history.Editor, at int) {
	m := &e.Messages[at]
	switch inputType(m.Raw) {
	case "message", "function_call", "custom_tool_call":
		if m.Role == history.Model && m.Raw.Get("id").Present() {
			e.Replace(at, "removed an id that ties an item to missing reasoning", m.Raw.Without("id"))
		}
	}
}

// cureStoredCall answers a call that the server has stored, but the client has not. where is its type and its id.
func cureStoredCall(e *history.Editor, where string) {
	kind, id, _ := strings.Cut(where, " ")
	input := e.Request.Get("input")
	stored := slices.ContainsFunc(historyStoredKeys, func(key string) bool { return !e.Request.Get(key).Blank() })
	if !stored || id == "" || input == nil || slices.ContainsFunc(input.List(), func(item rawjson.Value) bool { return item.Get("call_id").Is(id) }) {
		return
	}
	const detail = "added an error result for a call that only the server has"
	shape, call := historyShape{}, history.Part{Raw: rawjson.Object("type", kind), ID: rawjson.String(id)}
	answer := shape.Result(&call, history.UnknownOutcome, true)
	switch {
	case input.IsString():
		e.ReplaceOutside(input, rawjson.Array(append(answer, shape.User(rawjson.Array(shape.Text(input))))...), detail)
	case len(e.Messages) > 0:
		e.Replace(0, detail, append(answer, e.Messages[0].Raw)...)
	}
}
