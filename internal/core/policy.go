package core

import (
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/text/glob"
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

	KeepHistory bool // a rejected request is not cured
	NoContinue  bool // shown output that is bound in any way rules out another attempt
	IsRetry     bool // the request is the client's own retry of a turn that we gave up on, so it gets one attempt
	Approves    bool // whole calls wait for the caller's approval
	// LeakFormats adds to the formats that are known.
	LeakFormats []LeakFormat

	Limits Limits
}

// The modes that change what a turn does.
const (
	HoldTurn = "turn"
	HoldNone = "none"

	SchemaRetry   = "retry"
	SchemaEnforce = "enforce"
	SchemaOff     = "off"

	SpentNote = "note"

	LeaksPromote = "promote"
	LeaksOff     = "off"

	RepairFirst      = "first"
	RepairLastResort = "last-resort"
)

// A Rule adjusts the Policy for the tools whose names match.
type Rule struct {
	Match, Repair, Schema string
	Deny                  bool
}

// A LeakFormat is a user's description of how a model spells out a call as text.
type LeakFormat struct {
	Name        string
	Open, Close string // the markers around one call; Close may be empty
	Like        string // the known format whose spelling stands between them
}

// Limits bound one attempt.
type Limits struct {
	Event, Held, Calls, Nesting, Whitespace int
}

// Rule returns the settings for a tool. For each, the first matching rule that gives it counts.
func (p *Policy) Rule(tool string) Rule {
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

// Forbids reports whether a slip rules out even a flagged delivery.
func (p *Policy) Forbids(slip Fault) bool {
	return slip.Kind == DeniedTool || slip.Kind == NotApproved || p.Rule(slip.Tool).Schema == SchemaEnforce
}
