package wholecall

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/wholecall/wholecall/internal/core"
)

const (
	defaultAttempts  = 3
	defaultKeepAlive = 10 * time.Second
)

// Validate returns an error that names each setting with an unknown or negative value.
func (p Policy) Validate() error {
	schemaModes := []SchemaMode{SchemaRetry, SchemaEnforce, SchemaFlag, SchemaOff}
	errs := []error{
		oneOf("Hold", p.Hold, HoldCalls, HoldTurn, HoldNone),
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
	for _, format := range p.LeakFormats {
		if format.Name == "" || format.Open == "" || format.Like == "" {
			errs = append(errs, errors.New("a LeakFormat needs a Name, an Open and a Like"))
		}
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
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("wholecall: invalid policy: %w", err)
	}
	return nil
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

// settings is a valid Policy with its defaults filled in, and the part of it that a turn decides by.
type settings struct {
	Policy
	turn core.Policy
}

func newSettings(p Policy) (*settings, error) {
	if err := p.Validate(); err != nil {
		return nil, err
	}
	l, d := p.Limits, DefaultLimits()
	p.Limits = Limits{
		Request: cmp.Or(l.Request, d.Request), RequestTime: cmp.Or(l.RequestTime, d.RequestTime),
		Event: cmp.Or(l.Event, d.Event), Held: cmp.Or(l.Held, d.Held), Calls: cmp.Or(l.Calls, d.Calls),
		Nesting: cmp.Or(l.Nesting, d.Nesting), Whitespace: cmp.Or(l.Whitespace, d.Whitespace),
		Silence: cmp.Or(l.Silence, d.Silence), Memory: cmp.Or(l.Memory, d.Memory),
	}
	p.Attempts, p.KeepAlive = cmp.Or(p.Attempts, defaultAttempts), cmp.Or(p.KeepAlive, defaultKeepAlive)
	p.Hold, p.Schema = cmp.Or(p.Hold, HoldCalls), cmp.Or(p.Schema, SchemaRetry)
	p.OnSpent, p.Leaks = cmp.Or(p.OnSpent, SpentError), cmp.Or(p.Leaks, LeaksRetry)
	p.Tools, p.DropErrors, p.LeakFormats = slices.Clone(p.Tools), slices.Clone(p.DropErrors), slices.Clone(p.LeakFormats)

	l = p.Limits
	s := &settings{Policy: p, turn: core.Policy{
		Attempts: p.Attempts, Ceiling: p.MaxTokensCeiling, KeepHistory: p.KeepHistory, NoContinue: p.NoContinueSigned,
		Hold: string(p.Hold), Schema: string(p.Schema), OnSpent: string(p.OnSpent), Leaks: string(p.Leaks),
		Limits: core.Limits{Event: l.Event, Held: l.Held, Calls: l.Calls, Nesting: l.Nesting, Whitespace: l.Whitespace},
	}}
	for _, r := range p.Tools {
		s.turn.Rules = append(s.turn.Rules, core.Rule{Match: r.Match, Repair: string(r.Repair), Schema: string(r.Schema), Deny: r.Deny})
	}
	for _, f := range p.LeakFormats {
		s.turn.LeakFormats = append(s.turn.LeakFormats, core.LeakFormat(f))
	}
	return s, nil
}
