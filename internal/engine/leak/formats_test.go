package leak

import (
	"slices"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/policy"
)

// examples pairs leaks with their summaries, which start with the format's name.
// They are leaks wherever they end a message.
var examples = [][2]string{
	{hermes, `hermes closed f{"a":1}`},
	{"<tool_call>\n{\"arguments\": {\"a\": \"</tool_call>}\"}, \"name\": \"f2\"}\n</tool_call>\n" + hermes + "<|im_end|>\n", `hermes closed f2{"a": "</tool_call>}"} f{"a":1}`},
	{`<tool_call>{"name":"f"}</tool_call>`, `hermes closed f{}`},
	{"<tool_call>\n<function=f>\n<parameter=a>\n x\n\n</parameter>\n<parameter=b>2</parameter>\n</function>\n</tool_call>", `qwen closed f a=" x\n" b="2"`},
	{"<function=f></function>\n</tool_call>", `qwen closed f`},
	{"<function=f><parameter=a>x</parameter> <y></parameter></function>", `qwen closed f a="x</parameter> <y>"`},
	{"<function=f><parameter=a>```\n<b></parameter></function>", "qwen closed f a=\"```\\n<b>\""},
	{`<function=f>{"a":1}</function>`, `qwen closed f{"a":1}`},
	{"<｜DSML｜function_calls>\n<｜DSML｜invoke name=\"f\">\n<｜DSML｜parameter name=\"a\" string=\"true\">1</｜DSML｜parameter>\n<｜DSML｜parameter name=\"b\" string=\"false\">[1]</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜function_calls><｜end▁of▁sentence｜>", `dsml closed f a="1" b:="[1]"`},
	{`<||DSML||invoke name="f"><|DSML|parameter name="a">1</｜｜DSML｜｜parameter></ | DSML | invoke>`, `dsml closed f a="1"`},
	{`<|tool_calls_section_begin|><|tool_call_begin|>functions.f:0<|tool_call_argument_begin|>{}<|tool_call_end|><|tool_call_begin|> functions.ns:tool:1 <|tool_call_argument_begin|> {} <|tool_call_end|><|tool_calls_section_end|>`, `kimi closed f{} ns:tool{}`},
	{`<|channel|>commentary to=functions.f<|message|>{}<|call|>`, `harmony closed f{}`},
	{`<|start|>assistant<|channel|>commentary to=functions.f <|constrain|>json<|message|>{}<|call|>`, `harmony closed f{}`},
	{`<|start|>assistant to=functions.f<|channel|>commentary json<|message|>{}<|call|>`, `harmony closed f{}`},
	{`[TOOL_CALLS]f[ARGS]{}[TOOL_CALLS]f2[CALL_ID]a1[ARGS]{"a":1}</s>`, `mistral closed f{} f2{"a":1}`},
	{`[TOOL_CALLS] [{"name":"f","arguments":{},"id":"abc"}, {"name":"f2","arguments":{}}]`, `mistral closed f{} f2{}`},
	{`{"name": "get_weather", "parameters": {"a": [true, null]}}`, `llama closed get_weather{"a": [true, null]}`},
	{`<|python_tag|>{"type":"function","name":"f","parameters":{}}; {"name":"f2","parameters":{}}<|eom_id|>`, `llama closed f{} f2{}`},
	{`<tool_call>{"name":"f","arguments":{"a":"x`, `hermes open f{"a":"x`},
	{`<tool_call>{"name":"f","arguments":{}}`, `hermes open f{}`},
	{`<tool_call>{"name":"f","arguments":{"a":1}</tool_call>`, `hermes open f{"a":1}`},
	{`<tool_call>{"name":"f","arguments":{"a":1}}}</tool_call>`, `hermes open f{"a":1}`},
	{`<tool_call>{"name":"f","arguments":{'a':True}}</tool_call>`, `hermes open f{'a':True}`},
	{`<tool_call>{"name":"f","name":"f2","arguments":{}}</tool_call>`, `hermes open f2{}`},
	{`<tool_call>{"name":"f","arguments":{},"parameters":{"a":1}}</tool_call>`, `hermes open f{"a":1}`},
	{hermes + `<tool_call>{"na`, `hermes open f{"a":1}`},
	{`<function=get_weather`, `qwen open get_weather`},
	{`<function=f><parameter=a>1</function>`, `qwen open f`},
	{`<function=f><parameter=a>1<parameter=b>2</parameter></function>`, `qwen open f a="1<parameter=b>2"`},
	{`<function=f><parameter=a>1</parameter><parameter=a>2</parameter></function>`, `qwen open f a="1" a="2"`},
	{`<|channel|>commentary to=functions.f<|message|>{}`, `harmony open f{}`},
	{`{"name":"f","parameters":{"a`, `llama open f{"a`},

	{"<tool_call>f<arg_key>a</arg_key><arg_value>x < y\n</arg_value>\n<arg_key>b</arg_key>\n<arg_value>[1]</arg_value>\n</tool_call>", `glm closed f a="x < y\n" b="[1]"`},
	{"<tool_call> f2\n</tool_call>\n<tool_call>f</tool_call><|observation|>", `glm closed f2 f`},
	{"<tool_call>f<arg_key>a</arg_key><arg_value>1</tool_call>", `glm open f`},
	{"<seed:tool_call>\n<function=f>\n<parameter=a>1</parameter>\n</function>\n<function=f2></function></seed:tool_call>", `seed closed f a="1" f2`},
	{"<longcat_tool_call>\n" + bare + "\n</longcat_tool_call>", `longcat closed f{"a":1}`},
	{"<longcat_tool_call>f\n<longcat_arg_key>a</longcat_arg_key><longcat_arg_value>1</longcat_arg_value></longcat_tool_call>", `longcat closed f a="1"`},
	{"<invoke name=\"f\">\n<parameter name=\"a\"><b>\nx</b></parameter>\n</invoke>\n<invoke  name=\"f2\"/>", `invoke closed f a="<b>\nx</b>" f2`},
	{`<function_calls><invoke name="f"></invoke></function_calls>`, `invoke closed f`},
	{strings.ReplaceAll(`<@function_calls><@invoke name="f"><@parameter name="a"></parameter></@parameter></@invoke></@function_calls>`, "@", claudePrefix), `invoke closed f a="</parameter>"`},
	{`<invoke name="f"><parameter name="a">x</parameter></invoke></parameter></invoke>`, `invoke open f a="x"`},
	{"<minimax:tool_call>\n<invoke name=\"f\">\n<parameter name=\"a\">1</parameter>\n</invoke>\n<invoke name=\"f2\">\n</invoke>\n</minimax:tool_call>", `minimax closed f a="1" f2`},
	{"<|tool_call>call:f{a:<|\"|>it's \"<b>\\\n}<|\"|>,b:{c:[1,true]}}<tool_call|><|tool_call>call:f2{}<tool_call|><|tool_response>", `gemma closed f{"a":"it's \"<b>\\\n}","b":{"c":[1,true]}} f2{}`},
	{`<|tool_call>call:f{a:word}<tool_call|>`, `gemma open f{a:word}`},
	{`<|tool_call>call:f{a:1<tool_call|>`, `gemma open f{a:1`},
	{`<|tool_call_start|>[f(a="x=\")<", b={'c': [None, '']}), f2()]<|tool_call_end|>`, `lfm closed f{"a":"x=\")<", "b":{"c": [null, ""]}} f2{}`},
	{"<|tool_call_start|>[f(a='''it's\n''')]<|tool_call_end|>", "lfm open f(a='''it's\n''')"},
	{`<|tool_call_start|>[f("\/", (1, 2))]<|tool_call_end|>`, `lfm open f("\/", (1, 2))`},
	{"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>f\n```json\n{\"a\":\"```\"}\n```<｜tool▁call▁end｜>\n<｜tool▁call▁begin｜>\nfunction<｜tool▁sep｜>f2\n```\n{}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>", "deepseek-v3 closed f{\"a\":\"```\"} f2{}"},
	{`<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>f<｜tool▁sep｜>{"a":1}<｜tool▁call▁end｜><｜tool▁calls▁end｜>`, `deepseek-v3 closed f{"a":1}`},
	{`<｜tool▁calls▁begin｜>f<｜tool▁sep｜>{} function<｜tool▁sep｜>f2 {}`, `deepseek-v3 open f{} f2{}`},
	{bare + "\n" + `{"name": "f2"}`, `llama closed f{"a":1} f2{}`},
	{`{"name": "f2"}` + bare, `llama closed f2{} f{"a":1}`},
	{"[" + bare + `, {"name": "f2"}]`, `llama closed f{"a":1} f2{}`},
	{"</parameter>\n</function>\n</tool_call>\n", `qwen open`},
	{"</arg_value></tool_call><|im_end|>", `glm open`},
	{"</｜DSML｜invoke>\n</｜DSML｜tool_calls>", `dsml open`},
	{"<|tool_call_end|><|tool_calls_section_end|>", `kimi open`},
}

