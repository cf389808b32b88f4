package responses

import (
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// The lists here say what is known. An unknown tool may let the server act, an
// unknown item that could be answered is a call, and any other may have acted.

// isClientTool reports whether a tool of this type is one that the client defines and runs.
func isClientTool(kind string) bool { return kind == "function" || kind == "custom" || kind == "" }

// harmlessTool reports whether the provider runs a tool of this type, and running it twice does no harm.
func harmlessTool(kind string) bool {
	kind = strings.TrimPrefix(kind, "openrouter:")
	return strings.HasPrefix(kind, "web_search") || slices.Contains([]string{
		"file_search", "tool_search", "x_search", "browser_search", "web_fetch", "image_generation", "clock", "datetime", "video_read", "video_metadata",
	}, kind)
}

// A role says what an output item means for the turn.
type role uint8

const (
	roleSaid     role = iota // the model's words, or a record that the server keeps
	roleCall                 // the client may have to run it
	roleHarmless             // the server ran a tool, which can run again
	roleActed                // the server may have changed something
)

func (d *decoder) roleOf(kind string, item rawjson.Value) role {
	switch kind {
	case messageType, reasoningType, "compaction", "additional_tools", "configuration_update", "current_time_reminder", "reasoning_deadline":
		return roleSaid
	case functionForm.item, customForm.item:
		return roleCall
	case "mcp_list_tools", "tool_search_output":
		return roleHarmless
	case "mcp_call", "code_interpreter_call":
		return roleActed
	case "shell_call":
		if hosted(item) || !item.Get("environment").Present() && hostsShell(d.Request) {
			return roleActed
		}
	}
	tool, isCall := strings.CutSuffix(kind, "_call")
	switch execution := item.Get("execution"); {
	case execution.Is("client"):
		return roleCall
	case harmlessTool(strings.TrimSuffix(tool, "_call_output")):
		return roleHarmless
	case execution.Is("server") || strings.HasSuffix(kind, "_output") || strings.HasSuffix(kind, "_result"):
		return roleActed
	case isCall || strings.HasSuffix(kind, "_request") || item.Get("call_id").Present():
		return roleCall
	}
	return roleActed
}

// mayBeCallEvent reports whether an event whose item was never announced may be a piece of a call for the client.
func mayBeCallEvent(kind string) bool {
	tool, _, ofCall := strings.Cut(strings.TrimPrefix(kind, "response."), "_call")
	return ofCall && !harmlessTool(tool) && tool != "mcp" && tool != "code_interpreter"
}

// hosted reports whether a shell tool or shell call runs on the provider's machine.
func hosted(v rawjson.Value) bool {
	kind := v.Get("environment", "type")
	return kind.IsString() && !kind.Is("local")
}
