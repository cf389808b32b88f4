package main

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/wholecall/wholecall/internal/testkit/client"
)

var tools = []client.Tool{
	tool("save", `"path":{"type":"string"},"text":{"type":"string"}`, `"path","text"`),
	tool("replace", `"path":{"type":"string"},"old":{"type":"string"},"new":{"type":"string"},"everywhere":{"type":"boolean"}`, `"path","old","new"`),
	tool("shell", `"command":{"type":"string"},"seconds":{"type":"integer"}`, `"command"`),
	tool("pin", `"package":{"type":"string"},"version":{"type":["string","null"]},"extras":{"type":"array","items":{"type":"string"}}`, `"package"`),
	tool("now", ``, ``),
}

func tool(name, properties, required string) client.Tool {
	return client.Tool{Name: name, Schema: []byte(`{"type":"object","properties":{` + properties + `},"required":[` + required + `]}`)}
}

// A call is a tool's name and its arguments, in the order in which the model writes them.
type call struct {
	name      string
	arguments []argument
}

type argument struct {
	key   string
	value any
}

func newCall(name string, keysAndValues ...any) call {
	c := call{name: name}
	for i := 0; i < len(keysAndValues); i += 2 {
		c.arguments = append(c.arguments, argument{keysAndValues[i].(string), keysAndValues[i+1]})
	}
	return c
}

// A turn is what a faultless model says.
type turn struct {
	text  string
	calls []call
}

func only(name string, keysAndValues ...any) turn {
	return turn{calls: []call{newCall(name, keysAndValues...)}}
}

var turns = []turn{
	only("shell", "command", "make test"),
	only("shell", "command", "make build && ./serve --port 80 > log.txt", "seconds", 30),
	only("now"),
	only("save", "path", "hello.py", "text", "def main():\n    print(\"hello\")\n"),
	only("save", "path", "page.html", "text", "<p>Salt &amp; pepper, if 1 &lt; 2</p>"),
	only("save", "path", "menu.txt", "text", "Crème brûlée 🍮\tC:\\kitchen\\new"),
	only("save", "path", "package.json", "text", `{"name": "shop", "private": true}`),
	only("save", "path", "answer.txt", "text", "42"),
	only("replace", "path", "loop.py", "old", "        total += 1", "new", "        total += step", "everywhere", false),
	only("pin", "package", "python", "version", "3.10"),
	only("pin", "package", "httpx", "extras", []string{"http2", "socks"}),
	{"I will look at the folder first.", []call{newCall("shell", "command", "ls -la")}},
	{"", []call{newCall("shell", "command", "git status"), newCall("shell", "command", "git diff", "seconds", 5)}},
	{"Two things are needed.", []call{newCall("now"), newCall("save", "path", "done.txt", "text", "It is done.")}},
}

func asJSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // the turns hold only plain values
	return strings.TrimSpace(text.String())
}

// object returns a call's arguments as JSON, with the spaces that models write.
func (c call) object() string {
	var members []string
	for _, a := range c.arguments {
		members = append(members, asJSON(a.key)+": "+asJSON(a.value))
	}
	return "{" + strings.Join(members, ", ") + "}"
}

// tagged writes each argument in a format that takes its key and its value. A string has no quotes there.
func (c call) tagged(format string) string {
	var text strings.Builder
	for _, a := range c.arguments {
		value, isString := a.value.(string)
		if !isString {
			value = asJSON(a.value)
		}
		fmt.Fprintf(&text, format, a.key, value)
	}
	return text.String()
}

// A family is the markup of some models, and the name of vLLM's parser for it.
type family struct {
	parser        string
	before, after string // around all the calls of a turn
	spell         func(call) string
}

var families = []family{
	{parser: "hermes", spell: func(c call) string {
		return "<tool_call>\n{\"name\": " + asJSON(c.name) + ", \"arguments\": " + c.object() + "}\n</tool_call>"
	}},
	{parser: "qwen3_coder", spell: func(c call) string {
		return "<tool_call>\n<function=" + c.name + ">\n" + c.tagged("<parameter=%s>\n%s\n</parameter>\n") + "</function>\n</tool_call>"
	}},
	{parser: "glm45", spell: func(c call) string {
		return "<tool_call>" + c.name + "\n" + c.tagged("<arg_key>%s</arg_key>\n<arg_value>%s</arg_value>\n") + "</tool_call>"
	}},
	{parser: "minimax_m2", before: "<minimax:tool_call>\n", after: "\n</minimax:tool_call>", spell: func(c call) string {
		return "<invoke name=\"" + c.name + "\">\n" + c.tagged("<parameter name=\"%s\">%s</parameter>\n") + "</invoke>"
	}},
}

// write returns a turn as a model of the family writes it.
func (f family) write(t turn) string {
	var calls []string
	for _, c := range t.calls {
		calls = append(calls, f.spell(c))
	}
	return strings.TrimPrefix(t.text+"\n", "\n") + f.before + strings.Join(calls, "\n") + f.after
}