// placedExamples are leaks after the given text only.
var placedExamples = []struct{ before, leak, summary string }{
	{"", "to=functions.f {}", `to-functions closed f{}`},
	{"Done.", "assistant to=functions.f commentary json\n{\"a\":1}", `to-functions closed f{"a":1}`},
	{"Next\n", "assistantcommentary to=functions.f json{}\nto=functions.f2 code {}<|call|>", `to-functions closed f{} f2{}`},
	{"I send it to", "=functions.f 天天json {}", `to-functions open f{}`},
	{"", "```json\n" + bare + "\n```\n", `fenced-json closed f{"a":1}`},
	{"<think>hm</think>\n", "````\r\n" + bare + `{"name":"f2"}` + "\r\n````", `fenced-json closed f{"a":1} f2{}`},
	{" ", "~~~ tool call\n[" + bare + "]\n~~~", `fenced-json closed f{"a":1}`},
	{"", "```" + bare, `fenced-json open f{"a":1}`},
	{"", "declaration:default_api:f{a:[{b:word}]}", `default-api open f{a:[{b:word}]}`},
	{"Now.\n", "call:default_api:f{a:1}", `default-api closed f{"a":1}`},
	{"Now. ", "print(default_api.f(a=\"x\"))\nprint(default_api.f2())", `default-api closed f{"a":"x"} f2{}`},
	{"", "```tool_code\nprint(default_api.f(a=True))\n```", `default-api closed f{"a":true}`},
	{"One moment. ", `f({"a":1})`, `echo open f({"a":1})`},
	{"", "f(a=1)\nf2()", `echo open f{"a":1} f2{}`},
	{"Done.", "</tool_call>", `hermes open`},
	{"buy rope", "</invoke>", `invoke open`},
	{"<parameter=a>1</parameter>\n", "</function>", `qwen open`},
}

