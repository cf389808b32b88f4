package responses

import (
	"bytes"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// Parse implements [core.Dialect]. Other APIs have paths that end in /responses, such as a form's.
func (Dialect) Parse(r *core.Request) bool {
	var input, tools, choice, store, previous, conversation rawjson.Value
	isTurn := false
	for key, v := range r.Body.Members() {
		switch string(key) {
		case "input":
			input = v
		case "tools":
			tools = v
		case "tool_choice":
			choice = v
		case "store":
			store = v
		case "previous_response_id":
			previous = v
		case "conversation":
			conversation = v
			fallthrough
		case "prompt", "agent", "agent_reference", "multi_agent": // kept by the provider, with their tools
			if !v.Blank() && !v.False() {
				r.ServerMayAct, r.NamesState, isTurn = true, true, isTurn || v.IsObject()
			}
		default:
			readSetting(r, key, v)
		}
	}
	switch {
	case !conversation.Blank():
		r.Storage = core.InConversation
	case !store.False():
		r.Storage = core.ByReplyID
	}
	r.NamesState = r.NamesState || !previous.Blank() || hasItem(input, referenceType)
	r.MoreTools = r.NamesState || hasItem(input, "compaction") // what the provider keeps may have declared tools
	r.ServerMayAct = r.ServerMayAct || hasItem(input, "mcp_approval_response")
	readToolChoice(r, choice, readTools(r, readCatalog(tools, input)))
	return isTurn || previous.IsString() || r.Model != "" || input.IsString() || input.IsArray() || tools.IsArray()
}

func readSetting(r *core.Request, key []byte, v rawjson.Value) {
	switch string(key) {
	case "model":
		r.Model = v.Text()
	case "stream":
		r.Stream = v.True()
	case "background":
		r.ServerMayAct, r.OnlyStreams = r.ServerMayAct || v.True(), v.True()
	case "parallel_tool_calls":
		r.Serial = v.False()
	case "max_output_tokens":
		r.Cap = max(v.IntOr(0), 0)
	case "text":
		format := v.Get("format", "type")
		r.JSONOutput = format.Is("json_object") || format.Is("json_schema")
	case "include":
		if slices.ContainsFunc(v.List(), func(name rawjson.Value) bool { return name.Is("reasoning.encrypted_content") }) {
			r.Binding = core.BindItem
		}
	}
}

// hasItem reports whether a request's input holds an item of a type. Most do not, and are not parsed.
func hasItem(input rawjson.Value, kind string) bool {
	return bytes.Contains(input, rawjson.String(kind)) &&
		slices.ContainsFunc(input.List(), func(item rawjson.Value) bool { return item.Get("type").Is(kind) })
}

// inBackground reports whether the response goes on at the provider when its connection is lost.
func inBackground(r *core.Request) bool {
	return r.ServerMayAct && rawjson.Value(r.Body.JSON()).Get("background").True()
}

// storedID returns the id by which the next request can name a response, or "" if it cannot.
func storedID(r *core.Request, response rawjson.Value) string {
	if r.Storage != core.ByReplyID || response.Get("store").False() {
		return ""
	}
	return response.Get("id").Text()
}
