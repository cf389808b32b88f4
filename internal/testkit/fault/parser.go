package fault

import (
	"html"
	"strconv"
	"strings"

	"github.com/wholecall/wholecall/internal/testkit/provider"
)

// Silent lists the damage of real tool-call parsers that leaves a valid reply.
// Only someone who knows what the model wrote can be sure to see it.
var Silent = []Fault{
	{Name: "newline-lost", Explain: "a string loses its final line break", Needs: "such a string",
		Calls: 1, scope: everywhere, edit: changesText(func(s string) string { return strings.TrimRight(s, "\n") })},
	{Name: "indentation-lost", Explain: "a string loses its leading white space", Needs: "such a string",
		Calls: 1, scope: everywhere, edit: changesText(func(s string) string { return strings.TrimLeft(s, " \t") })},
	{Name: "entity-decoded", Explain: "&amp; in a string becomes &", Needs: "an HTML entity",
		Calls: 1, scope: everywhere, edit: changesText(html.UnescapeString)},
	{Name: "type-changed", Explain: `the string "3.10" becomes the number 3.1`, Needs: "a string that spells a number",
		Calls: 1, scope: everywhere, edit: sends(inString(asNumber))},
	{Name: "call-dropped", Explain: "the last of several calls never comes",
		Calls: 2, scope: streamed(provider.Dialects...), edit: always(func(r *provider.Reply) { r.Calls = r.Calls[:len(r.Calls)-1] })},
	{Name: "parameter-dropped", Explain: "the last of several arguments never comes",
		Calls: 1, scope: streamed(provider.Dialects...), edit: sends(withoutLastMember)},
}

// changesText makes a fault that changes the first string on which change has an effect.
func changesText(change func(string) string) func(*provider.Request, *provider.Reply) bool {
	return sends(inString(func(quoted string) string {
		if text := (member{value: quoted}).plain(); change(text) != text {
			return provider.Quote(change(text))
		}
		return ""
	}))
}

func asNumber(quoted string) string {
	text := strings.Trim(quoted, `"`)
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || strings.Trim(text, "0123456789.") != "" {
		return ""
	}
	return strconv.FormatFloat(number, 'f', -1, 64)
}

func withoutLastMember(args string) string {
	all := members(args)
	if len(all) < 2 {
		return ""
	}
	return join(all[:len(all)-1])
}
