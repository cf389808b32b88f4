package anthropic

import (
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/awsframe"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// Parse implements [core.Dialect].
func (Dialect) Parse(r *core.Request) bool {
	var hasMessages, versioned bool
	for key, v := range rawjson.Value(r.Body.JSON()).Members() {
		switch string(key) {
		case "messages":
			hasMessages = v.IsArray()
		case "anthropic_version":
			versioned = true
		case "model":
			r.Model = v.Text()
		case "stream":
			r.Stream = v.True()
		case "max_tokens":
			r.Cap = max(v.IntOr(0), 0)
		case "thinking":
			r.Signed = r.Signed || v.IsObject() && !v.Get("type").Is("disabled")
		case "thread": // the server keeps the conversation, and after the first turn its tools too
			r.Stored = v.IsObject()
			r.Signed, r.MoreTools = r.Signed || r.Stored, r.MoreTools || v.Get("type").Is("continue")
		case "output_format", "output_config":
			r.JSONOutput = r.JSONOutput || v.Get("format").Or(v).Get("type").Is("json_schema")
		case "mcp_servers", "container":
			r.ServerMayAct = r.ServerMayAct || !v.Blank()
		case "tools":
			for _, tool := range v.Elements() {
				addTool(r, tool)
			}
		case "tool_choice":
			readToolChoice(r, v)
		}
	}
	if model, method := vertexCall(r.Path); method != "" {
		r.Model = model
	} else if onBedrock(r.Path) {
		var action string
		r.Model, action = awsframe.SplitPath(r.Path)
		r.Stream = action != "invoke"
		return hasMessages && versioned // other models take other bodies on these paths
	}
	return hasMessages
}

func addTool(r *core.Request, tool rawjson.Value) {
	var declared core.Tool
	for key, v := range tool.Members() {
		switch string(key) {
		case "name":
			declared.Name = v.Text()
		case "input_schema":
			declared.Schema = v
		case "type":
			r.ServerMayAct = r.ServerMayAct || strings.HasPrefix(v.Text(), "code_execution") || strings.HasPrefix(v.Text(), "mcp")
		}
	}
	if declared.Name == "" { // a set of tools whose names the request does not give
		r.MoreTools = true
		return
	}
	r.Tools = append(r.Tools, declared)
}

func readToolChoice(r *core.Request, choice rawjson.Value) {
	switch choice.Get("type").Text() {
	case "none":
		r.NoCalls = true
	case "any":
		r.MustCall = true
	case "tool":
		r.MustCall, r.Allowed = true, []string{choice.Get("name").Text()}
	}
}

// Rewrite implements [core.Dialect].
func (Dialect) Rewrite(r *core.Request, c core.Change) []byte {
	body := rawjson.Value(r.Body.JSON())
	if c.Careful { // eager streaming skips the server's own check of the JSON
		var edits []rawjson.Edit
		for _, tool := range body.Get("tools").Elements() {
			if eager := tool.Get("eager_input_streaming"); eager.True() {
				edits = append(edits, rawjson.Edit{Old: eager, New: []byte("false")})
			}
		}
		body = rawjson.Apply(body, edits)
	}
	if c.Feedback != nil {
		body = body.With("messages", body.Get("messages").Append(feedbackMessages(c.Feedback)...))
	}
	if c.Cap > 0 {
		body = body.With("max_tokens", c.Cap)
	}
	return body
}

func feedbackMessages(f *core.Feedback) []rawjson.Value {
	var said, answered []rawjson.Value
	if f.Text != "" {
		said = append(said, textBlock(f.Text))
	}
	for i, call := range f.Calls {
		said = append(said, rawjson.Object("type", "tool_use", "id", call.ID, "name", call.Name, "input", rawjson.Value(call.Args)))
		answered = append(answered, rawjson.Object("type", "tool_result", "tool_use_id", call.ID, "content", f.Results[i], "is_error", true))
	}
	if len(answered) == 0 {
		answered = append(answered, textBlock(f.Note))
	}
	user := rawjson.Object("role", "user", "content", rawjson.Array(answered...))
	if len(said) == 0 {
		return []rawjson.Value{user}
	}
	return []rawjson.Value{rawjson.Object("role", "assistant", "content", rawjson.Array(said...)), user}
}

func textBlock[T string | []byte](text T) rawjson.Value {
	return rawjson.Object("type", "text", "text", rawjson.String(text))
}