// play checks a leak in pieces of every size up to most, and whole.
func play(t *testing.T, before, leak, want string, most int, extra ...policy.LeakFormat) {
	t.Helper()
	text := before + leak
	for size := range most + 1 {
		if size == 0 {
			size = len(text)
		}
		w := watch(t, text, size, extra...)
		l, ok := w.End()
		if !ok || summary(l) != want || l.Offset != len(before) || w.Safe() != l.Offset {
			t.Errorf("%q by %d: got %s at %d, want %s", text, size, summary(l), l.Offset, want)
			return
		}
	}
}

func TestExamples(t *testing.T) {
	for _, c := range examples {
		play(t, "", c[0], c[1], len(c[0]))
		for _, before := range preambles {
			play(t, before, c[0], c[1], 3)
		}
	}
	for _, c := range placedExamples {
		play(t, c.before, c.leak, c.summary, len(c.before+c.leak))
	}
}

func TestEveryFormatHasAnExample(t *testing.T) {
	var summaries []string
	for _, c := range examples {
		summaries = append(summaries, c[1])
	}
	for _, c := range placedExamples {
		summaries = append(summaries, c.summary)
	}
	for _, f := range formats {
		if !slices.ContainsFunc(summaries, func(s string) bool { return strings.HasPrefix(s, f.name+" closed ") }) {
			t.Errorf("%s has no example of a closed leak", f.name)
		}
	}
}

