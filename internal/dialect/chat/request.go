package chat

import (
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// Parse implements [core.Dialect].
func (Dialect) Parse(r *core.Request) bool {
	r.ParserMaySlip = true
	var messages, maxTokens, maxCompletion rawjson.Value
	for key, v := range r.Body.Members() {
		switch string(key) {
		case "messages":
			messages = v
		case "model":
			r.Model = v.Text()
		case "stream":
			r.Stream = v.True()
		case "n":
			r.Choices = v.IntOr(0)
		case "max_tokens":
			maxTokens = v
		case "max_completion_tokens":
			maxCompletion = v
		case "response_format":
			r.JSONOutput = v.Get("type").Is("json_object") || v.Get("type").Is("json_schema")
		case "tools", "functions":
			addTools(r, v)
		case "tool_choice", "function_call":
			readToolChoice(r, v)
		case "parallel_tool_calls":
			r.Serial = r.Serial || v.False()
		default:
			readExtension(r, string(key), v)
		}
	}
	addLateTools(r, messages)
	r.Cap = max(maxCompletion.Or(maxTokens).IntOr(0), 0)
	return messages.IsArray()
}

func readToolChoice(r *core.Request, choice rawjson.Value) {
	name := func(v rawjson.Value) rawjson.Value { return v.Get("function").Or(v.Get("custom")).Or(v).Get("name") }
	r.Serial = r.Serial || choice.Get("disable_parallel_tool_use").True()
	switch mode, allowed := strings.ToLower(choice.Get("type").Or(choice).Text()), choice.Get("allowed_tools"); {
	case mode == "none":
		r.NoCalls = true
	case mode == "required" || mode == "any":
		r.MustCall = true
	case allowed.IsObject():
		r.MustCall = allowed.Get("mode").Is("required")
		for _, tool := range allowed.Get("tools").Elements() {
			r.Allowed = append(r.Allowed, name(tool).Text())
		}
	case name(choice).IsString():
		r.MustCall, r.Allowed = true, []string{name(choice).Text()}
	}
}

// usesFunctions reports whether a request declares its tools the legacy way.
func usesFunctions(body rawjson.Value) bool {
	return body.Get("functions").IsArray() && body.Get("tools").Blank()
}

// Rewrite implements [core.Dialect].
func (Dialect) Rewrite(r *core.Request, c core.Change) []byte {
	body := rawjson.Value(r.Body.JSON())
	if c.Feedback != nil {
		body = body.With("messages", body.Get("messages").Append(feedbackMessages(c.Feedback, usesFunctions(body))...))
	}
	for _, key := range []string{"max_tokens", "max_completion_tokens"} {
		if c.Cap > 0 && body.Get(key).Present() {
			body = body.With(key, c.Cap)
		}
	}
	if c.Unstreamed && r.Stream { // streaming parsers lose bytes that the same server's plain parser keeps
		body = body.With("stream", false).Without("stream_options")
	}
	return body
}

func feedbackMessages(f *core.Feedback, legacy bool) []rawjson.Value {
	said := rawjson.Object("role", "assistant", "content", f.Text)
	if len(f.Calls) == 0 {
		if f.Text == "" { // some chat templates insist that roles alternate
			said = said.With("content", "(no reply)")
		}
		return []rawjson.Value{said, rawjson.Object("role", "user", "content", f.Note)}
	}
	if f.Reasoning != "" && f.ReasoningKey != "" { // DeepSeek refuses calls that come back without it, and others a key that is not theirs
		said = said.With(f.ReasoningKey, f.Reasoning)
	}
	if first := f.Calls[0]; legacy {
		return []rawjson.Value{
			said.With("function_call", rawjson.Object("name", first.Name, "arguments", first.Args)),
			rawjson.Object("role", "function", "name", first.Name, "content", f.Results[0]),
		}
	}
	var calls []rawjson.Value
	messages := []rawjson.Value{nil}
	for i, call := range f.Calls {
		signature := callEntry(&call, nil).Get("extra_content") // Gemini wants it back; other fields may be refused
		call.Sources, call.BuiltIn = nil, false
		calls = append(calls, callEntry(&call, call.Args).With("extra_content", signature))
		messages = append(messages, rawjson.Object("role", "tool", "tool_call_id", call.ID, "content", f.Results[i]))
	}
	messages[0] = said.With("tool_calls", rawjson.Array(calls...))
	return messages
}
