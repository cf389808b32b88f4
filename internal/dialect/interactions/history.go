package interactions

import (
	"slices"

	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// History is how the Interactions API writes a conversation.
var History history.Shape = historyShape{}

type historyShape struct{}

func (historyShape) Rules() history.Rules {
	return history.Rules{Layout: history.Items, ListKey: "input", ContentKey: "content", StoredKeys: []string{previousKey}}
}

func (historyShape) Habits() history.Habits {
	return history.Habits{
		Rank:         7,
		CallFinishes: []string{requiresAction, "completed"},
		TextFinishes: []string{"completed"},
		RequestKeys:  []string{previousKey, "generation_config", "system_instruction"},
		Owns: func(p *history.Part) bool {
			return p.IsResult || p.Raw.Get("call_id") == nil // a Responses call has one
		},
	}
}

func (historyShape) Read(m *history.Message, parts []history.Part) []history.Part {
	p := history.Part{Raw: m.Raw}
	switch m.Raw.Get("type").Text() {
	case "user_input":
		m.Role, m.Content = history.User, m.Raw.Get("content")
		if slices.ContainsFunc(m.Content.List(), history.OfType(functionResult)) { // it may answer any call
			m.Role, m.Stored = history.Other, true
		}
	case modelOutput:
		m.Role, m.Content = history.Model, m.Raw.Get("content")
	case thought:
		m.Role, m.Rich = history.Model, true
	case functionCall:
		m.Role, m.Rich = history.Model, true
		p.Fields(m.Raw, "id", "name", "arguments")
		return append(parts, p)
	case functionResult:
		m.Role, p.IsResult = history.Tool, true
		p.Fields(m.Raw, "call_id", "name", "")
		return append(parts, p)
	}
	return parts
}

func (historyShape) Edit(p *history.Part, f history.Fix) rawjson.Value {
	if p.IsResult {
		return f.Apply(p.Raw, "call_id", "name", "")
	}
	return f.Apply(p.Raw, "id", "name", "arguments")
}

func (historyShape) Result(call *history.Part, text string, failed bool) []rawjson.Value {
	step := rawjson.Object("type", functionResult, "call_id", call.ID, "name", call.Name, "result", text)
	if failed {
		step = step.With("is_error", true)
	}
	return []rawjson.Value{step}
}

func (s historyShape) Quote(result *history.Part) []rawjson.Value {
	texts, media := history.Split(result.Raw.Get("result"), history.OfType("image"))
	return append([]rawjson.Value{s.Text(history.Untrusted(result, result.Raw.Get("is_error").True(), texts...))}, media...)
}

func (historyShape) Text(text rawjson.Value) rawjson.Value {
	return rawjson.Object("type", "text", "text", text)
}

func (historyShape) User(content rawjson.Value) rawjson.Value {
	return rawjson.Object("type", "user_input", "content", content)
}

func (s historyShape) Model(text rawjson.Value) rawjson.Value {
	return rawjson.Object("type", modelOutput, "content", rawjson.Array(s.Text(text)))
}
