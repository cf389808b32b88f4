package history_test

import (
	"encoding/json"

	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/dialect/anthropic"
	"github.com/wholecall/wholecall/internal/dialect/bedrock"
	"github.com/wholecall/wholecall/internal/dialect/chat"
	"github.com/wholecall/wholecall/internal/dialect/gemini"
	"github.com/wholecall/wholecall/internal/dialect/ollama"
	"github.com/wholecall/wholecall/internal/dialect/responses"
)

// A step is a message in no dialect. A user's pieces are text and results; the model's are text and calls.
type step struct {
	model  bool
	pieces []piece
}

type piece struct {
	call, result   bool
	id, name, text string // a call's text is its arguments
}

type obj = map[string]any

// A dialect writes steps with encoding/json, and so shares no code with the shapes.
type dialect struct {
	name  string
	shape history.Shape
	key   string
	write func(step) []any
	check func(messages []obj) error
}

var dialects = []dialect{
	{"chat", chat.History, "messages", writeChat, checkChat},
	{"responses", responses.History, "input", writeResponses, checkResponses},
	{"anthropic", anthropic.History, "messages", writeAnthropic, checkAnthropic},
	{"gemini", gemini.History, "contents", writeGemini, checkGemini},
	{"ollama", ollama.History, "messages", writeOllama, checkOllama},
	{"bedrock", bedrock.History, "messages", writeBedrock, checkBedrock},
}

func (d dialect) request(steps []step, indent string) []byte {
	messages := []any{}
	for _, s := range steps {
		messages = append(messages, d.write(s)...)
	}
	body, err := json.MarshalIndent(obj{"a": json.Number("1.10"), d.key: messages, "z": "last"}, "", indent)
	if err != nil {
		panic(err)
	}
	return body
}

func (s step) role(model string) string {
	if s.model {
		return model
	}
	return "user"
}

// objectArgs is what a client stores where arguments are objects: the text itself if it did not parse.
func objectArgs(text string) any {
	if json.Valid([]byte(text)) {
		return json.RawMessage(text)
	}
	return text
}

func writeFlat(s step, call, result func(piece) obj) (messages []any) {
	if s.model {
		message := obj{"role": "assistant", "content": ""}
		var calls []any
		for _, p := range s.pieces {
			if p.call {
				calls = append(calls, call(p))
				message["tool_calls"] = calls
			} else {
				message["content"] = message["content"].(string) + p.text
			}
		}
		return []any{message}
	}
	for _, p := range s.pieces {
		if p.result {
			messages = append(messages, result(p))
		} else {
			messages = append(messages, obj{"role": "user", "content": p.text})
		}
	}
	return messages
}

func writeChat(s step) []any {
	return writeFlat(s,
		func(p piece) obj {
			return obj{"id": p.id, "type": "function", "function": obj{"name": p.name, "arguments": p.text}}
		},
		func(p piece) obj { return obj{"role": "tool", "tool_call_id": p.id, "content": p.text} })
}

func writeOllama(s step) []any {
	return writeFlat(s,
		func(p piece) obj { return obj{"function": obj{"name": p.name, "arguments": objectArgs(p.text)}} },
		func(p piece) obj { return obj{"role": "tool", "tool_name": p.name, "content": p.text} })
}

func each(s step, call, result, text func(piece) obj) []any {
	blocks := []any{}
	for _, p := range s.pieces {
		switch {
		case p.call:
			blocks = append(blocks, call(p))
		case p.result:
			blocks = append(blocks, result(p))
		default:
			blocks = append(blocks, text(p))
		}
	}
	return blocks
}

func writeResponses(s step) []any {
	return each(s,
		func(p piece) obj {
			return obj{"type": "function_call", "call_id": p.id, "name": p.name, "arguments": p.text}
		},
		func(p piece) obj { return obj{"type": "function_call_output", "call_id": p.id, "output": p.text} },
		func(p piece) obj { return obj{"role": s.role("assistant"), "content": p.text} })
}

func writeAnthropic(s step) []any {
	if p := s.pieces[0]; len(s.pieces) == 1 && !p.call && !p.result {
		return []any{obj{"role": s.role("assistant"), "content": p.text}}
	}
	return []any{obj{"role": s.role("assistant"), "content": each(s,
		func(p piece) obj {
			return obj{"type": "tool_use", "id": p.id, "name": p.name, "input": objectArgs(p.text)}
		},
		func(p piece) obj { return obj{"type": "tool_result", "tool_use_id": p.id, "content": p.text} },
		func(p piece) obj { return obj{"type": "text", "text": p.text} })}}
}

func writeBedrock(s step) []any {
	return []any{obj{"role": s.role("assistant"), "content": each(s,
		func(p piece) obj {
			return obj{"toolUse": obj{"toolUseId": p.id, "name": p.name, "input": objectArgs(p.text)}}
		},
		func(p piece) obj {
			return obj{"toolResult": obj{"toolUseId": p.id, "content": []any{obj{"text": p.text}}}}
		},
		func(p piece) obj { return obj{"text": p.text} })}}
}

func writeGemini(s step) []any {
	return []any{obj{"role": s.role("model"), "parts": each(s,
		func(p piece) obj {
			return obj{"functionCall": obj{"id": p.id, "name": p.name, "args": objectArgs(p.text)}}
		},
		func(p piece) obj {
			return obj{"functionResponse": obj{"id": p.id, "name": p.name, "response": obj{"output": p.text}}}
		},
		func(p piece) obj { return obj{"text": p.text} })}}
}
