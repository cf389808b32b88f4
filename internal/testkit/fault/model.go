package fault

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/testkit/provider"
)

var modelFaults = []Fault{
	{Name: "schema", Explain: "whole arguments that break the tool's schema",
		Calls: 1, scope: everywhere, edit: breakSchema},
	{Name: "unknown-tool", Explain: "a call to a tool that was not declared",
		Calls: 1, scope: everywhere, edit: always(func(r *provider.Reply) { r.Last().Name += "_undeclared" })},
	{Name: "text-leak", Explain: "the call is spelled out as <tool_call> text",
		Calls: 1, scope: everywhere, edit: leak},
}

// breakSchema gives a member the wrong type or, failing that, leaves out a required one.
func breakSchema(req *provider.Request, r *provider.Reply) bool {
	c := r.Last()
	var schema struct {
		Properties map[string]struct{ Type any }
		Required   []string
	}
	// A property whose schema is a boolean fails to decode, and leaves the others usable.
	_ = json.Unmarshal(req.Tool(c.Name).Schema, &schema)
	wrong := rewrite(c.Args, func(m member) string {
		switch kind, _ := schema.Properties[m.key].Type.(string); strings.ToLower(kind) {
		case "":
			return ""
		case "string":
			return "12345"
		}
		return `"wrong type"`
	})
	if wrong == "" {
		all := members(c.Args)
		at := slices.IndexFunc(all, func(m member) bool { return slices.Contains(schema.Required, m.key) })
		if at < 0 {
			return false
		}
		wrong = join(slices.Delete(all, at, at+1))
	}
	c.Args, c.Fragments = wrong, r.Split(wrong)
	return true
}

func leak(_ *provider.Request, r *provider.Reply) bool {
	if slices.ContainsFunc(r.Calls, func(c provider.Call) bool { return c.FreeForm }) {
		return false
	}
	for _, c := range r.Calls {
		if r.Text != "" {
			r.Text += "\n"
		}
		r.Text += "<tool_call>\n" + `{"name":` + provider.Quote(c.Name) + `,"arguments":` + c.Args + "}\n</tool_call>"
	}
	r.Calls, r.Finish = nil, provider.Stop
	return true
}
