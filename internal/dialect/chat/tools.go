package chat

import (
	"bytes"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/decoding"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// noParameters is the schema of a function that declares none.
var noParameters = rawjson.Value(`{}`)

func addTools(r *core.Request, tools rawjson.Value) {
	for _, tool := range tools.Elements() {
		switch kind, function := tool.Get("type").Text(), tool.Get("function").Or(tool); {
		case kind == "function", kind == "" && function.Get("name").IsString():
			r.Tools = append(r.Tools, core.Tool{Name: function.Get("name").Text(), Schema: function.Get("parameters").Or(noParameters)})
		case kind == "custom":
			r.Tools = append(r.Tools, customTool(tool.Get("custom").Or(tool)))
		default:
			r.MoreTools, r.ServerMayAct = true, r.ServerMayAct || !onlyReads(kind)
		}
	}
}

// customTool reads a free-form tool. Some clients write its grammar as Responses does, directly in the format.
func customTool(custom rawjson.Value) core.Tool {
	grammar := custom.Get("format", "grammar").Or(custom.Get("format"))
	return core.Tool{
		Name: custom.Get("name").Text(), FreeForm: true,
		Grammar: core.Grammar{Syntax: grammar.Get("syntax").Text(), Definition: grammar.Get("definition").Text()},
	}
}

// addLateTools adds the tools that messages declare.
func addLateTools(r *core.Request, messages rawjson.Value) {
	if !bytes.Contains(messages, []byte(`"tools"`)) {
		return
	}
	for _, message := range messages.Elements() {
		addTools(r, message.Get("tools"))
	}
}

// onlyReads reports whether a tool or plugin that the server runs is known to be harmless to run twice.
func onlyReads(kind string) bool {
	switch strings.TrimPrefix(kind, "openrouter:") {
	case "search", "web_search", "web_search_preview", "web_search_premium", "browser_search", "web_fetch",
		"file_search", "document_library", "tool_search", "datetime",
		"web", "file-parser", "response-healing", "auto-router", "context-compression", "moderation":
		return true
	}
	return false
}

// readExtension reads a vendor's field that gives the server tools, or names a stored agent that may have some.
func readExtension(r *core.Request, key string, v rawjson.Value) {
	switch key {
	case "plugins":
		for _, plugin := range v.Elements() {
			r.ServerMayAct = r.ServerMayAct || !onlyReads(plugin.Get("id").Text())
		}
	case "preset":
		r.MoreTools = r.MoreTools || !v.Blank()
	case "compound_custom", "mcp_servers", "tool_ids", "container", "agent", "agent_id", "agent_reference":
		if !decoding.Hollow(v) {
			r.ServerMayAct, r.MoreTools = true, true
		}
	}
}
