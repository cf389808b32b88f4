package blocks

import (
	"regexp"
	"strings"
)

// inert matches the tools that are known to change nothing on the server: those that the client
// runs, and those that only look things up. A type may end in the date of its version.
var inert = regexp.MustCompile(`^(?:|custom|function|bash|text_editor|memory|wait|computer|computer_toolset|browser_toolset|` +
	`web_search|web_fetch|tool_search_tool_[a-z0-9]+|advisor|nova_grounding)(?:_\d{8})?$`)

// MayAct reports whether a tool of this type or name may let the server do something that must not be done twice.
func MayAct(tool string) bool { return !inert.MatchString(tool) }

// IsServerCall reports whether a type of block is a call that the server runs itself.
func IsServerCall(kind string) bool {
	return kind == "mcp_tool_use" || strings.HasPrefix(kind, "server_") && strings.HasSuffix(kind, "_use")
}

// CallMayAct is MayAct for a call that the server ran, by the type of its block and the name of its tool.
func CallMayAct(kind, name string) bool {
	return kind != "server_tool_use" || name == "" || MayAct(name)
}

// ServerRan notes that the server has called a tool itself.
func (r *Reader) ServerRan(mayAct bool) { r.serverCalls, r.serverActed = true, r.serverActed || mayAct }
