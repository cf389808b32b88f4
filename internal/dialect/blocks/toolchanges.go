package blocks

import (
	"maps"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
)

// ToolChanges gathers what a conversation says about tools as it goes on. The last word on each name counts.
type ToolChanges struct {
	defined   map[string]core.Tool
	withdrawn map[string]bool // it has every name that was mentioned
}

// Define declares a tool, or replaces the one of its name.
func (c *ToolChanges) Define(tool core.Tool) {
	if tool.Name != "" {
		c.Offer(tool.Name)
		c.defined[tool.Name] = tool
	}
}

// Offer adds a tool that is declared elsewhere.
func (c *ToolChanges) Offer(name string) { c.mention(name, false) }

// Withdraw takes a tool back.
func (c *ToolChanges) Withdraw(name string) { c.mention(name, true) }

func (c *ToolChanges) mention(name string, withdrawn bool) {
	if c.withdrawn == nil {
		c.defined, c.withdrawn = map[string]core.Tool{}, map[string]bool{}
	}
	c.withdrawn[name] = withdrawn
}

// Apply changes the tools that r declares at its start into those that it has at its end.
func (c *ToolChanges) Apply(r *core.Request) {
	declared := map[string]bool{}
	r.Tools = slices.DeleteFunc(r.Tools, func(tool core.Tool) bool {
		declared[tool.Name] = true
		return c.withdrawn[tool.Name] || c.defined[tool.Name].Name != ""
	})
	for _, name := range slices.Sorted(maps.Keys(c.withdrawn)) {
		switch tool, defined := c.defined[name]; {
		case c.withdrawn[name]:
			r.Withdrawn = append(r.Withdrawn, name)
		case defined:
			r.Tools = append(r.Tools, tool)
		case !declared[name]:
			r.MoreTools = true
		}
	}
}
