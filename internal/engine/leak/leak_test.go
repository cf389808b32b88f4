package leak

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

var tools = []string{"f", "f2", "get_weather", "ns:tool"}

const hermes = `<tool_call>{"name":"f","arguments":{"a":1}}</tool_call>`

// leaks maps envelopes to their summaries.
var leaks = [][2]string{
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
}

// texts are no leaks, and are wholly released by their end.
var texts = []string{
	"a < b", "[link]", "{x}", "<div>", `{"answer`, `{"name":"A`, `{"type":"o`, `{"id`,
	`{"name":"f"}`, `{"name":"f","description":"d","parameters":{}}`, `{"parameters":{}}`,
	`{"calls":[{"name":"f","parameters":{}`, `{"text":"<function=f></function>`,
	`<tool_call>{"name":"x`, `<tool_call>{"name":"f3`, `<function=get_weathers`, `[TOOL_CALLS]x`,
	`<|tool_call_begin|>functions.x`, `<|channel|>final`, "Use <function=f> t", "<tool_call> i",
	hermes + " T", hermes + `<tool_call>{"name":"x`, `"` + hermes + `"`,
	"```xml\n" + hermes, "~~~\n" + hermes, "````\n```\n" + hermes, "```\n```go\n" + hermes, "Like: ```\n" + hermes,
	"`" + hermes, "`` ` " + hermes, "> " + hermes,
	"<think>" + hermes, "<think></thin" + hermes, "[THINK]" + hermes, hermes + "</think>",
	"<|channel|>analysis<|message|>" + hermes, hermes + "<think>" + hermes,
}

// preambles leave a later envelope its meaning.
var preambles = []string{
	"", "Sure: ", "a < b [c] {d} <", "```\n" + hermes + "\n```\n", "~~~\r\nx\r\n~~~\r\n", "`a` ```b``` ~5 ", "a ` b\n",
	"> quote\n", "<think>`" + hermes + "<</think>", hermes + " or rather\n", `{"a":{"b":"}"}} `, "{\"open\n",
	"<|channel|>analysis<|message|>hm<|end|>",
}

func summary(l Leak) string {
	var s strings.Builder
	s.WriteString(l.Format + map[bool]string{true: " closed", false: " open"}[l.Closed])
	for _, c := range l.Calls {
		fmt.Fprintf(&s, " %s%s", c.Name, c.Args)
		for _, p := range c.Params {
			fmt.Fprintf(&s, " %s%s=%q", p.Name, map[bool]string{true: ":"}[p.Typed], p.Text)
		}
	}
	return s.String()
}

// watch writes text in pieces of the given size, through one reused buffer.
func watch(t testing.TB, text string, size int) *Watcher {
	w := NewWatcher(tools, nil)
	piece := make([]byte, size)
	for text != "" {
		n, before := copy(piece, text), w.Safe()
		w.Write(piece[:n])
		clear(piece)
		if text = text[n:]; w.Safe() < before {
			t.Fatalf("Safe fell from %d to %d", before, w.Safe())
		}
	}
	return w
}

func TestLeaks(t *testing.T) {
	for _, c := range leaks {
		for _, before := range preambles {
			for _, size := range []int{1, 2, 7, 1000} {
				w := watch(t, before+c[0], size)
				l, ok := w.End()
				if !ok || summary(l) != c[1] || l.Offset != len(before) || w.Safe() != l.Offset {
					t.Fatalf("%q by %d: got %s at %d, want %s", before+c[0], size, summary(l), l.Offset, c[1])
				}
			}
		}
	}
}

func TestTextIsReleased(t *testing.T) {
	for _, text := range texts {
		for _, size := range []int{1, 1000} {
			w := watch(t, text, size)
			if l, ok := w.End(); ok || w.Safe() != len(text) {
				t.Errorf("%q by %d: safe to %d, leak %v", text, size, w.Safe(), l)
			}
		}
	}
}

