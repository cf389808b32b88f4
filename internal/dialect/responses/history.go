package responses

import (
	"bytes"

	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// History is how the Responses API writes a conversation.
var History history.Shape = historyShape{}

type historyShape struct{}

func (historyShape) Rules() history.Rules {
	return history.Rules{Layout: history.Items, ListKey: "input", ContentKey: "content", StoredKeys: historyStoredKeys, StringArgs: true}
}

var historyStoredKeys = []string{"previous_response_id", "conversation"}

func (historyShape) Habits() history.Habits {
	return history.Habits{
		Rank: 2, CallFinishes: []string{"completed"}, TextFinishes: []string{"completed"},
		RequestKeys: []string{"previous_response_id", "instructions", "max_output_tokens"},
		Owns: func(p *history.Part) bool {
			return !p.Raw.Get("type").Is(functionForm.item) || p.Raw.Get("call_id") != nil
		},
	}
}

// A historyItem holds the fields of an input item that healing looks at.
type historyItem struct {
	kind, role, id, callID, approvalID, name, args, input, execution, environment, async rawjson.Value
}

func (it *historyItem) read(m *history.Message) {
	for key, value := range m.Raw.Members() {
		switch string(key) {
		case "type":
			it.kind = value
		case "role":
			it.role = value
		case "content":
			m.Content = value
		case "id":
			it.id = value
		case "call_id":
			it.callID = value
		case "approval_request_id":
			it.approvalID = value
		case "name":
			it.name = value
		case "arguments":
			it.args = value
		case "input", "action", "actions", "operation":
			it.input = value.Or(it.input)
		case "execution":
			it.execution = value
		case "environment":
			it.environment = value
		case "async":
			it.async = value
		}
	}
}

func (historyShape) Read(m *history.Message, parts []history.Part) []history.Part {
	var it historyItem
	it.read(m)
	kind := it.kind.Bytes()
	switch {
	case it.role.Present() || string(kind) == "message":
		m.Role = history.RoleOf(it.role)
		return parts
	case string(kind) == "item_reference" || len(kind) == 0 && it.id.Present():
		if bytes.HasPrefix(it.id.Bytes(), []byte("msg_"+inventedMark)) { // a note that the encoder added
			m.Role, m.Instead = history.Model, rawjson.Object("role", "assistant", "content", "wholecall: a tool call was withheld here.")
			m.Content = m.Instead.Get("content")
			return parts
		}
		m.Stored = true
		switch prefix, _, _ := bytes.Cut(it.id.Bytes(), []byte("_")); string(prefix) {
		case "msg", "rs", "fc":
			m.Role, m.Binds = history.Model, string(prefix) == "rs"
		}
		return parts
	case len(kind) == 0:
		return parts
	}
	m.Role, m.Rich, m.Binds = history.Model, true, string(kind) == "reasoning"
	p, ok := it.part(m.Raw)
	if !ok {
		return parts
	}
	if p.IsResult {
		m.Role = history.Tool
	}
	return append(parts, p)
}

// part reads a call or a result. They pair by call_id whatever their types:
// some clients answer every kind of call with a function_call_output.
func (it *historyItem) part(raw rawjson.Value) (history.Part, bool) {
	call := history.Part{Raw: raw, ID: it.callID, Name: it.name.Or(it.kind), Args: it.args.Or(it.input), FreeForm: true, Async: it.async.True()}
	result := history.Part{Raw: raw, ID: it.callID, Name: it.name, IsResult: true}
	switch string(it.kind.Bytes()) {
	case "function_call":
		call.Name, call.Args, call.FreeForm = it.name, it.args, false
	case "custom_tool_call", "computer_call", "local_shell_call", "apply_patch_call":
	case "shell_call":
		call.Optional = bytes.HasPrefix(it.environment.Get("type").Bytes(), []byte("container")) // run by the server
	case "tool_search_call":
		return call, it.execution.Is("client")
	case "mcp_approval_request":
		call.ID = it.id
	case "custom_tool_call_output":
		result.Interim = true // a script adds one each time that it reports
		return result, true
	case "function_call_output", "computer_call_output", "shell_call_output", "apply_patch_call_output":
		return result, true
	case "local_shell_call_output":
		result.ID = it.callID.Or(it.id)
		return result, true
	case "tool_search_output":
		return result, !it.execution.Is("server") && !it.callID.Blank()
	case "mcp_approval_response":
		result.ID = it.approvalID
		return result, true
	default:
		// An unknown kind of call may be answered, but we would not know how.
		call.Optional = true
		return call, bytes.HasSuffix(it.kind.Bytes(), []byte("_call")) && !it.callID.Blank()
	}
	return call, true
}

func (historyShape) Edit(p *history.Part, f history.Fix) rawjson.Value {
	idKey := "call_id"
	switch kind := p.Raw.Get("type"); {
	case kind.Is("mcp_approval_response"):
		idKey = "approval_request_id"
	case kind.Is("mcp_approval_request"), kind.Is("local_shell_call_output") && !p.Raw.Get("call_id").Present():
		idKey = "id"
	}
	return f.Apply(p.Raw, idKey, "name", "arguments")
}

// historyBlankImage is one transparent pixel.
const historyBlankImage = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAAC0lEQVR4nGNgAAIAAAUAAXpeqz8AAAAASUVORK5CYII="

func (historyShape) Result(call *history.Part, text string, failed bool) []rawjson.Value {
	kind := call.Raw.Get("type").Text()
	item := rawjson.Object("type", kind+"_output", "call_id", call.ID)
	// For outputs that have no room for words. A user message would part later calls from their results.
	note := rawjson.Object("type", "message", "role", "developer", "content", "The output of the "+kind+" above is a placeholder. "+text)
	status, stream, exit := "completed", "stdout", 0
	if failed {
		status, stream, exit = "failed", "stderr", 1
	}
	switch kind {
	case "computer_call":
		return []rawjson.Value{item.With("output", rawjson.Object("type", "computer_screenshot", "image_url", historyBlankImage)), note}
	case "tool_search_call":
		return []rawjson.Value{item.With("type", "tool_search_output").With("execution", "client").With("tools", rawjson.Array()), note}
	case "mcp_approval_request":
		item = rawjson.Object("type", "mcp_approval_response", "approval_request_id", call.ID, "approve", false, "reason", text)
	case "shell_call":
		output := rawjson.Object("stdout", "", "stderr", "", "outcome", rawjson.Object("type", "exit", "exit_code", exit))
		item = item.With("output", rawjson.Array(output.With(stream, text)))
	case "apply_patch_call":
		item = item.With("status", status).With("output", text)
	case "local_shell_call":
		item = rawjson.Object("type", "local_shell_call_output", "id", call.ID, "output", text)
	default:
		item = item.With("output", text)
	}
	return []rawjson.Value{item}
}

func (s historyShape) Quote(result *history.Part) []rawjson.Value {
	output := result.Raw.Get("output")
	if output == nil {
		output = result.Raw
	}
	texts, media := history.Split(output, history.OfType("input_image", "input_file"))
	if output.Get("type").Is("computer_screenshot") {
		texts, media = nil, []rawjson.Value{output.With("type", "input_image").With("detail", "auto")}
	}
	return append([]rawjson.Value{s.Text(history.Untrusted(result, result.Raw.Get("status").Is("failed"), texts...))}, media...)
}

func (historyShape) Text(text rawjson.Value) rawjson.Value {
	return rawjson.Object("type", "input_text", "text", text)
}

func (historyShape) User(blocks rawjson.Value) rawjson.Value {
	return rawjson.Object("type", "message", "role", "user", "content", blocks)
}

func (historyShape) Model(text rawjson.Value) rawjson.Value {
	return rawjson.Object("type", "message", "role", "assistant", "content", rawjson.Array(rawjson.Object("type", "output_text", "text", text)))
}
