package wholecall

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/leak"
)

// A Policy says how turns are guarded. The zero value is the default in every field.
type Policy struct {
	// Attempts is the most upstream requests in a turn. The default is 3.
	Attempts int

	Hold    Hold
	Schema  SchemaMode
	OnSpent OnSpent
	Leaks   LeakMode

	// MaxTokensCeiling lets a call that hit the token limit be retried with the
	// limit doubled, up to this many tokens. Without it the request's limit is
	// never raised, and the model is asked for smaller calls instead.
	MaxTokensCeiling int

	// KeepAlive is the longest that an open stream goes without a write. The default is 10 s.
	KeepAlive time.Duration

	// Tools holds rules for single tools. For each setting, the first matching rule that gives it counts.
	Tools []ToolRule

	// LeakFormats adds to the known ways in which a model spells out a call as text.
	LeakFormats []LeakFormat

	// NoContinueSigned rules out another attempt once signed or encrypted reasoning
	// has been shown. By default such a turn goes on from what the client has.
	NoContinueSigned bool

	// Resume asks Anthropic for resumption tokens, with which a call that hits the
	// token limit is continued and not written again. It changes healthy requests.
	Resume bool

	// HealFirst heals broken history before the first attempt. By default a
	// request goes out as it came, and is cured only if the provider rejects it.
	HealFirst bool

	// KeepHistory turns off healing and cures, and with them HealFirst and DropErrors.
	KeepHistory bool

	// DropErrors removes from the outgoing history any assistant turn that holds
	// nothing but text matching one of these: a client's stored error banner.
	DropErrors []*regexp.Regexp

	// Approve, if set, is given a turn's whole calls before any is released, with the request's context.
	// An error denies them all: the model is told its text, and asked once more if attempts are left.
	// It may take its time, since an open stream is kept alive, but must return when ctx ends.
	Approve func(ctx context.Context, calls []PendingCall) error `json:"-"`

	Limits Limits
}

// A PendingCall is a whole call that waits for approval.
type PendingCall struct {
	ID, Name  string
	Arguments string // as the client will get them: one JSON object, unless FreeForm
	FreeForm  bool
}

// Hold says what is kept from the client until the turn has ended.
type Hold string

// The hold modes.
const (
	HoldCalls Hold = "calls" // tool calls; text streams live. The default.
	HoldTurn  Hold = "turn"  // everything, so that even signed turns can be retried

	// HoldNone forwards every byte, and only reports verdicts. A Policy that denies a
	// tool, enforces a schema or has Approve holds calls all the same.
	HoldNone Hold = "none"
)

// SchemaMode says what happens to a whole call that breaks its schema, names an
// undeclared tool or ignores tool_choice.
type SchemaMode string

// The schema modes.
const (
	SchemaRetry   SchemaMode = "retry"   // ask once for a correction, then deliver it flagged. The default.
	SchemaEnforce SchemaMode = "enforce" // ask once for a correction, then refuse it
	SchemaFlag    SchemaMode = "flag"    // deliver it flagged
	SchemaOff     SchemaMode = "off"     // do not look
)

// OnSpent says how a turn ends when no attempt gave whole calls.
type OnSpent string

// The ways to give up.
const (
	SpentError OnSpent = "error" // an HTTP 502 or an error event. The default.
	SpentNote  OnSpent = "note"  // a normal end, with the message as text
)

// LeakMode says what happens to a call that the model spelled out as text.
type LeakMode string

// The leak modes.
const (
	LeaksRetry   LeakMode = "retry"   // ask once more, then deliver the text. The default.
	LeaksPromote LeakMode = "promote" // turn a closed envelope that fits its schema into a call
	LeaksOff     LeakMode = "off"     // do not look
)

// A LeakFormat describes how a model spells out a call as text: the spelling of a
// known format, between markers of its own.
type LeakFormat struct {
	Name  string `json:"name"`
	Open  string `json:"open"`            // the marker before a call
	Close string `json:"close,omitempty"` // the marker after it, if there is one
	Like  string `json:"like,omitempty"`  // the known format; the default is "hermes", whose calls are JSON
}

