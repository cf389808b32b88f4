// Package policy holds the settings that a turn is guarded by. Package wholecall has each of its names too.
package policy

import (
	"context"
	"regexp"
	"time"
)

// A Policy says how turns are guarded. The zero value is the default in every field.
type Policy struct {
	// Attempts is the most upstream requests in a turn. The default is 3.
	Attempts int

	Hold    Hold
	Schema  SchemaMode
	OnSpent OnSpent
	Leaks   LeakMode

	// A call that hit the token limit is asked for once more, with the limit doubled.
	// MaxTokensCeiling, if set, is the highest that the limit is raised to.
	// With KeepMaxTokens it is never raised, and the model is asked for smaller calls instead.
	MaxTokensCeiling int
	KeepMaxTokens    bool

	// KeepAlive is the longest that an open stream goes without a write. The default is 3 s.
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
	HoldTurn  Hold = "turn"  // everything

	// HoldEnds streams a call live but for its last piece, for interfaces that preview arguments.
	// A fault after a call was shown ends the turn in an error. A Policy that rules out calls holds them all the same.
	HoldEnds Hold = "ends"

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
	SpentError OnSpent = "error" // an HTTP error, or an error in the stream. The default.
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
