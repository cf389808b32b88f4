package fault

import (
	"slices"

	"github.com/wholecall/wholecall/internal/testkit/provider"
)

var modelFaults = []Fault{
	{Name: "schema", Explain: "whole arguments that break the tool's schema",
		Calls: 1, scope: everywhere, edit: breakSchema},
	{Name: "unknown-tool", Explain: "a call to a tool that was not declared",
		Calls: 1, scope: everywhere, edit: always(func(r *provider.Reply) { r.Last().Name += "_undeclared" })},
	{Name: "text-leak", Explain: "the call is spelled out as <tool_call> text",
		Calls: 1, scope: everywhere, edit: leaks(hermes("tool_call"))},
}

// breakSchema gives a member the wrong type or, failing that, leaves out a required one.
func breakSchema(req *provider.Request, r *provider.Reply) bool {
	c := r.Last()
	schema := outlineOf(req, c)
	wrong := rewrite(c.Args, func(m member) string {
		switch schema.typeOf(m.key) {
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
