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
	history.ForeignReasoning:  cureForeignReasoning,
	history.UnknownReference:  cureUnknownReference,
	history.LostNamespace:     cureLostNamespace,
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
// Items without reasoning are healthy for a model that does not reason, so only a refusal can ask for that.
func cureUnpairedReasoning(e *history.Editor, where string) {
	for start, end := 0, 0; start < len(e.Messages); start = end {
		end = start + 1
		for end < len(e.Messages) && e.TurnStart(end) == start {
			end++
		}
		for at := start; where != history.Unprompted && at < end && !e.Messages[at].Binds; at++ {
			untie(e, at)
		}
		for at := end - 1; at >= start && e.Messages[at].Binds; at-- {
			e.Replace(at, "removed reasoning that nothing follows")
		}
	}
}

func untie(e *history.Editor, at int) {
	if m := &e.Messages[at]; m.Role == history.Model && len(untied(m.Raw)) < len(m.Raw) {
		e.Replace(at, "removed an id that ties an item to missing reasoning", untied(m.Raw))
	}
}

// cureForeignReasoning removes the plain reasoning that another server wrote.
func cureForeignReasoning(e *history.Editor, _ string) {
	lostIn := -1 // the turn
	for at, m := range e.Messages {
		if m.Binds && !m.Raw.Get("content").Blank() {
			e.Replace(at, "removed another server's reasoning")
			lostIn = e.TurnStart(at)
		} else if e.TurnStart(at) == lostIn {
			untie(e, at)
		}
	}
}

// cureUnknownReference is for an item of a reply that the provider never stored, such as one that was cut off. The
// refusal names only the first such item, so its whole turn goes without references.
func cureUnknownReference(e *history.Editor, refused string) {
	items := e.Request.Get("input").List()
	named := indexOfInput(e, refused)
	if named < 0 || len(items) != len(e.Messages) || e.Messages[named].Instead != nil {
		return
	}
	for start, end := range modelTurns(items) {
		if start <= named && named < end {
			loosen(items[start:end], refused)
			break
		}
	}
	for at, item := range items {
		if item == nil {
			e.Replace(at, "removed an item of a reply that the provider has not stored")
		} else if len(item) < len(e.Messages[at].Raw) {
			untie(e, at)
		}
	}
}

// cureLostNamespace gives a call back the namespace that its client did not store, if only one declares its tool.
func cureLostNamespace(e *history.Editor, _ string) {
	namespaces := map[string][]string{}
	for _, d := range declarations(readCatalog(e.Request.Get("tools"), e.Request.Get("input")).lists) {
		namespaces[d.name] = append(namespaces[d.name], d.namespace)
	}
	for at, m := range e.Messages {
		kind, in := inputType(m.Raw), namespaces[m.Raw.Get("name").Text()]
		if (kind == functionForm.item || kind == customForm.item) && m.Raw.Get("namespace").Blank() && len(in) == 1 && in[0] != "" {
			e.Replace(at, "put back a call's namespace", m.Raw.With("namespace", in[0]))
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
