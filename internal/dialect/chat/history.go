package chat

import (
	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// History is how Chat Completions writes a conversation.
var History history.Shape = historyShape{}

type historyShape struct{}

func (historyShape) Rules() history.Rules {
	return history.Rules{Layout: history.Messages, ListKey: "messages", ContentKey: "content", StringArgs: true}
}

func (historyShape) Habits() history.Habits {
	return history.Habits{
		Rank:         1,
		CallFinishes: []string{"tool_calls", "function_call", "stop"}, // OpenAI says "stop" when tool_choice names the tool
		TextFinishes: []string{"stop"},
		RequestKeys:  []string{"max_completion_tokens", "stream_options", "response_format"},
		Owns: func(p *history.Part) bool {
			return p.Args.IsString() && (p.Optional || p.Raw.Get("type").Present() || !p.ID.Blank()) || p.FreeForm
		},
	}
}

func (s historyShape) Read(m *history.Message, parts []history.Part) []history.Part {
	var role, calls, legacy rawjson.Value
	result := history.Part{Raw: m.Raw, IsResult: true}
	for key, value := range m.Raw.Members() {
		switch string(key) {
		case "role":
			role = value
		case "content":
			m.Content = value
		case "tool_calls":
			calls = value
		case "function_call":
			legacy = value
		case "tool_call_id":
			result.ID = value
		case "name":
			result.Name = value
		case "reasoning", "reasoning_content", "reasoning_details", "refusal", "audio":
			m.Rich = m.Rich || !value.Blank()
		}
	}
	if role.Is("tool") {
		m.Role = history.Tool
		return append(parts, result)
	}
	m.Role = history.RoleOf(role)
	if m.Role != history.Model {
		return parts
	}
	m.EmptyCalls = calls.IsArray() && calls.Blank()
	for _, call := range calls.Elements() {
		if call.IsObject() {
			parts = append(parts, s.readCall(call))
		}
	}
	if legacy.IsObject() && !legacy.Blank() {
		// The old form has no id, and servers do not look for its "function" message.
		call := history.Part{Raw: legacy, Optional: true}
		call.Fields(legacy, "", "name", "arguments")
		parts = append(parts, call)
	}
	return parts
}

func (historyShape) readCall(raw rawjson.Value) history.Part {
	call := history.Part{Raw: raw}
	var kind, function, custom rawjson.Value
	for key, value := range raw.Members() {
		switch string(key) {
		case "id":
			call.ID = value
		case "type":
			kind = value
		case "function":
			function = value
		case "custom":
			custom = value
		}
	}
	// Some SDKs write both members, one of them with empty fields, so the type decides.
	switch {
	case kind.Is("custom"), kind.Blank() && custom.IsObject() && !function.IsObject():
		call.Fields(custom, "", "name", "input")
		call.FreeForm = true
	case function.IsObject():
		call.Fields(function, "", "name", "arguments")
	default:
		call.FreeForm = true // a kind of call that we do not know
	}
	return call
}

func (historyShape) Edit(p *history.Part, f history.Fix) rawjson.Value {
	switch {
	case p.IsResult:
		return f.Apply(p.Raw, "tool_call_id", "name", "")
	case p.Optional:
		return f.Apply(p.Raw, "", "name", "arguments")
	}
	raw := history.Fix{ID: f.ID}.Apply(p.Raw, "id", "", "")
	f.ID = nil
	switch {
	case p.FreeForm && f.Name == nil:
		return raw
	case p.FreeForm:
		return raw.WithPath(f.Name, "custom", "name")
	}
	return raw.With("function", f.Apply(raw.Get("function"), "", "name", "arguments"))
}

func (historyShape) Result(call *history.Part, text string, _ bool) []rawjson.Value {
	if call.Optional {
		return []rawjson.Value{rawjson.Object("role", "function", "name", call.Name, "content", text)}
	}
	return []rawjson.Value{rawjson.Object("role", "tool", "tool_call_id", call.ID, "content", text)}
}

func (s historyShape) Quote(result *history.Part) []rawjson.Value {
	texts, media := history.Split(result.Raw.Get("content"), history.OfType("image_url", "input_audio", "file"))
	return append([]rawjson.Value{s.Text(history.Untrusted(result, false, texts...))}, media...)
}

func (historyShape) Text(text rawjson.Value) rawjson.Value {
	return rawjson.Object("type", "text", "text", text)
}

func (historyShape) User(blocks rawjson.Value) rawjson.Value {
	// Not every compatible server takes an array.
	if list := blocks.List(); len(list) == 1 {
		blocks = list[0].Get("text").Or(blocks)
	}
	return rawjson.Object("role", "user", "content", blocks)
}

func (historyShape) Model(text rawjson.Value) rawjson.Value {
	return rawjson.Object("role", "assistant", "content", text)
}
