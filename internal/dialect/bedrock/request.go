package bedrock

import (
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/aws"
	"github.com/wholecall/wholecall/internal/dialect/blocks"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// Parse implements [core.Dialect].
func (Dialect) Parse(r *core.Request) bool {
	var action string
	r.Model, action = aws.SplitPath(r.Path)
	r.Stream = action == "converse-stream"
	r.MoreTools = strings.Contains(r.Model, ":prompt/") // a managed prompt brings its own
	isTurn := r.MoreTools
	for key, v := range r.Body.Members() {
		switch string(key) {
		case "messages", "promptVariables":
			isTurn = true
		case "inferenceConfig":
			r.Cap = max(v.Get("maxTokens").IntOr(0), 0)
		case "outputConfig":
			r.JSONOutput = v.Get("textFormat").IsObject()
		case "toolConfig":
			readTools(r, v)
		case "additionalModelRequestFields":
			readModelFields(r, v)
		}
	}
	return isTurn || r.MayCall()
}

func readTools(r *core.Request, config rawjson.Value) {
	for _, tool := range config.Get("tools").Elements() {
		if spec := tool.Get("toolSpec"); spec.IsObject() {
			r.Tools = append(r.Tools, core.Tool{Name: spec.Get("name").Text(), Schema: spec.Get("inputSchema", "json")})
		} else if !tool.Get("cachePoint").Present() {
			name := tool.Get("systemTool", "name").Text()
			r.MoreTools, r.ServerMayAct = true, r.ServerMayAct || name == "" || blocks.MayAct(name)
		}
	}
	choice := config.Get("toolChoice")
	if name := choice.Get("tool", "name"); name.IsString() {
		r.Allowed = []string{name.Text()}
	}
	r.MustCall = r.MustCall || r.Allowed != nil || choice.Get("any").IsObject()
	r.NoCalls = r.NoCalls || choice.Get("none").IsObject()
}

// readModelFields reads what Converse hands to the model in that model's own spelling.
func readModelFields(r *core.Request, fields rawjson.Value) {
	thinking := fields.Get("thinking").Or(fields.Get("reasoning_config")).Or(fields.Get("reasoningConfig"))
	if thinking.IsObject() && !thinking.Get("type").Is("disabled") {
		r.Binding = core.BindPrefix
	}
	blocks.ReadThinking(r, thinking)
	blocks.ReadToolChoice(r, fields.Get("tool_choice"))
	for _, tool := range fields.Get("tools").Elements() {
		r.MoreTools, r.ServerMayAct = true, r.ServerMayAct || blocks.MayAct(tool.Get("type").Text())
	}
	r.ServerMayAct = r.ServerMayAct || !fields.Get("mcp_servers").Or(fields.Get("container")).Blank()
}

// mayBeClaude reports whether a model is Claude, or hides behind a name that does not tell.
func mayBeClaude(model string) bool {
	return strings.Contains(model, "anthropic") || strings.Contains(model, "claude") || strings.HasPrefix(model, "arn:")
}

// Rewrite implements [core.Dialect].
func (Dialect) Rewrite(r *core.Request, c core.Change) []byte {
	body := spelling.Rewrite(r.Body.JSON(), c)
	if c.Cap > 0 {
		body = body.WithPath(c.Cap, "inferenceConfig", "maxTokens")
	}
	return body
}
