package responses

import (
	"bytes"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A declaration is a function or custom tool.
type declaration struct {
	core.Tool
	namespace, name string // as the wire has them
}

// noParameters is the schema of a function that declares none.
var noParameters = rawjson.Value(`{}`)

// declarations lists the function and custom tools. Each goes by its own name,
// unless another has that too: then one in a namespace goes by namespace.name.
func declarations(tools rawjson.Value) (list []declaration) {
	uses := map[string]int{}
	add := func(tool rawjson.Value, namespace string) {
		d := declaration{namespace: namespace, name: tool.Get("name").Text()}
		switch tool.Get("type").Text() {
		case "function", "":
			d.Schema = tool.Get("parameters").Or(noParameters)
		case "custom":
			d.FreeForm = true
		default:
			return
		}
		if d.Name = d.name; d.name != "" {
			list = append(list, d)
			uses[d.name]++
		}
	}
	for _, tool := range tools.Elements() {
		if !tool.Get("type").Is("namespace") {
			add(tool, "")
			continue
		}
		namespace := tool.Get("name").Text()
		for _, inner := range tool.Get("tools").Elements() {
			add(inner, namespace)
		}
	}
	for i := range list {
		if d := &list[i]; d.namespace != "" && uses[d.name] > 1 {
			d.Name = d.namespace + "." + d.name
		}
	}
	return list
}

// toolName returns the name by which the request's Tools know a call's tool.
func toolName(r *core.Request, item rawjson.Value) string {
	name, namespace := item.Get("name").Text(), item.Get("namespace").Text()
	if namespace == "" || name == "" {
		return name
	}
	full := namespace + "." + name
	if slices.ContainsFunc(r.Tools, func(t core.Tool) bool { return t.Name == full }) {
		return full
	}
	return name
}

// readTools fills in r's Tools, and what the provider's own tools mean for the turn.
func readTools(r *core.Request, tools rawjson.Value) []declaration {
	declared := declarations(tools)
	for _, d := range declared {
		r.Tools = append(r.Tools, d.Tool)
	}
	for _, tool := range tools.Elements() {
		switch kind := tool.Get("type").Text(); {
		case kind == "function" || kind == "custom" || kind == "":
			r.MoreTools = r.MoreTools || tool.Get("name").Blank() // in some other dialect's form
		case kind == "mcp":
			r.ServerMayAct, r.MoreTools = true, true
		case kind == "code_interpreter" || kind == "shell" && hosted(tool):
			r.ServerMayAct = true
		case kind == "shell" || kind == "local_shell" || kind == "apply_patch":
			r.Tools = append(r.Tools, core.Tool{Name: kind})
		case strings.HasPrefix(kind, "computer"):
			r.Tools = append(r.Tools, core.Tool{Name: "computer"})
		case kind == "namespace" || kind == "file_search" || kind == "image_generation" || strings.HasPrefix(kind, "web_search"):
		default: // tool_search, and whatever is newer than this code
			r.MoreTools = true
		}
	}
	return declared
}

// hosted reports whether a shell tool or shell call runs on the provider's machine.
func hosted(v rawjson.Value) bool {
	kind := v.Get("environment", "type")
	return kind.IsString() && !kind.Is("local")
}

// hostsShell reports whether a request declares such a tool.
func hostsShell(r *core.Request) bool {
	return r.ServerMayAct && slices.ContainsFunc(rawjson.Value(r.Body.JSON()).Get("tools").List(), func(tool rawjson.Value) bool {
		return tool.Get("type").Is("shell") && hosted(tool)
	})
}

// loadsTools reports whether the conversation declares tools of its own.
func loadsTools(input rawjson.Value) bool {
	return bytes.Contains(input, []byte(`"tools"`)) &&
		slices.ContainsFunc(input.List(), func(item rawjson.Value) bool { return !item.Get("tools").Blank() })
}

func readToolChoice(r *core.Request, choice rawjson.Value, declared []declaration) {
	switch {
	case choice.Is("none"):
		r.NoCalls = true
	case choice.Is("required"):
		r.MustCall = true
	case choice.Get("type").Is("allowed_tools"):
		r.MustCall = choice.Get("mode").Is("required")
		r.Allowed = allowedNames(choice.Get("tools").List(), declared)
	case choice.Get("type").IsString() && !choice.Get("type").Is("auto") && !choice.Get("type").Is("none"):
		r.MustCall = true
		r.Allowed = allowedNames([]rawjson.Value{choice}, declared)
	}
}

// allowedNames returns the tools that tool_choice points at, by name or by namespace.
func allowedNames(entries []rawjson.Value, declared []declaration) (names []string) {
	type pointer struct{ namespace, name string }
	wanted := map[pointer]bool{}
	for _, entry := range entries {
		switch name := entry.Get("name").Text(); {
		case name == "" || entry.Get("type").Is("mcp"):
		case entry.Get("type").Is("namespace"):
			wanted[pointer{namespace: name}] = true
		default:
			wanted[pointer{entry.Get("namespace").Text(), name}] = true
			names = append(names, name)
		}
	}
	for _, d := range declared {
		named := wanted[pointer{name: d.name}] || wanted[pointer{d.namespace, d.name}]
		if named && d.Name != d.name || !named && wanted[pointer{namespace: d.namespace}] {
			names = append(names, d.Name)
		}
	}
	return names
}
