package conversation

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/dialect"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A Dialect names the provider API whose messages a conversation holds.
type Dialect string

// The dialects.
const (
	Chat      Dialect = "chat"      // OpenAI Chat Completions
	Responses Dialect = "responses" // OpenAI Responses; a message is an item
	Anthropic Dialect = "anthropic"
	Gemini    Dialect = "gemini"
	Ollama    Dialect = "ollama"
	Bedrock   Dialect = "bedrock" // Converse

	Interactions Dialect = "interactions" // Gemini Interactions; a message is a step
)

// An api is a dialect's shape, and the reasons with which it finishes a turn of calls or of text.
type api struct {
	shape              history.Shape
	callsEnd, textEnds []string
}

// apiOf returns the zero api for a name that is no Dialect.
func apiOf(name Dialect) api {
	entry := dialect.Named(string(name))
	if entry == nil || entry.History.Habits().Rank == 0 {
		return api{}
	}
	habits := entry.History.Habits()
	return api{entry.History, habits.CallFinishes, habits.TextFinishes}
}

// encode returns values as messages of its own, in the form that a request takes.
func (a api) encode(values []any) (messages []rawjson.Value, err error) {
	for _, value := range values {
		v, err := toJSON(value)
		if err != nil {
			return nil, err
		}
		list := []rawjson.Value{v}
		if v.IsArray() {
			list = v.List()
		}
		for _, raw := range list {
			if !raw.IsObject() {
				return nil, errors.New("a message is not a JSON object")
			}
			messages = append(messages, a.replayable(raw))
		}
	}
	return messages, nil
}

// replayable leaves out what providers write into a reply but refuse in a request.
func (a api) replayable(raw rawjson.Value) rawjson.Value {
	m := history.Message{Raw: raw}
	a.shape.Read(&m, nil)
	if m.EmptyCalls {
		return raw.Without("tool_calls")
	}
	if replay := a.shape.Habits().Replay; replay != nil {
		return replay(raw)
	}
	return raw
}

// toJSON returns value as JSON that shares no memory with it.
func toJSON(value any) (rawjson.Value, error) {
	var text []byte
	switch v := value.(type) {
	case string:
		text = []byte(v)
	case []byte:
		text = slices.Clone(v)
	case json.RawMessage:
		text = slices.Clone(v)
	case interface{ RawJSON() string }:
		// Encoding the SDKs' reply types would write out every field of every variant.
		text = []byte(v.RawJSON())
		if len(text) == 0 {
			return nil, fmt.Errorf("this %T was not decoded from JSON; pass what its ToParam method returns", value)
		}
	default:
		if list := reflect.ValueOf(value); list.Kind() == reflect.Slice && list.Type().Elem().Kind() != reflect.Uint8 {
			return listToJSON(list)
		}
		var err error
		if text, err = json.Marshal(value); err != nil {
			return nil, err
		}
	}
	parsed, ok := rawjson.Parse(text)
	if !ok {
		return nil, errors.New("a message is not valid JSON")
	}
	return parsed, nil
}

func listToJSON(list reflect.Value) (v rawjson.Value, err error) {
	values := make([]rawjson.Value, list.Len())
	for i := range values {
		if values[i], err = toJSON(list.Index(i).Interface()); err != nil {
			return nil, err
		}
	}
	return rawjson.Array(values...), nil
}

func (a api) countResults(messages []rawjson.Value) (n int) {
	for _, raw := range messages {
		for _, p := range a.shape.Read(&history.Message{Raw: raw}, nil) {
			if p.IsResult {
				n++
			}
		}
	}
	return n
}

// results returns the messages that answer a turn's calls.
func (a api) results(calls []openCall) (out []rawjson.Value) {
	for i := range calls {
		out = append(out, a.shape.Result(&calls[i].part, calls[i].answer.Text, calls[i].answer.Failed)...)
	}
	if a.shape.Rules().Layout == history.Blocks {
		return []rawjson.Value{a.shape.User(rawjson.Array(out...))}
	}
	return out
}
