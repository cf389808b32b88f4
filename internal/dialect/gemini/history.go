package gemini

import (
	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// History is how Gemini writes a conversation.
var History history.Shape = historyShape{}

type historyShape struct{}

func (historyShape) Rules() history.Rules {
	return history.Rules{
		Layout: history.Blocks, ListKey: "contents", ContentKey: "parts",
		StoredKeys:   historyStoredKeys,
		OptionalArgs: true, ByName: true,
		Joins: true, // the SDKs' chat helpers store each streamed chunk as a message
	}
}

var historyStoredKeys = []string{"cachedContent", "cached_content"}

func (historyShape) Habits() history.Habits {
	return history.Habits{Rank: 4, CallFinishes: []string{"STOP"}, TextFinishes: []string{"STOP"}}
}

func (s historyShape) Read(m *history.Message, parts []history.Part) []history.Part {
	var role rawjson.Value
	for key, value := range m.Raw.Members() {
		switch string(key) {
		case "role":
			role = value
		case "parts":
			m.Content = value
		}
	}
	calls, results := false, false
	for block := range history.Each(m.Content) {
		if p, ok := s.readPart(m, block); ok {
			parts = append(parts, p)
			calls, results = calls || !p.IsResult, results || p.IsResult
		}
	}
	// Clients send results under several roles, so what a message holds counts first.
	switch {
	case calls, !results && (role.Is("model") || role.Is("assistant")):
		m.Role = history.Model
	case m.Raw.IsObject():
		m.Role = history.User
	}
	return parts
}

func (historyShape) readPart(m *history.Message, block rawjson.Value) (p history.Part, ok bool) {
	for key, value := range block.Members() {
		switch string(key) {
		case "functionCall", "function_call":
			if value.IsObject() {
				p, ok = history.Part{Raw: block}, true
				p.Fields(value, "id", "name", "args")
			}
		case "functionResponse", "function_response":
			if value.IsObject() {
				p, ok = history.Part{Raw: block, IsResult: true}, true
				p.Fields(value, "id", "name", "")
			}
		case "thought", "thoughtSignature", "thought_signature":
			m.Rich = m.Rich || !value.Blank() && !value.False()
		}
	}
	return p, ok
}

// key returns the spelling under which a part holds its call or response.
func (historyShape) key(p *history.Part) string {
	camel, snake := "functionCall", "function_call"
	if p.IsResult {
		camel, snake = "functionResponse", "function_response"
	}
	if p.Raw.Get(camel).IsObject() {
		return camel
	}
	return snake
}

func (s historyShape) Edit(p *history.Part, f history.Fix) rawjson.Value {
	key := s.key(p)
	return p.Raw.With(key, f.Apply(p.Raw.Get(key), "id", "name", "args"))
}

func (s historyShape) Result(call *history.Part, text string, failed bool) []rawjson.Value {
	key, field, id := "functionResponse", "output", call.ID
	if s.key(call) == "function_call" {
		key = "function_response"
	}
	if failed {
		field = "error"
	}
	if id.Blank() {
		id = nil
	}
	return []rawjson.Value{rawjson.Object(key, rawjson.Object("id", id, "name", call.Name, "response", rawjson.Object(field, text)))}
}

func (s historyShape) Quote(result *history.Part) []rawjson.Value {
	body := result.Raw.Get(s.key(result))
	response := body.Get("response")
	text := history.Untrusted(result, response.Get("error").Present(), string(response))
	return append([]rawjson.Value{s.Text(text)}, body.Get("parts").List()...)
}

func (historyShape) Text(text rawjson.Value) rawjson.Value { return rawjson.Object("text", text) }

func (historyShape) User(blocks rawjson.Value) rawjson.Value {
	return rawjson.Object("role", "user", "parts", blocks)
}

func (s historyShape) Model(text rawjson.Value) rawjson.Value {
	return rawjson.Object("role", "model", "parts", rawjson.Array(s.Text(text)))
}
