package fault

import (
	"slices"

	"github.com/wholecall/wholecall/internal/testkit/provider"
	"github.com/wholecall/wholecall/internal/testkit/sample"
)

// withToolChoice is where a request can declare tools and yet forbid calls.
var withToolChoice = both(provider.Chat, provider.Responses, provider.Anthropic, provider.Gemini, provider.Interactions)

var slipFaults = []Fault{
	{Name: "choice-none-call", Explain: "a call, though none is allowed",
		Needs: "tool_choice none", Provoked: forbidsCalls, scope: withToolChoice, edit: callAnyway},
	{Name: "choice-none-leak", Explain: "a call spelled out as text, though none is allowed",
		Needs: "tool_choice none", Provoked: forbidsCalls, scope: withToolChoice,
		edit: func(req *provider.Request, r *provider.Reply) bool {
			return callAnyway(req, r) && leaks(hermes("tool_call"))(req, r)
		}},
	{Name: "parameter-swallowed", Explain: "one string has swallowed the next argument, with its markup",
		Calls: 1, scope: everywhere, edit: sends(swallowed)},
	{Name: "token-ends-value", Explain: "a string ends in a template's closing tag",
		Calls: 1, scope: everywhere, edit: sends(inString(func(s string) string { return s[:len(s)-1] + `</arg_value>"` }))},
}

func forbidsCalls(req *provider.Request) bool {
	return req.NoCalls && len(req.Tools) > 0 && !req.Tools[0].FreeForm
}

func callAnyway(req *provider.Request, r *provider.Reply) bool {
	if len(r.Calls) == 0 {
		tool := req.Tools[0]
		args := sample.Arguments(tool.Schema, 0)
		r.Calls, r.Finish = []provider.Call{{
			ID: "call_" + r.MessageID, ItemID: "fc_" + r.MessageID, Name: tool.Name, Namespace: tool.Namespace, Args: args, Fragments: r.Split(args),
		}}, provider.ToolCalls
	}
	return true
}

// swallowed moves the member after the first string into that string.
func swallowed(args string) string {
	all := members(args)
	at := slices.IndexFunc(all, member.isString)
	if at < 0 || at+1 == len(all) {
		return ""
	}
	host, guest := all[at], all[at+1]
	all[at].value = provider.Quote(host.plain() + "</" + host.key + ">\n" + `<parameter name="` + guest.key + `">` + guest.plain())
	return join(slices.Delete(all, at+1, at+2))
}
