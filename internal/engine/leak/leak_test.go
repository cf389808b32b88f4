package leak

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/policy"
)

var tools = []string{"f", "f2", "get_weather", "ns:tool"}

const hermes = `<tool_call>{"name":"f","arguments":{"a":1}}</tool_call>`

const bare = `{"name":"f","arguments":{"a":1}}`

// texts are no leaks, and are wholly released by their end.
var texts = []string{
	"a < b", "[link]", "{x}", "<div>", `{"answer`, `{"name":"A`, `{"type":"o`, `{"id`,
	`{"name":"f"} i`, `{"name":"f","description":"d","parameters":{}}`, `{"parameters":{}}`,
	`{"calls":[{"name":"f","parameters":{}`, `{"text":"<function=f></function>`,
	`<tool_call>{"name":"x`, `<tool_call>{"name":"f3`, `<function=get_weathers`, `[TOOL_CALLS]x`,
	`<|tool_call_begin|>functions.x`, `<|channel|>final`, "Use <function=f> t", "<tool_call> i",
	hermes + " T", hermes + `<tool_call>{"name":"x`, `"` + hermes + `"`,
	"```xml\n" + hermes, "~~~\n" + hermes, "````\n```\n" + hermes, "```\n```go\n" + hermes, "Like: ```\n" + hermes,
	"`" + hermes, "`` ` " + hermes, "> " + hermes,
	"<think>" + hermes, "<think></thin" + hermes, "[THINK]" + hermes, hermes + "</think>",
	"<|channel|>analysis<|message|>" + hermes, hermes + "<think>" + hermes,
	"Go to", "It is a", "Ask the assistant", "x =", "a ``", "Done. Then", "assistant is", "to=functions.f picks", "x=functions.f {} i",
	`[f(a="x")]`, "call:f{a:1}", `<invoke id="1">x</invoke>`, "<function name=\"f\">\n<parameter>x</parameter>\n</function>",
	"f (or so", "f(it's", "f(a=1) is", "Call f(a=1)", "default_api.other(", "Use default_api:f{a:1}",
	"</function> is", "`</function>`", "```\n</function>", "> </tool_call>", "</div>", "<tool_call>\nsee above\n</tool_call>",
	"<function=x>\n</function>\n</tool_call>", "```python\ni", "```\n{\"x", "Like so:\n```json\n" + bare + "\n```",
	"```json\n" + bare + "\n```\nI", "```json\n{\"name\":\"x\"}\n" + hermes, hermes + "\n> " + hermes,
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
func watch(t testing.TB, text string, size int, extra ...policy.LeakFormat) *Watcher {
	w := NewWatcher(tools, extra)
	piece := make([]byte, size)
	for text != "" {
		n, before := copy(piece, text), w.Safe()
		w.Write(piece[:n])
		clear(piece)
		text = text[n:]
		if w.Safe() < before {
			t.Fatalf("Safe fell from %d to %d", before, w.Safe())
		}
	}
	return w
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
	for _, text := range []string{
		"<", "<tool_call>", `{"name":"f"`, "[TOOL_CALLS]", "<function=get_",
		`{"name":"f"}`, `{"name":"f"} {"name":"f2"}`, `[{"name":"f"}]`, "```json\n{\"name\":\"f\"}\n```", "to=functions.f", "to=functions.f json",
		"Close it with </function>", "The tag is: </invoke>\n", "</function><", "<|im_end|>",
	} {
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
	for _, c := range examples {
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
	for i, c := range examples {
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
		{"closers", "", "</function>"},
		{"sentences", "", "a. to. assistant. "},
		{"python-envelope", `<|tool_call_start|>[f(a="`, `text \" ( `},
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
