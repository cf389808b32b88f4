package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/wholecall/wholecall/internal/text/glob"
)

// WithDefaults returns a copy of p in which every unset field has its default.
func (p Policy) WithDefaults() Policy {
	l, d := p.Limits, DefaultLimits()
	p.Limits = Limits{
		Request: cmp.Or(l.Request, d.Request), RequestTime: cmp.Or(l.RequestTime, d.RequestTime),
		Event: cmp.Or(l.Event, d.Event), Held: cmp.Or(l.Held, d.Held), Calls: cmp.Or(l.Calls, d.Calls),
		Nesting: cmp.Or(l.Nesting, d.Nesting), Whitespace: cmp.Or(l.Whitespace, d.Whitespace),
		Silence: cmp.Or(l.Silence, d.Silence), Memory: cmp.Or(l.Memory, d.Memory),
	}
	p.Attempts, p.KeepAlive = cmp.Or(p.Attempts, 3), cmp.Or(p.KeepAlive, 3*time.Second)
	p.Hold, p.Schema = cmp.Or(p.Hold, HoldCalls), cmp.Or(p.Schema, SchemaRetry)
	if p.Hold != HoldTurn && p.RulesOutCalls() {
		p.Hold = HoldCalls
	}
	p.OnSpent, p.Leaks = cmp.Or(p.OnSpent, SpentError), cmp.Or(p.Leaks, LeaksRetry)
	p.Tools, p.DropErrors, p.LeakFormats = slices.Clone(p.Tools), slices.Clone(p.DropErrors), slices.Clone(p.LeakFormats)
	return p
}

// RulesOutCalls reports whether p forbids some whole calls, and so cannot let a turn go by unread.
func (p Policy) RulesOutCalls() bool {
	return p.Approve != nil || p.Schema == SchemaEnforce ||
		slices.ContainsFunc(p.Tools, func(r ToolRule) bool { return r.Deny || r.Schema == SchemaEnforce })
}

// Rule returns the settings for a tool. For each, the first matching rule that gives it counts.
func (p Policy) Rule(tool string) ToolRule {
	found := ToolRule{Schema: p.Schema}
	plain := tool[strings.LastIndexByte(tool, '.')+1:] // a rule also holds inside a namespace
	for _, r := range slices.Backward(p.Tools) {
		if glob.Match(r.Match, tool) || glob.Match(r.Match, plain) {
			found.Deny, found.Repair, found.Schema = found.Deny || r.Deny, cmp.Or(r.Repair, found.Repair), cmp.Or(r.Schema, found.Schema)
		}
	}
	return found
}

// Validate returns an error that names each setting with an unknown or negative value.
func (p Policy) Validate() error {
	schemaModes := []SchemaMode{SchemaRetry, SchemaEnforce, SchemaFlag, SchemaOff}
	errs := []error{
		oneOf("Hold", p.Hold, HoldCalls, HoldTurn, HoldEnds, HoldNone),
		oneOf("Schema", p.Schema, schemaModes...),
		oneOf("OnSpent", p.OnSpent, SpentError, SpentNote),
		oneOf("Leaks", p.Leaks, LeaksRetry, LeaksPromote, LeaksOff),
	}
	for _, rule := range p.Tools {
		if rule.Match == "" {
			errs = append(errs, errors.New("a ToolRule has no Match"))
		}
		errs = append(errs,
			oneOf("Repair for "+rule.Match, rule.Repair, RepairOff, RepairLastResort, RepairFirst),
			oneOf("Schema for "+rule.Match, rule.Schema, schemaModes...))
	}
	if slices.Contains(p.DropErrors, nil) {
		errs = append(errs, errors.New("DropErrors holds a nil pattern"))
	}
	l := p.Limits
	errs = append(errs,
		notNegative("Attempts", p.Attempts), notNegative("MaxTokensCeiling", p.MaxTokensCeiling), notNegative("KeepAlive", p.KeepAlive),
		notNegative("Limits.Request", l.Request), notNegative("Limits.RequestTime", l.RequestTime), notNegative("Limits.Event", l.Event),
		notNegative("Limits.Held", l.Held), notNegative("Limits.Calls", l.Calls), notNegative("Limits.Nesting", l.Nesting),
		notNegative("Limits.Whitespace", l.Whitespace), notNegative("Limits.Silence", l.Silence), notNegative("Limits.Memory", l.Memory))
	return errors.Join(errs...)
}

func oneOf[T ~string](name string, value T, allowed ...T) error {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("%s is %q; use one of %q", name, value, allowed)
}

func notNegative[T int | time.Duration](name string, value T) error {
	if value < 0 {
		return fmt.Errorf("%s is negative: %v", name, value)
	}
	return nil
}
