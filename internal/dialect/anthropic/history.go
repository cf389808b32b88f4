package anthropic

import (
	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// History is how the Messages API writes a conversation.
var History history.Shape = historyShape{}

type historyShape struct{}

func (historyShape) Rules() history.Rules {
	return history.Rules{
		Layout: history.Blocks, ListKey: "messages", ContentKey: "content", StoredKeys: historyStoredKeys,
		Alternates: true, Joins: true,
	}
}

// A request that continues a thread sends only its new messages.
var historyStoredKeys = []string{"thread"}

func (historyShape) Habits() history.Habits {
	return history.Habits{
		Rank:         3,
		CallFinishes: []string{"tool_use"},
		TextFinishes: []string{"end_turn", "stop_sequence", "pause_turn", "compaction"},
		RequestKeys:  []string{"anthropic_version", "stop_sequences"},
		Replay: func(message rawjson.Value) rawjson.Value {
			if message.Get("type").Is("message") {
				return rawjson.Object("role", message.Get("role"), "content", message.Get("content"))
			}
			return message
		},
	}
}

// Read passes over server_tool_use and mcp_tool_use, which the server answers itself.
func (historyShape) Read(m *history.Message, parts []history.Part) []history.Part {
	m.ReadRoleAndContent()
	late := false
	for block := range history.Each(m.Content) {
		var kind, answers, status rawjson.Value
		p := history.Part{Raw: block}
		for key, value := range block.Members() {
			switch string(key) {
			case "type":
				kind = value
			case "id":
				p.ID = value
			case "name":
				p.Name = value
			case "input":
				p.Args = value
			case "tool_use_id":
				answers = value
			case "status":
				status = value
			}
		}
		switch {
		case kind.Is("tool_result"):
			parts = append(parts, history.Part{Raw: block, ID: answers, IsResult: true, Late: late, Interim: status.Is("running")})
		case kind.Is("tool_use") && m.Role == history.Model:
			parts = append(parts, p)
		default:
			late = true
		}
	}
	return parts
}

func (historyShape) Edit(p *history.Part, f history.Fix) rawjson.Value {
	if p.IsResult {
		return f.Apply(p.Raw, "tool_use_id", "", "")
	}
	return f.Apply(p.Raw, "id", "name", "input")
}

func (historyShape) Result(call *history.Part, text string, failed bool) []rawjson.Value {
	block := rawjson.Object("type", "tool_result", "tool_use_id", call.ID, "content", text)
	if failed {
		block = block.With("is_error", true)
	}
	return []rawjson.Value{block}
}

func (s historyShape) Quote(result *history.Part) []rawjson.Value {
	texts, media := history.Split(result.Raw.Get("content"), history.OfType("image", "document", "search_result"))
	text := s.Text(history.Untrusted(result, result.Raw.Get("is_error").True(), texts...))
	return append([]rawjson.Value{text.With("cache_control", result.Raw.Get("cache_control"))}, media...)
}

func (historyShape) Text(text rawjson.Value) rawjson.Value {
	return rawjson.Object("type", "text", "text", text)
}

func (historyShape) User(blocks rawjson.Value) rawjson.Value {
	return rawjson.Object("role", "user", "content", blocks)
}

func (s historyShape) Model(text rawjson.Value) rawjson.Value {
	return rawjson.Object("role", "assistant", "content", rawjson.Array(s.Text(text)))
}
