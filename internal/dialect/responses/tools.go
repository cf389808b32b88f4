package responses

import (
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

// declarations lists the function and custom tools; a later one replaces an earlier. Each goes by
// its own name, unless another has that too: then one in a namespace goes by namespace.name.
func declarations(lists []rawjson.Value) (list []declaration) {
	uses, places := map[string]int{}, map[toolKey]int{}
	for namespace, tool := range eachTool(lists...) {
		d := declaration{namespace: namespace, name: tool.Get("name").Text()}
		d.Name = d.name
		switch tool.Get("type").Text() {
		case "function", "":
			d.Schema = tool.Get("parameters").Or(noParameters)
		case "custom":
			d.FreeForm, d.Grammar = true, grammarOf(tool.Get("format"))
		default:
			continue
		}
		key := toolKey{namespace, d.name}
		if at, again := places[key]; again {
			list[at] = d
		} else if d.name != "" {
			places[key], list = len(list), append(list, d)
			uses[d.name]++
		}
	}
	for i := range list {
		if d := &list[i]; d.namespace != "" && uses[d.name] > 1 {
			d.Name = d.namespace + "." + d.name
		}
	}
	return list
}

func grammarOf(format rawjson.Value) core.Grammar {
	if !format.Get("type").Is("grammar") {
		return core.Grammar{}
	}
	return core.Grammar{Syntax: format.Get("syntax").Text(), Definition: format.Get("definition").Text()}
}

// declared returns the declarations of a parsed request, or none if its namespaces are not known.
func declared(r *core.Request) (list []declaration) {
	for i, namespace := range r.Namespaces[:min(len(r.Namespaces), len(r.Tools))] {
		d := declaration{Tool: r.Tools[i], namespace: namespace, name: r.Tools[i].Name}
		if namespace != "" {
			d.name = strings.TrimPrefix(d.name, namespace+".")
		}
		list = append(list, d)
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
	if r.Tools.Has(full) {
		return full
	}
	return name
}

// readTools fills in r's Tools, and what the provider's own tools mean for the turn.
func readTools(r *core.Request, c *catalog) []declaration {
	list := declarations(c.lists)
	r.Withdrawn = c.withdrawn(list)
	r.MoreTools = r.MoreTools || c.unknown != nil
	r.ServerMayAct = r.ServerMayAct || c.mayHideActions()
	for _, d := range list {
		r.Tools, r.Namespaces = append(r.Tools, d.Tool), append(r.Namespaces, d.namespace)
	}
	for _, tool := range eachTool(c.lists...) {
		switch kind := tool.Get("type").Text(); {
		case isClientTool(kind):
			// Without a name it is in some other dialect's form, and a deferred one is loaded into a namespace.
			r.MoreTools = r.MoreTools || tool.Get("name").Blank() || tool.Get("defer_loading").True()
		case kind == "code_interpreter" || kind == "shell" && hosted(tool):
			r.ServerMayAct = true
		case kind == "shell" || kind == "local_shell" || kind == "apply_patch":
			r.Tools, r.Namespaces = append(r.Tools, core.Tool{Name: kind}), append(r.Namespaces, "")
		case strings.HasPrefix(kind, "computer"):
			r.Tools, r.Namespaces = append(r.Tools, core.Tool{Name: "computer"}), append(r.Namespaces, "")
		case harmlessTool(kind):
			r.MoreTools = r.MoreTools || strings.HasSuffix(kind, "tool_search")
		default:
			r.ServerMayAct, r.MoreTools = true, true
		}
	}
	return list
}

// hostsShell reports whether a request declares a shell on the provider's machine.
func hostsShell(r *core.Request) bool {
	if !r.ServerMayAct {
		return false
	}
	body := rawjson.Value(r.Body.JSON())
	for _, tool := range eachTool(readCatalog(body.Get("tools"), body.Get("input")).lists...) {
		if tool.Get("type").Is("shell") && hosted(tool) {
			return true
		}
	}
	return false
}

func readToolChoice(r *core.Request, choice rawjson.Value, declared []declaration) {
	switch {
	case choice.Is("none") || choice.Get("type").Is("none"):
		r.NoCalls = true
	case choice.Is("required"):
		r.MustCall = true
	case choice.Get("type").Is("allowed_tools"):
		r.MustCall = choice.Get("mode").Is("required")
		r.Allowed = allowedNames(choice.Get("tools").List(), declared)
	case choice.Get("type").IsString() && !choice.Get("type").Is("auto"):
		r.MustCall = true
		r.Allowed = allowedNames([]rawjson.Value{choice}, declared)
	}
}

// allowedNames returns the tools that tool_choice points at, by name or by namespace.
func allowedNames(entries []rawjson.Value, declared []declaration) (names []string) {
	wanted := map[toolKey]bool{}
	for _, entry := range entries {
		switch name := entry.Get("name").Text(); {
		case name == "" || entry.Get("type").Is("mcp"):
		case entry.Get("type").Is("namespace"):
			wanted[toolKey{namespace: name}] = true
		default:
			wanted[toolKey{entry.Get("namespace").Text(), name}] = true
			names = append(names, name)
		}
	}
	for _, d := range declared {
		named := wanted[toolKey{name: d.name}] || wanted[toolKey{d.namespace, d.name}]
		if named && d.Name != d.name || !named && wanted[toolKey{namespace: d.namespace}] {
			names = append(names, d.Name)
		}
	}
	return names
}
