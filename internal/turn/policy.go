package turn

import (
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/glob"
)

// A Policy is the public one with every default filled in. Its modes have the public spellings.
type Policy struct {
	Attempts int
	Hold     string
	Schema   string
	OnSpent  string
	Leaks    string
	Ceiling  int
	Rules    []Rule
	Limits   Limits
}

// The modes that change what a turn does.
const (
	HoldTurn = "turn"
	HoldNone = "none"

	schemaRetry   = "retry"
	schemaEnforce = "enforce"
	schemaOff     = "off"

	spentNote = "note"

	leaksPromote = "promote"
	leaksOff     = "off"

	repairFirst      = "first"
	repairLastResort = "last-resort"
)

// A Rule adjusts the Policy for the tools whose names match.
type Rule struct {
	Match, Repair, Schema string
	Deny                  bool
}

// Limits bound one attempt.
type Limits struct {
	Event, Held, Calls, Nesting, Whitespace int
}

// rule returns the settings for a tool. For each, the first matching rule that gives it counts.
func (p *Policy) rule(tool string) Rule {
	found := Rule{Schema: p.Schema}
	plain := tool[strings.LastIndexByte(tool, '.')+1:] // a rule also holds inside a namespace
	for _, r := range slices.Backward(p.Rules) {
		if glob.Match(r.Match, tool) || glob.Match(r.Match, plain) {
			found.Deny = found.Deny || r.Deny
			if r.Repair != "" {
				found.Repair = r.Repair
			}
			if r.Schema != "" {
				found.Schema = r.Schema
			}
		}
	}
	return found
}
