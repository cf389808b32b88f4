package wholecall

import (
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/judge"
	"github.com/wholecall/wholecall/internal/engine/relay"
)

// Wire holds the bytes of a turn as they were read and written, after any
// decompression, and what else is needed to judge them again.
//
// The journal stores these fields by name, so one may be added, but never renamed, retyped or removed.
type Wire struct {
	Terms

	// Edition names the rules that the turn was judged by. It rises when a release would judge the same bytes differently.
	Edition int `json:"edition,omitempty"`

	// The parts of the Policy that a verdict depends on.
	Hold          Hold         `json:"hold"`
	Schema        SchemaMode   `json:"schema"`
	Leaks         LeakMode     `json:"leaks"`
	LeakFormats   []LeakFormat `json:"leak_formats,omitempty"`
	Rules         []ToolRule   `json:"rules,omitempty"`
	MaxCalls      int          `json:"max_calls,omitempty"`
	MaxNesting    int          `json:"max_nesting,omitempty"`
	MaxWhitespace int          `json:"max_whitespace,omitempty"`

	Request   []byte `json:"request,omitempty"` // the client's body, if prompts are captured
	Responses []Body `json:"responses"`         // one for each attempt
	Sent      Body   `json:"sent"`              // what the client got

	// Redacted is set if a credential turned up in these bytes and was overwritten.
	Redacted bool `json:"redacted,omitempty"`
}

// Terms are the parts of a request that its replies are judged by, such as Tools, MustCall and Allowed.
type Terms = core.Terms

// A Tool is a tool that a request declared. It has a Name, and either a Schema or, if it is FreeForm, perhaps a Grammar.
type Tool = core.Tool

// A Body is one HTTP response body.
type Body struct {
	ContentType string `json:"content_type"`
	Bytes       []byte `json:"bytes"`
	Broken      bool   `json:"broken,omitempty"`       // reading or writing it failed, or was given up
	EOFIsClean  bool   `json:"eof_is_clean,omitempty"` // its upstream is known to end without a finish
	Clipped     bool   `json:"clipped,omitempty"`      // it was too large to keep, and Bytes is only its start
}

// bodies returns the responses, and last what was sent.
func (w *Wire) bodies() []Body { return append(slices.Clip(w.Responses), w.Sent) }

// wireCost is how many copies of a turn's bytes exist while they are searched for secrets and stored.
const wireCost = 3

// addWire gives r the turn's bytes, unless they are many and the memory budget has no room for them.
func (r *Report) addWire(t *intake, p setup, result *relay.Result) {
	const few = 64 << 10
	size := result.Sent.Tape.Len()
	for _, a := range result.Attempts {
		size += a.Tape.Len()
	}
	if size > few && !t.lease.Cover(wireCost*size) {
		r.Warnings = append(r.Warnings, "the turn's bytes were not kept: the memory budget had no room for them")
		return
	}
	r.Wire = newWire(t, p, result)
}

func newWire(t *intake, p setup, result *relay.Result) *Wire {
	req := t.request
	w := &Wire{
		Terms: req.Terms, Edition: judge.Edition, LeakFormats: p.LeakFormats,
		Hold: p.Hold, Schema: p.Schema, Leaks: p.Leaks, Rules: p.Tools, Sent: newBody(&result.Sent),
		MaxCalls: p.Limits.Calls, MaxNesting: p.Limits.Nesting, MaxWhitespace: p.Limits.Whitespace,
	}
	w.Tools = slices.Clone(w.Tools)
	for i := range w.Tools { // a secret in one is overwritten in place
		w.Tools[i].Schema = slices.Clone(w.Tools[i].Schema)
	}
	for _, a := range result.Attempts {
		body := newBody(&a.Body)
		body.EOFIsClean = a.Upstream.EOFIsClean
		w.Responses = append(w.Responses, body)
	}
	if p.capture.Prompts {
		w.Request = slices.Clone(req.Body.JSON())
	}
	return w
}

func newBody(b *relay.Body) Body {
	data, clipped := b.Tape.Bytes()
	return Body{ContentType: b.ContentType, Bytes: data, Broken: b.Broken, Clipped: clipped}
}
