package responses

import (
	"bytes"
	"iter"
	"slices"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A catalog is all that a request says of its tools, in its own list and in the items of its input.
type catalog struct {
	lists   []rawjson.Value // of declarations, oldest first
	unknown []rawjson.Value // the tools of items that we cannot read

	// The changes are numbered from 1. These hold the latest that added a tool, removed it, or removed all.
	added, removed  map[toolKey]int
	cleared, latest int
}

// A toolKey names a tool or, without a name, a whole namespace.
type toolKey struct{ namespace, name string }

func readCatalog(tools, input rawjson.Value) *catalog {
	c := &catalog{lists: []rawjson.Value{tools}}
	if !bytes.Contains(input, []byte(`"tools"`)) {
		return c
	}
	c.added, c.removed = map[toolKey]int{}, map[toolKey]int{}
	for _, item := range input.Elements() {
		switch list, kind := item.Get("tools"), item.Get("type"); {
		case list.Blank():
		case kind.Is("additional_tools") || kind.Is("tool_search_output"):
			c.declare(list)
		case kind.Is("configuration_update"):
			c.update(list)
		default:
			c.unknown = append(c.unknown, list)
		}
	}
	return c
}

func (c *catalog) next() int {
	c.latest++
	return c.latest
}

func (c *catalog) declare(list rawjson.Value) {
	c.lists = append(c.lists, list)
	for namespace, tool := range eachTool(list) {
		c.added[toolKey{namespace, tool.Get("name").Text()}] = c.next()
	}
}

// update applies the tools of a configuration_update item.
func (c *catalog) update(change rawjson.Value) {
	if change.Get("replace").IsArray() {
		c.cleared = c.next()
	}
	for _, reference := range change.Get("remove").Elements() {
		c.removed[keyOf(reference)] = c.next()
	}
	for _, entry := range slices.Concat(change.Get("replace").List(), change.Get("add").List()) {
		if reference := entry.Get("reference"); reference.Present() {
			c.added[keyOf(reference)] = c.next()
		} else {
			c.declare(rawjson.Array(entry.Get("definition").Or(entry)))
		}
	}
	if !change.IsObject() || !change.Without("replace", "remove", "add").Blank() {
		c.unknown = append(c.unknown, change)
	}
}

// keyOf returns what a reference points at. It is the zero key for the provider's own tools.
func keyOf(reference rawjson.Value) toolKey {
	switch name := reference.Get("name").Text(); reference.Get("type").Text() {
	case "namespace":
		return toolKey{namespace: name}
	case "function", "custom":
		return toolKey{reference.Get("namespace").Text(), name}
	}
	return toolKey{}
}

func (c *catalog) isWithdrawn(tool toolKey) bool {
	added, removed := c.added[tool], max(c.removed[tool], c.cleared)
	if all := (toolKey{namespace: tool.namespace}); tool.namespace != "" {
		added, removed = max(added, c.added[all]), max(removed, c.removed[all])
	}
	return removed > added
}

// withdrawn returns the names of the tools that have been taken back. One that
// is removed without being declared was declared in a stored response.
func (c *catalog) withdrawn(declared []declaration) (names []string) {
	known := map[string]bool{"": true}
	for _, d := range declared {
		known[d.name] = true
		if c.isWithdrawn(toolKey{d.namespace, d.name}) {
			names = append(names, d.Name)
		}
	}
	for tool := range c.removed {
		if tool.namespace == "" && !known[tool.name] && c.isWithdrawn(tool) {
			names = append(names, tool.name)
		}
	}
	slices.Sort(names)
	return names
}

// mayHideActions reports whether an item that we cannot read may declare a tool that the server runs.
func (c *catalog) mayHideActions() bool {
	for _, tool := range eachTool(c.unknown...) {
		if kind := tool.Get("type").Text(); !isClientTool(kind) && !harmlessTool(kind) {
			return true
		}
	}
	return slices.ContainsFunc(c.unknown, rawjson.Value.IsObject)
}

// eachTool yields every tool in the lists, with the name of its namespace.
func eachTool(lists ...rawjson.Value) iter.Seq2[string, rawjson.Value] {
	return func(yield func(string, rawjson.Value) bool) {
		for _, list := range lists {
			for _, tool := range list.Elements() {
				namespace, members := "", []rawjson.Value{tool}
				if tool.Get("type").Is("namespace") {
					namespace, members = tool.Get("name").Text(), tool.Get("tools").List()
				}
				for _, member := range members {
					if !yield(namespace, member) {
						return
					}
				}
			}
		}
	}
}
