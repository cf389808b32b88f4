package ollama

import (
	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// History is how Ollama writes a conversation.
var History history.Shape = historyShape{}

type historyShape struct{}

// Ollama renders calls and results into the prompt without comparing them.
// All that it refuses is arguments that are no object.
func (historyShape) Rules() history.Rules {
	return history.Rules{
		Layout: history.Messages, ListKey: "messages", ContentKey: "content",
		OptionalArgs: true, ByName: true, Unpaired: true,
	}
}

func (historyShape) Habits() history.Habits {
	return history.Habits{
		Rank:         5,
		CallFinishes: []string{"stop"},
		TextFinishes: []string{"stop"},
		RequestKeys:  []string{"options", "keep_alive", "think"},
		Owns: func(p *history.Part) bool {
			return p.Args.IsObject() && !p.Raw.Get("type").Present() || p.IsResult && !p.Name.Blank()
		},
	}
}

// Remedy is always nil: Ollama has no signatures, and takes empty text.
func (historyShape) Remedy(string) history.Remedy { return nil }

func (historyShape) Read(m *history.Message, parts []history.Part) []history.Part {
	var role, calls rawjson.Value
	result := history.Part{Raw: m.Raw, IsResult: true}
	for key, value := range m.Raw.Members() {
		switch string(key) {
		case "role":
			role = value
		case "content":
			m.Content = value
		case "tool_calls":
			calls = value
		case "tool_call_id":
			result.ID = value
		case "tool_name":
			result.Name = value
		case "thinking", "images":
			m.Rich = m.Rich || !value.Blank()
		}
	}
	if role.Is("tool") {
		m.Role = history.Tool
		return append(parts, result)
	}
	m.Role = history.RoleOf(role)
	for _, raw := range calls.Elements() {
		if raw.IsObject() {
			call := history.Part{Raw: raw}
			call.Fields(raw, "id", "", "function")
			function := call.Args
			call.Args = nil
			call.Fields(function, "", "name", "arguments")
			parts = append(parts, call)
		}
	}
	return parts
}

func (historyShape) Edit(p *history.Part, f history.Fix) rawjson.Value {
	return p.Raw.With("function", f.Apply(p.Raw.Get("function"), "", "name", "arguments"))
}

func (historyShape) Result(call *history.Part, text string, _ bool) []rawjson.Value {
	return []rawjson.Value{rawjson.Object("role", "tool", "content", text, "tool_name", call.Name, "tool_call_id", call.ID)}
}

func (historyShape) Quote(result *history.Part) []rawjson.Value {
	return []rawjson.Value{history.Untrusted(result, false, result.Raw.Get("content").Text())}
}

// Text returns text itself, as content is only ever one string.
func (historyShape) Text(text rawjson.Value) rawjson.Value { return text }

func (historyShape) User(blocks rawjson.Value) rawjson.Value {
	return rawjson.Object("role", "user", "content", blocks.First())
}

func (historyShape) Model(text rawjson.Value) rawjson.Value {
	return rawjson.Object("role", "assistant", "content", text)
}
