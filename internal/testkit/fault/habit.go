package fault

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/testkit/provider"
)

var habitFaults = []Fault{
	{Name: "token-after-arguments", Explain: "a template's token follows the arguments",
		Calls: 1, Lossless: true, scope: argumentText, edit: sendsParts(func(args string) []string { return []string{args, "<|call|>"} })},
	{Name: "scalar-as-string", Explain: "a number or boolean comes in quotes",
		Calls: 1, Needs: "such a member", Lossless: true, scope: everywhere, edit: quoteScalar},
	{Name: "arguments-wrapped", Explain: `the object comes inside another, under "arguments"`,
		Calls: 1, Lossless: true, scope: everywhere, edit: wrapArguments},
	{Name: "replay-thrice", Explain: "the whole arguments are sent three times",
		Calls: 1, Lossless: true, scope: argumentText, edit: sends(func(args string) string { return strings.Repeat(args, 3) })},
	{Name: "name-space", Explain: "the tool's name has white space around it",
		Calls: 1, Lossless: true, scope: everywhere, edit: renames(func(name string) string { return " " + name + "\n" })},
	{Name: "name-case", Explain: "the tool's name is in capitals",
		Calls: 1, Lossless: true, scope: everywhere, edit: renames(strings.ToUpper)},
	{Name: "namespace-undeclared", Explain: "a call has a namespace that was not declared",
		Calls: 1, Lossless: true, scope: both(provider.Responses), edit: addNamespace},
	{Name: "namespace-flattened", Explain: "a call's namespace is joined to its name",
		Calls: 1, Needs: "a tool in a namespace", Lossless: true, scope: both(provider.Responses), edit: flattenNamespace},
}

// An outline is the top level of a tool's schema.
type outline struct {
	Properties map[string]struct{ Type any }
	Required   []string
}

func outlineOf(req *provider.Request, c *provider.Call) (o outline) {
	// A property whose schema is a boolean fails to decode, and leaves the others usable.
	_ = json.Unmarshal(req.Tool(c.Name).Schema, &o)
	return o
}

// typeOf returns the one type that a property has, or "".
func (o outline) typeOf(key string) string {
	name, _ := o.Properties[key].Type.(string)
	return strings.ToLower(name)
}

func quoteScalar(req *provider.Request, r *provider.Reply) bool {
	schema := outlineOf(req, r.Last())
	return sends(func(args string) string {
		return rewrite(args, func(m member) string {
			if m.isString() || !slices.Contains([]string{"integer", "number", "boolean"}, schema.typeOf(m.key)) {
				return ""
			}
			return provider.Quote(m.value)
		})
	})(req, r)
}

// wrapArguments fits only where the schema shows that the outer object cannot be meant.
func wrapArguments(req *provider.Request, r *provider.Reply) bool {
	schema := outlineOf(req, r.Last())
	_, declared := schema.Properties["arguments"]
	return !declared && len(schema.Required) > 0 && sends(func(args string) string { return `{"arguments":` + args + "}" })(req, r)
}

func renames(change func(string) string) func(*provider.Request, *provider.Reply) bool {
	return func(req *provider.Request, r *provider.Reply) bool {
		name := change(r.Last().Name)
		if name == r.Last().Name || req.Tool(name).Name != "" {
			return false
		}
		r.Last().Name = name
		return true
	}
}

func addNamespace(_ *provider.Request, r *provider.Reply) bool {
	if r.Last().Namespace != "" {
		return false
	}
	r.Last().Namespace = "functions"
	return true
}

func flattenNamespace(_ *provider.Request, r *provider.Reply) bool {
	c := r.Last()
	if c.Namespace == "" {
		return false
	}
	c.Name, c.Namespace = c.Namespace+"__"+c.Name, ""
	return true
}