func TestMarkerAloneIsNoLeak(t *testing.T) {
	for _, text := range []string{"<", "<tool_call>", `{"name":"f"`, "[TOOL_CALLS]", "<function=get_"} {
		if l, ok := watch(t, text, 1).End(); ok {
			t.Errorf("%q: got %v", text, l)
		}
	}
}

func TestPartOfATurnIsNotPromoted(t *testing.T) {
	l, ok := watch(t, `<tool_call>{"name":"x","arguments":{}}</tool_call>`+hermes, 1).End()
	if !ok || l.Closed {
		t.Errorf("got %v, %v", l, ok)
	}
}

func TestNoCutChangesACall(t *testing.T) {
	for _, c := range leaks {
		whole, _ := watch(t, c[0], 1000).End()
		for cut := range len(c[0]) {
			l, _ := watch(t, c[0][:cut], 1000).End()
			if whole.Closed && l.Closed && !reflect.DeepEqual(l.Calls, whole.Calls[:len(l.Calls)]) {
				t.Errorf("%q: got %s", c[0][:cut], summary(l))
			}
		}
	}
}

func TestCleanName(t *testing.T) {
	for name, want := range map[string]string{
		"f<|channel|>commentary": "f", "functions.f:0": "f", "functions.f<|channel|>json": "f", "f:12": "f",
		"<tool_call>f": "f", "<function=f>": "f", "[TOOL_CALLS]f[ARGS]": "f", "f\n</｜DSML｜invoke>": "f",
		"f": "f", "f2": "f2", "a.b:c": "a.b:c", "a b": "a b", "<|call|>": "<|call|>", "": "",
	} {
		if got := CleanName(name); got != want {
			t.Errorf("%q: got %q", name, got)
		}
	}
}

func FuzzSlicing(f *testing.F) {
	for i, c := range leaks {
		f.Add(preambles[i%len(preambles)]+c[0], uint8(i))
	}
	for _, text := range texts {
		f.Add(text, uint8(0))
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		whole, sliced := watch(t, text, len(text)+1), watch(t, text, int(size%16)+1)
		want, _ := whole.End()
		got, ok := sliced.End()
		if !reflect.DeepEqual(got, want) || whole.Safe() != sliced.Safe() {
			t.Fatalf("sliced: %v, safe to %d\nwhole: %v, safe to %d", got, sliced.Safe(), want, whole.Safe())
		}
		if ok && (got.Offset < sliced.Safe() || got.Offset >= len(text)) {
			t.Fatalf("offset %d", got.Offset)
		}
	})
}

func BenchmarkGrowth(b *testing.B) {
	for _, c := range []struct{ name, head, unit string }{
		{"prose", "", "Some plain words, and a line.\n"},
		{"markdown", "", "If a < b, see [this](x), {y} or `z`.\n```go\nf()\n```\n{\"a\":1} <b>\n"},
		{"near-miss", "", `<tool_cal<|tool_call_<｜DSML｜inv[TOOL_CALL{"name":"get_w!"} `},
		{"brackets", "", "<"},
		{"released-envelopes", "", hermes + "x"},
		{"envelopes", "", hermes},
		{"json-envelope", `<tool_call>{"name":"f","arguments":{"a":"`, `text \" { `},
		{"xml-envelope", "<function=f><parameter=a>", "text </parameter> <b>"},
		{"white-space", hermes, " "},
	} {
		for _, size := range []int{100_000, 1_000_000} {
			text := c.head + strings.Repeat(c.unit, size/len(c.unit))
			for _, piece := range []int{1, size} {
				b.Run(fmt.Sprintf("%s-%s/%d", c.name, map[bool]string{true: "bytewise", false: "whole"}[piece == 1], size), func(b *testing.B) {
					b.ReportAllocs()
					for b.Loop() {
						watch(b, text, piece).End()
					}
				})
			}
		}
	}
}
