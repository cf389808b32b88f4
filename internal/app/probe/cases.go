package probe

import (
	"fmt"
	"strings"

	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A probeCase dictates calls, so that their right values are known.
type probeCase struct {
	name  string
	tools []client.Tool
	calls []client.Call

	cap      int  // a token limit that falls inside the call; 0 for an ample one
	poisoned bool // the history has a call whose arguments are cut
}

func tool(name, properties, required string) []client.Tool {
	return []client.Tool{{Name: name, Schema: []byte(`{"type":"object","properties":{` + properties + `},"required":[` + required + `]}`)}}
}

var (
	writeFile = tool("write_file", `"path":{"type":"string"},"content":{"type":"string"}`, `"path","content"`)
	weather   = tool("get_weather", `"city":{"type":"string"},"days":{"type":"integer"}`, `"city","days"`)
	order     = tool("place_order", `"customer":{"type":"object","properties":{"name":{"type":"string"},"member":{"type":"boolean"}},"required":["name","member"]},`+
		`"items":{"type":"array","items":{"type":"object","properties":{"sku":{"type":"string"},"price":{"type":"number"},`+
		`"tags":{"type":"array","items":{"type":"string"}}},"required":["sku","price","tags"]}},"note":{"type":"string"}`, `"customer","items","note"`)
	editLine = tool("edit_line", `"line":{"type":"integer"},"version":{"type":"string"},"code":{"type":"string"},"flag":{"type":"string"},"json":{"type":"string"},"text":{"type":"string"}`,
		`"line","version","code","flag","json","text"`)
)

func dictate(name string, tools []client.Tool, arguments ...string) probeCase {
	c := probeCase{name: name, tools: tools}
	for _, a := range arguments {
		c.calls = append(c.calls, client.Call{Name: tools[0].Name, Args: a})
	}
	return c
}

func file(path, content string) string {
	return string(rawjson.Object("path", path, "content", content))
}

func longFile() string {
	var lines []string
	for i, part := range strings.Fields("bolt hinge washer bracket spring gasket pulley rivet flange bearing clamp spindle valve sprocket dowel latch") {
		lines = append(lines, fmt.Sprintf("Shelf %d has %d boxes of the %s, counted on day %d.", i+1, 17+i*13, part, 28-i))
	}
	return file("stock.txt", strings.Join(lines, "\n")+"\n")
}

// graded are the cases that a server is graded by.
var graded = []probeCase{
	dictate("nested arguments", order, `{"customer":{"name":"Ana Lima","member":true},"items":[{"sku":"A-100","price":19.5,"tags":["red","small"]},`+
		`{"sku":"B-7","price":3,"tags":[]}],"note":"Leave it at the door"}`),
	dictate("long arguments", writeFile, longFile()),
	dictate("Unicode and escapes", writeFile, file(`C:\temp\new.txt`, "Café 日本語 🙂\n\tShe said \"no\" to \\d+ and \\n.")),
	dictate("markup in a value", writeFile, file("notes.md", "Use <b>bold</b> &amp; ```code```.\nTags such as </parameter>, </tool_call> and <think> are plain text here.")),
	dictate("strings that look typed", editLine, `{"line":12,"version":"3.10","code":"007","flag":"true","json":"{\"a\": 1}","text":"    indented\n"}`),
	dictate("parallel calls", weather, `{"city":"Oslo","days":2}`, `{"city":"Cairo","days":5}`),
	dictate("no arguments", tool("get_time", "", ""), `{}`),
	{name: "a cap inside a call", tools: writeFile, calls: []client.Call{{Name: "write_file", Args: longFile()}}, cap: 64},
}

// poisoned is not graded, since a server may rightly reject it.
var poisoned = probeCase{name: "poisoned history", tools: weather, calls: []client.Call{{Name: "get_weather", Args: `{"city":"Oslo","days":2}`}}, poisoned: true}

func (c probeCase) request(dialect, model string, stream bool, limit int) client.Request {
	prompt := "Make this tool call, with exactly these arguments. Copy every character, and say nothing else."
	if len(c.calls) > 1 {
		prompt = "Make these tool calls together in one turn, with exactly these arguments. Say nothing else."
	}
	for _, call := range c.calls {
		prompt += "\n" + call.Name + " " + call.Args
	}
	r := client.Request{Dialect: dialect, Model: model, Stream: stream, Cap: limit, Prompt: prompt, Tools: c.tools}
	if c.cap > 0 {
		r.Cap = c.cap
	}
	if c.poisoned {
		cut := client.Call{ID: "a1B2c3D4e", Name: c.calls[0].Name, Args: `{"city":"Os`} // an id that even Mistral takes
		r = r.Next(&client.Reply{Calls: []client.Call{cut}, Blocks: []*client.Block{{Kind: client.CallBlock, Call: cut}}}, "Error: the arguments are not valid JSON.")
	}
	return r
}