// RepairMode says when a truncated call is closed. Repair changes meaning: half
// a file or half a command is delivered as if it were all of it.
type RepairMode string

// The repair modes.
const (
	RepairOff        RepairMode = "off"         // never. The default.
	RepairLastResort RepairMode = "last-resort" // when the attempts are spent
	RepairFirst      RepairMode = "first"       // before any retry
)

// A ToolRule adjusts the Policy for the tools whose names match a pattern.
type ToolRule struct {
	// Match is a glob: * stands for any run of characters and ? for one.
	// It is tried on the whole name, and on what follows its last dot.
	Match string `json:"match"`

	Repair RepairMode `json:"repair,omitempty"`
	Schema SchemaMode `json:"schema,omitempty"`
	Deny   bool       `json:"deny,omitempty"` // never deliver a call to this tool
}

// Limits bound what one turn may use. Zero fields take their value from DefaultLimits.
type Limits struct {
	Request     int           // bytes in a request body
	RequestTime time.Duration // for the request body to arrive
	Event       int           // bytes in one upstream event, or in a reply that is one document
	Held        int           // bytes held back in one attempt
	Calls       int           // calls in a turn
	Nesting     int           // depth of a call's arguments
	Whitespace  int           // unbroken white space in arguments, outside strings
	Silence     time.Duration // without a byte from the upstream, or one taken by the client

	// Memory bounds the bytes kept by all open turns together; past it, a turn that is new or grows is refused with HTTP 503.
	Memory int
}

// DefaultLimits returns the limits that apply where a Policy gives none.
func DefaultLimits() Limits {
	return Limits{
		Request:     64 << 20,
		RequestTime: time.Minute,
		Event:       32 << 20,
		Held:        32 << 20,
		Calls:       256,
		Nesting:     512,
		Whitespace:  4 << 10,
		Silence:     10 * time.Minute,
		Memory:      1 << 30,
	}
}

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
	errs = append(errs, leak.Validate(p.leakFormats()))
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

func (p Policy) leakFormats() (formats []core.LeakFormat) {
	for _, f := range p.LeakFormats {
		formats = append(formats, core.LeakFormat(f))
	}
	return formats
}

// forbids reports whether p rules out some whole calls, and so cannot let a turn go by unread.
func (p Policy) forbids() bool {
	return p.Approve != nil || p.Schema == SchemaEnforce ||
		slices.ContainsFunc(p.Tools, func(r ToolRule) bool { return r.Deny || r.Schema == SchemaEnforce })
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
	if p.Hold == HoldNone && p.forbids() {
		p.Hold = HoldCalls
	}
	p.OnSpent, p.Leaks = cmp.Or(p.OnSpent, SpentError), cmp.Or(p.Leaks, LeaksRetry)
	p.Tools, p.DropErrors, p.LeakFormats = slices.Clone(p.Tools), slices.Clone(p.DropErrors), slices.Clone(p.LeakFormats)

	l = p.Limits
	s := &settings{Policy: p, turn: core.Policy{
		Attempts: p.Attempts, Ceiling: p.MaxTokensCeiling, KeepHistory: p.KeepHistory, NoContinue: p.NoContinueSigned,
		Approves: p.Approve != nil, LeakFormats: p.leakFormats(),
		Hold: string(p.Hold), Schema: string(p.Schema), OnSpent: string(p.OnSpent), Leaks: string(p.Leaks),
		Limits: core.Limits{Event: l.Event, Held: l.Held, Calls: l.Calls, Nesting: l.Nesting, Whitespace: l.Whitespace},
	}}
	for _, r := range p.Tools {
		s.turn.Rules = append(s.turn.Rules, core.Rule{Match: r.Match, Repair: string(r.Repair), Schema: string(r.Schema), Deny: r.Deny})
	}
	return s, nil
}

func (s *settings) approve(ctx context.Context, calls []core.Call) error {
	pending := make([]PendingCall, len(calls))
	for i, c := range calls {
		pending[i] = PendingCall{ID: c.ID, Name: c.Name, Arguments: string(c.Args), FreeForm: c.FreeForm}
	}
	return s.Approve(ctx, pending)
}
