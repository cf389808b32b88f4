package ollama

import (
	"cmp"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// Parse implements [core.Dialect]. Other programs have an /api/chat too, and a request that names no
// model, or whose messages have another shape, is taken for theirs. One without messages only loads or unloads a model.
func (Dialect) Parse(r *core.Request) bool {
	var messages rawjson.Value
	r.Stream = true
	for key, v := range r.Body.Members() {
		switch string(key) {
		case "messages":
			messages = v
		case "model":
			r.Model = v.Text()
		case "stream":
			r.Stream = !v.False()
		case "format":
			r.JSONOutput = v.IsObject() || v.Is("json")
		case "options":
			r.Cap = max(v.Get("num_predict").IntOr(0), 0) // negative numbers mean no limit
		case "tools":
			for _, tool := range v.Elements() {
				addTool(r, tool)
			}
		}
	}
	first := messages.First()
	return messages.IsArray() && r.Model != "" && (first == nil || first.Get("role").IsString() && first.Get("parts") == nil)
}

// addTool takes a tool that is no function for one that the server runs. None of those is known to be harmless.
func addTool(r *core.Request, tool rawjson.Value) {
	function := tool.Get("function")
	if !function.IsObject() {
		r.ServerMayAct, r.MoreTools = true, true
		return
	}
	r.Tools = append(r.Tools, core.Tool{Name: function.Get("name").Text(), Schema: function.Get("parameters").Or(rawjson.Object())})
}

// Rewrite implements [core.Dialect].
func (Dialect) Rewrite(r *core.Request, c core.Change) []byte {
	body := rawjson.Value(r.Body.JSON())
	if c.Feedback != nil {
		body = body.With("messages", body.Get("messages").Append(feedbackMessages(c.Feedback)...))
	}
	if c.Cap > 0 {
		body = body.WithPath(c.Cap, "options", "num_predict")
	}
	if c.Unstreamed {
		body = body.With("stream", false)
	}
	return body
}

func feedbackMessages(f *core.Feedback) []rawjson.Value {
	if len(f.Calls) == 0 { // some chat templates insist that roles alternate
		return []rawjson.Value{
			rawjson.Object("role", "assistant", "content", cmp.Or(f.Text, "(no reply)")),
			rawjson.Object("role", "user", "content", f.Note),
		}
	}
	var calls, results []rawjson.Value
	for i, c := range f.Calls {
		calls = append(calls, newEntry(&c, i))
		results = append(results, rawjson.Object("role", "tool", "content", f.Results[i], "tool_name", c.Name, "tool_call_id", optional(c.ID)))
	}
	said := rawjson.Object("role", "assistant", "content", f.Text, "thinking", optional(f.Reasoning), "tool_calls", rawjson.Array(calls...))
	return append([]rawjson.Value{said}, results...)
}

// optional returns text as a JSON string, or an absent value if it is empty.
func optional(text string) rawjson.Value {
	if text == "" {
		return nil
	}
	return rawjson.String(text)
}
