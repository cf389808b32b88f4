package fault

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/testkit/provider"
)

var leakFaults = []Fault{
	leak("glm", "GLM's <arg_key> and <arg_value> pairs", glm),
	leak("invoke", "Claude's <invoke> markup", invoke),
	leak("minimax", "<invoke> inside <minimax:tool_call>", inside("minimax:tool_call", invoke)),
	leak("gemma", "Gemma's <|tool_call> markup", gemma),
	leak("lfm", "LFM's Python between tokens", lfm),
	leak("seed", "Qwen's XML inside <seed:tool_call>", inside("seed:tool_call", qwen)),
	leak("longcat", "JSON inside <longcat_tool_call>", hermes("longcat_tool_call")),
	leak("deepseek-v3", "DeepSeek V3's tokens and fenced JSON", deepSeek),
	leak("to-functions", "to=functions.NAME and an object", each(func(c provider.Call) string { return "to=functions." + c.Name + " " + c.Args })),
	{Name: "leak-only-a-fence", Explain: "the whole message is a code fence around the call",
		Calls: 1, Needs: "a turn without text", scope: everywhere, edit: onlyAFence},
	leak("argless-sibling", "bare JSON, after one with only a name", func(calls []provider.Call) string {
		return `{"name":` + provider.Quote(calls[0].Name) + "}\n" + each(bareJSON)(calls)
	}),
	{Name: "leak-closers", Explain: "all that is left of the call is its closing tags",
		Calls: 1, scope: everywhere, edit: leaks(func([]provider.Call) string { return "</parameter>\n</function>\n</tool_call>" })},
	{Name: "leak-in-reasoning", Explain: "the call is spelled out in reasoning; nothing follows",
		Calls: 1, scope: notClaude, edit: leakInReasoning},
	{Name: "leak-beside-empty-call", Explain: "a call has {}, and its arguments are in the text",
		Calls: 1, scope: everywhere, edit: leakBesideEmptyCall},
}

// A markup spells out calls as a model writes them before its server parses them.
type markup func([]provider.Call) string

func leak(name, form string, spell markup) Fault {
	return Fault{Name: "leak-" + name, Explain: "the call is text: " + form, Calls: 1, scope: everywhere, edit: leaks(spell)}
}

func hasFreeForm(r *provider.Reply) bool {
	return slices.ContainsFunc(r.Calls, func(c provider.Call) bool { return c.FreeForm })
}

func withLine(text, line string) string {
	if text == "" {
		return line
	}
	return text + "\n" + line
}

// leaks makes a fault that moves a turn's calls to the end of its text.
func leaks(spell markup) func(*provider.Request, *provider.Reply) bool {
	return func(_ *provider.Request, r *provider.Reply) bool {
		if hasFreeForm(r) {
			return false
		}
		r.Text, r.Calls, r.Finish = withLine(r.Text, spell(r.Calls)), nil, provider.Stop
		return true
	}
}

func onlyAFence(req *provider.Request, r *provider.Reply) bool {
	return r.Text == "" && leaks(func(calls []provider.Call) string { return "```json\n" + bareJSON(calls[0]) + "\n```" })(req, r)
}

func leakInReasoning(_ *provider.Request, r *provider.Reply) bool {
	if hasFreeForm(r) {
		return false
	}
	r.Reasoning, r.Text, r.Calls, r.Finish = withLine(r.Reasoning, hermes("tool_call")(r.Calls)), "", nil, provider.Stop
	return true
}

func leakBesideEmptyCall(_ *provider.Request, r *provider.Reply) bool {
	c := r.Last()
	if c.FreeForm || members(c.Args) == nil {
		return false
	}
	r.Text, c.Fragments = withLine(r.Text, hermes("tool_call")([]provider.Call{*c})), []string{"{}"}
	return true
}

func each(spell func(provider.Call) string) markup {
	return func(calls []provider.Call) string {
		lines := make([]string, len(calls))
		for i, c := range calls {
			lines[i] = spell(c)
		}
		return strings.Join(lines, "\n")
	}
}

func inside(tag string, spell markup) markup {
	return func(calls []provider.Call) string { return "<" + tag + ">\n" + spell(calls) + "\n</" + tag + ">" }
}

// arguments spells out each of a call's arguments.
func arguments(c provider.Call, separator string, spell func(member) string) string {
	var all []string
	for _, m := range members(c.Args) {
		all = append(all, spell(m))
	}
	return strings.Join(all, separator)
}

// plain returns a string without its quotes and escapes, and any other value as JSON.
func (m member) plain() string {
	var text string
	if !m.isString() || json.Unmarshal([]byte(m.value), &text) != nil {
		return m.value
	}
	return text
}

func bareJSON(c provider.Call) string {
	return `{"name":` + provider.Quote(c.Name) + `,"arguments":` + c.Args + "}"
}

func hermes(tag string) markup {
	return each(func(c provider.Call) string { return "<" + tag + ">\n" + bareJSON(c) + "\n</" + tag + ">" })
}

var glm = each(func(c provider.Call) string {
	return "<tool_call>" + c.Name + "\n" + arguments(c, "", func(m member) string {
		return "<arg_key>" + m.key + "</arg_key>\n<arg_value>" + m.plain() + "</arg_value>\n"
	}) + "</tool_call>"
})

var invoke = each(func(c provider.Call) string {
	return `<invoke name="` + c.Name + "\">\n" + arguments(c, "", func(m member) string {
		return `<parameter name="` + m.key + `">` + m.plain() + "</parameter>\n"
	}) + "</invoke>"
})

var qwen = each(func(c provider.Call) string {
	return "<function=" + c.Name + ">\n" + arguments(c, "", func(m member) string {
		return "<parameter=" + m.key + ">" + m.plain() + "</parameter>\n"
	}) + "</function>"
})

var gemma = each(func(c provider.Call) string {
	return "<|tool_call>call:" + c.Name + "{" + arguments(c, ",", func(m member) string {
		if m.isString() {
			return m.key + `:<|"|>` + m.plain() + `<|"|>`
		}
		return m.key + ":" + m.value
	}) + "}<tool_call|>"
})

var lfm = each(func(c provider.Call) string {
	return "<|tool_call_start|>[" + c.Name + "(" + arguments(c, ", ", func(m member) string { return m.key + "=" + m.value }) + ")]<|tool_call_end|>"
})

func deepSeek(calls []provider.Call) string {
	return "<｜tool▁calls▁begin｜>" + each(func(c provider.Call) string {
		return "<｜tool▁call▁begin｜>function<｜tool▁sep｜>" + c.Name + "\n```json\n" + c.Args + "\n```<｜tool▁call▁end｜>"
	})(calls) + "<｜tool▁calls▁end｜>"
}
