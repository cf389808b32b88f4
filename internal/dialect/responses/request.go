package responses

import (
	"fmt"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// Parse implements [core.Dialect].
func (Dialect) Parse(r *core.Request) bool {
	var input, tools, choice, store rawjson.Value
	for key, v := range rawjson.Value(r.Body.JSON()).Members() {
		switch string(key) {
		case "input":
			input = v
		case "tools":
			tools = v
		case "tool_choice":
			choice = v
		case "store":
			store = v
		case "model":
			r.Model = v.Text()
		case "stream":
			r.Stream = v.True()
		case "max_output_tokens":
			r.Cap = max(v.IntOr(0), 0)
		case "text":
			format := v.Get("format", "type")
			r.JSONOutput = format.Is("json_object") || format.Is("json_schema")
		case "include":
			for _, name := range v.Elements() {
				r.Signed = r.Signed || name.Is("reasoning.encrypted_content")
			}
		case "conversation":
			r.ServerMayAct = r.ServerMayAct || !v.Blank()
		case "background":
			r.ServerMayAct = r.ServerMayAct || v.True()
		case "prompt", "agent", "agent_reference": // kept by the provider, with its tools
			r.MoreTools = r.MoreTools || !v.Blank()
		}
	}
	r.Stored = !store.False() // as it is by default
	r.Signed = r.Signed || r.Stored
	r.MoreTools = r.MoreTools || loadsTools(input)
	readToolChoice(r, choice, readTools(r, tools))
	return true
}

// Rewrite implements [core.Dialect].
func (Dialect) Rewrite(r *core.Request, c core.Change) []byte {
	body := rawjson.Value(r.Body.JSON())
	if c.Feedback != nil {
		input := body.Get("input")
		if input.IsString() {
			input = rawjson.Array(rawjson.Object("role", "user", "content", input))
		}
		body = body.With("input", input.Append(feedbackItems(r, c.Feedback)...))
	}
	if c.Cap > 0 {
		body = body.With("max_output_tokens", c.Cap)
	}
	return body
}

// feedbackItems have no item ids, which the provider would try to look up. The
// results of built-in tools have no room for an error, so the user reports those.
func feedbackItems(r *core.Request, f *core.Feedback) []rawjson.Value {
	var items, results []rawjson.Value
	if f.Text != "" {
		items = append(items, rawjson.Object("role", "assistant", "content", f.Text))
	}
	notes := []string{f.Note}
	for i := range f.Calls {
		c := &f.Calls[i]
		if c.BuiltIn {
			notes = append(notes, fmt.Sprintf("Your call to %s: %s", c.Name, f.Results[i]))
			continue
		}
		form := formOf(c)
		items = append(items, callBase(r, c).Without("id", "status").With("call_id", c.ID).With(form.key, c.Args))
		results = append(results, rawjson.Object("type", form.item+"_output", "call_id", c.ID, "output", f.Results[i]))
	}
	if note := strings.TrimSpace(strings.Join(notes, "\n")); note != "" {
		results = append(results, rawjson.Object("role", "user", "content", note))
	}
	return append(items, results...)
}
