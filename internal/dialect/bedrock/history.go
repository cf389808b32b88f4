package bedrock

import (
	"strings"

	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// History is how Converse writes a conversation.
var History history.Shape = historyShape{}

type historyShape struct{}

func (historyShape) Rules() history.Rules {
	return history.Rules{Layout: history.Blocks, ListKey: "messages", ContentKey: "content", Alternates: true}
}

func (historyShape) Habits() history.Habits {
	return history.Habits{
		Rank:         6,
		CallFinishes: []string{"tool_use"},
		TextFinishes: []string{"end_turn", "stop_sequence"},
		RequestKeys:  []string{"inferenceConfig", "toolConfig", "modelId"},
	}
}

func (historyShape) Read(m *history.Message, parts []history.Part) []history.Part {
	m.ReadRoleAndContent()
	late := false
	for block := range history.Each(m.Content) {
		// A block is a union: one member, and in some SDKs' dumps the others as null.
		for key, value := range block.Members() {
			p := history.Part{Raw: block}
			if !value.Present() || string(key) == "cachePoint" {
				continue
			}
			switch {
			case string(key) == "toolUse" && m.Role == history.Model && !value.Get("type").Is("server_tool_use"):
				p.Fields(value, "toolUseId", "name", "input")
			case string(key) == "toolResult" && m.Role != history.Model: // the model's message holds those of server tools
				p.Fields(value, "toolUseId", "", "")
				p.IsResult, p.Late = true, late
			default:
				late = true
				continue
			}
			parts = append(parts, p)
			break
		}
	}
	return parts
}

func (historyShape) Edit(p *history.Part, f history.Fix) rawjson.Value {
	key := "toolUse"
	if p.IsResult {
		key = "toolResult"
	}
	return p.Raw.With(key, f.Apply(p.Raw.Get(key), "toolUseId", "name", "input"))
}

func (s historyShape) Result(call *history.Part, text string, failed bool) []rawjson.Value {
	block := s.Text(rawjson.String(text))
	if strings.TrimSpace(text) == "" { // blank text blocks are refused
		block = rawjson.Object("json", rawjson.Object("output", text))
	}
	result := rawjson.Object("toolUseId", call.ID, "content", rawjson.Array(block))
	if failed {
		result = result.With("status", "error")
	}
	return []rawjson.Value{rawjson.Object("toolResult", result)}
}

func (s historyShape) Quote(result *history.Part) []rawjson.Value {
	body := result.Raw.Get("toolResult")
	texts, media := history.Split(body.Get("content"), func(block rawjson.Value) bool {
		return block.Get("image").Or(block.Get("document")).Or(block.Get("video")).Present()
	})
	return append([]rawjson.Value{s.Text(history.Untrusted(result, body.Get("status").Is("error"), texts...))}, media...)
}

func (historyShape) Text(text rawjson.Value) rawjson.Value { return rawjson.Object("text", text) }

func (historyShape) User(blocks rawjson.Value) rawjson.Value {
	return rawjson.Object("role", "user", "content", blocks)
}

func (s historyShape) Model(text rawjson.Value) rawjson.Value {
	return rawjson.Object("role", "assistant", "content", rawjson.Array(s.Text(text)))
}
