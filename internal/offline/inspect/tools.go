package inspect

import (
	"errors"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// Tools reads the tools that a document declares: a list of them in any dialect's
// form or MCP's, a single one, or a whole request.
func Tools(doc []byte) ([]wholecall.Tool, error) {
	v, ok := rawjson.Parse(doc)
	if !ok {
		return nil, errors.New("not valid JSON")
	}
	tools := collect(nil, v, 0)
	if len(tools) == 0 {
		return nil, errors.New("no tools are declared in it")
	}
	return tools, nil
}

// holders are the keys under which the dialects nest their declarations.
var holders = []string{
	"tools", "functions", "toolConfig", "functionDeclarations", "function_declarations", "function", "custom", "toolSpec",
}

func collect(tools []wholecall.Tool, v rawjson.Value, depth int) []wholecall.Tool {
	const deepest = 8
	if depth > deepest {
		return tools
	}
	before := len(tools)
	for _, element := range v.Elements() {
		tools = collect(tools, element, depth+1)
	}
	for _, key := range holders {
		if inner := v.Get(key); inner != nil {
			tools = collect(tools, inner, depth+1)
			if key == "custom" && len(tools) > before {
				tools[len(tools)-1].Schema, tools[len(tools)-1].FreeForm = nil, true
			}
		}
	}
	if len(tools) > before || !v.Get("name").IsString() {
		return tools
	}

	grammar := v.Get("format", "grammar").Or(v.Get("format")) // Chat nests it, and Responses does not
	tool := wholecall.Tool{
		Name:    v.Get("name").Text(),
		Grammar: core.Grammar{Syntax: grammar.Get("syntax").Text(), Definition: grammar.Get("definition").Text()},
	}
	for _, key := range []string{"parameters", "input_schema", "parametersJsonSchema", "parameters_json_schema", "inputSchema"} {
		if s := v.Get(key); s.Present() {
			tool.Schema = []byte(s.Get("json").Or(s))
		}
	}
	if kind := v.Get("type"); tool.Schema == nil {
		tool.FreeForm = kind.Is("custom")
		if kind == nil || kind.Is("function") {
			tool.Schema = []byte("{}")
		}
	}
	return append(tools, tool)
}
