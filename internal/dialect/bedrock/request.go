package bedrock

import (
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/awsframe"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// Parse implements [core.Dialect].
func (Dialect) Parse(r *core.Request) bool {
	var action string
	r.Model, action = awsframe.SplitPath(r.Path)
	r.Stream = action == "converse-stream"
	r.MoreTools = strings.Contains(r.Model, ":prompt/") // a managed prompt brings its own
	for key, v := range rawjson.Value(r.Body.JSON()).Members() {
		switch string(key) {
		case "inferenceConfig":
			r.Cap = max(v.Get("maxTokens").IntOr(0), 0)
		case "outputConfig":
			r.JSONOutput = v.Get("textFormat").IsObject()
		case "toolConfig":
			readTools(r, v)
		case "additionalModelRequestFields":
			thinking := v.Get("thinking").Or(v.Get("reasoning_config")).Or(v.Get("reasoningConfig"))
			r.Signed = thinking.IsObject() && !thinking.Get("type").Is("disabled")
			r.MoreTools = r.MoreTools || !v.Get("tools").Blank()
		}
	}
	return true
}

func readTools(r *core.Request, config rawjson.Value) {
	for _, tool := range config.Get("tools").Elements() {
		if spec := tool.Get("toolSpec"); spec.IsObject() {
			r.Tools = append(r.Tools, core.Tool{Name: spec.Get("name").Text(), Schema: spec.Get("inputSchema", "json")})
		} else if system := tool.Get("systemTool"); system.IsObject() {
			r.MoreTools, r.ServerMayAct = true, r.ServerMayAct || !strings.Contains(system.Get("name").Text(), "grounding")
		}
	}
	choice := config.Get("toolChoice")
	if name := choice.Get("tool", "name"); name.IsString() {
		r.Allowed = []string{name.Text()}
	}
	r.MustCall = r.Allowed != nil || choice.Get("any").IsObject()
}

// Rewrite implements [core.Dialect].
func (Dialect) Rewrite(r *core.Request, c core.Change) []byte {
	body := rawjson.Value(r.Body.JSON())
	if f := c.Feedback; f != nil {
		body = body.With("messages", body.Get("messages").Append(feedbackMessages(f)...))
	}
	if c.Cap > 0 {
		body = body.WithPath(c.Cap, "inferenceConfig", "maxTokens")
	}
	return body
}

func feedbackMessages(f *core.Feedback) []rawjson.Value {
	var said, answered []rawjson.Value
	if f.Text != "" {
		said = append(said, rawjson.Object("text", f.Text))
	}
	for i, call := range f.Calls {
		call.Sources = nil
		said = append(said, rawjson.Object("toolUse", toolUse(&call).With("input", rawjson.Value(call.Args))))
		result := rawjson.Object("toolUseId", call.ID, "content", rawjson.Array(rawjson.Object("text", f.Results[i])))
		answered = append(answered, rawjson.Object("toolResult", result)) // not every model takes a status
	}
	if len(f.Calls) == 0 {
		answered = append(answered, rawjson.Object("text", f.Note))
	}
	if len(said) == 0 { // roles must alternate
		said = append(said, rawjson.Object("text", "(no reply)"))
	}
	return []rawjson.Value{
		rawjson.Object("role", "assistant", "content", rawjson.Array(said...)),
		rawjson.Object("role", "user", "content", rawjson.Array(answered...)),
	}
}
