package responses

import (
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// identify takes a call's id and name from an item, and returns those that are news.
func (d *decoder) identify(s *slot, item rawjson.Value) (h core.Header) {
	c := s.call
	switch id := idOf(item.Get("call_id")); {
	case id == nil || sameValue(id, c.id):
	case c.id == nil:
		c.id, h.ID = slices.Clone(id), id.Text()
	default:
		d.Mended.Add(core.IDUnstable)
	}
	if c.form == nil {
		return h
	}
	switch name := toolName(d.Request, item); {
	case name == "" || name == c.name || strings.HasSuffix(c.name, "."+name) && !item.Get("namespace").Present():
	case c.name == "":
		c.name, h.Name = name, name
	default:
		d.Fail(core.Ending{Fault: core.Malformed, Reason: "the stream gives one call two names"})
	}
	return h
}

// mendNamespace returns a call's item with its name and namespace as they were declared, where only one tool can be meant.
func (d *decoder) mendNamespace(item rawjson.Value) rawjson.Value {
	name, namespace := item.Get("name").Text(), item.Get("namespace").Text()
	if d.Request.Namespaces == nil || namespace == "" && !strings.Contains(name, ".") && !strings.Contains(name, "__") {
		return item
	}
	if d.declared == nil {
		d.declared = declared(d.Request)
	}
	var topLevel, knownNamespace bool
	var joined []declaration
	for _, tool := range d.declared {
		switch {
		case tool.namespace == "":
			topLevel = topLevel || tool.name == name
		case tool.namespace == namespace && tool.name == name:
			return item
		case (namespace == "" || namespace == tool.namespace) && tool.joinsTo(name):
			joined = append(joined, tool)
		}
		knownNamespace = knownNamespace || tool.namespace == namespace
	}
	switch sure := !d.Request.MoreTools && !d.found.MoreTools; {
	case topLevel && !knownNamespace && sure:
		d.Mended.Add(core.NamespaceUndeclared)
		return item.Without("namespace")
	case !topLevel && len(joined) == 1:
		d.Mended.Add(core.NamespaceFlattened)
		return item.With("name", joined[0].name).With("namespace", joined[0].namespace)
	}
	return item
}

// joinsTo reports whether name is the tool's namespace and its own name in one. Codex's namespaces may end in the joint.
func (t declaration) joinsTo(name string) bool {
	rest, starts := strings.CutPrefix(name, t.namespace)
	joint, ends := strings.CutSuffix(rest, t.name)
	return starts && ends && (joint == "." || joint == "__" || joint == "" && strings.HasSuffix(t.namespace, "__"))
}