func TestTrapsOfEveryExample(t *testing.T) {
	for _, c := range examples {
		if !strings.Contains(c[1], " closed ") {
			continue
		}
		traps := []string{"Like so:\n`````\n" + c[0] + "\n`````", "> " + strings.ReplaceAll(c[0], "\n", "\n> "), c[0] + "\nThat is how."}
		if !strings.ContainsAny(c[0], "`\n") {
			traps = append(traps, "Write `"+c[0]+"`")
		}
		for _, text := range traps {
			w := watch(t, text, 1)
			if l, ok := w.End(); ok || w.Safe() != len(text) {
				t.Errorf("%q: safe to %d, leak %s", text, w.Safe(), summary(l))
			}
		}
		w := NewWatcher([]string{"other"}, nil)
		w.Write([]byte(c[0]))
		if l, ok := w.End(); ok {
			t.Errorf("%q with no such tool: got %s", c[0], summary(l))
		}
	}
}

func TestUsersFormats(t *testing.T) {
	extra := []policy.LeakFormat{
		{Name: "acme", Open: "<acme>", Close: "</acme>"},
		{Name: "pairs", Open: "[CALL]", Close: "[/CALL]", Like: "GLM"},
		{Name: "code", Open: "```tool_code", Close: "```", Like: "lfm"},
		{Name: "words", Open: "Action:", Like: "mistral"},
		{Name: "twin", Open: "@@|", Close: "@@|", Like: "gemma"},
	}
	if err := Validate(extra); err != nil {
		t.Fatal(err)
	}
	for leak, want := range map[string]string{
		"<acme>" + bare + "</acme>": `acme closed f{"a":1}`,
		"<acme>" + bare:             `acme open f{"a":1}`,
		"</acme>":                   `acme open`,
		"[CALL]f<arg_key>a</arg_key><arg_value>1</arg_value>[/CALL]": `pairs closed f a="1"`,
		"```tool_code\n[f(a=1)]\n```":                                `code closed f{"a":1}`,
		"Action: f {}":                                               `words closed f{}`,
		"@@|call:f{}@@|@@|call:f2{}@@|":                              `twin closed f{} f2{}`,
		hermes:                                                       `hermes closed f{"a":1}`,
	} {
		play(t, "Sure. ", leak, want, len(leak), extra...)
	}
	for _, text := range []string{"Done.[/CALL]", "Action: none", "```tool_code\nprint(1)\n" + hermes, "`<acme>" + bare} {
		if w := watch(t, text, 1, extra...); w.Safe() != len(text) {
			t.Errorf("%q: safe to %d", text, w.Safe())
		}
	}
}

func TestValidate(t *testing.T) {
	good := policy.LeakFormat{Name: "a", Open: "<a>"}
	for cause, extra := range map[string][]policy.LeakFormat{
		"no name":      {{Open: "<a>"}},
		"twice":        {good, {Name: "A", Open: "<b>"}},
		"at least":     {{Name: "a", Open: " <  "}},
		"longer":       {{Name: "a", Open: "<a>", Close: strings.Repeat("x", maxMarker+1)}},
		"line break":   {{Name: "a", Open: "<a>\n<b>"}},
		"gemma, glm, ": {{Name: "a", Open: "<a>", Like: "gpt"}},
		"at most":      slices.Repeat([]policy.LeakFormat{good}, maxExtraFormats+1),
	} {
		if err := Validate(extra); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error about %q", err, cause)
		}
	}
}
