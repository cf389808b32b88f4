package wholecall

import (
	"encoding/json"
	"slices"
	"time"
)

// Response headers that describe a guarded turn. On a stream, the outcome is a trailer.
const (
	TurnHeader    = "Wholecall-Turn"
	OutcomeHeader = "Wholecall-Outcome"
)

// An Outcome is what became of a turn.
type Outcome string

// The outcomes.
const (
	Clean    Outcome = "clean"    // nothing was changed, and nothing went wrong
	Mended   Outcome = "mended"   // set right without changing meaning, and without a retry
	Retried  Outcome = "retried"  // delivered whole by a later attempt
	Flagged  Outcome = "flagged"  // delivered with a known fault
	Repaired Outcome = "repaired" // a truncated call was closed, which changes its meaning
	Refused  Outcome = "refused"  // no call was delivered, and the client was told why

	Failed    Outcome = "failed"    // the provider's own error was passed on
	Abandoned Outcome = "abandoned" // the client left first
)

// StatusClientGone is a Report's Status if the client hung up before the turn ended.
const StatusClientGone = 499

// A Report says what happened in one turn. It never holds a credential.
type Report struct {
	ID       string        `json:"id"` // lower-case letters; later turns sort later
	Start    time.Time     `json:"start"`
	Duration time.Duration `json:"duration_ns"`
	Dialect  string        `json:"dialect"`
	Model    string        `json:"model"`
	Upstream string        `json:"upstream"` // the name of the last one tried
	Stream   bool          `json:"stream"`
	Outcome  Outcome       `json:"outcome"`
	Status   int           `json:"status"` // the HTTP status that the client got

	Message  string    `json:"message,omitempty"` // what the client was told, if it was refused
	Faults   []Fault   `json:"faults,omitempty"`  // in the order they were found
	Calls    []Call    `json:"calls,omitempty"`   // those delivered
	Attempts []Attempt `json:"attempts,omitempty"`
	Warnings []string  `json:"warnings,omitempty"` // such as a schema that could not be compiled

	// TraceParent and TraceState are the request's W3C trace headers.
	TraceParent string `json:"traceparent,omitempty"`
	TraceState  string `json:"tracestate,omitempty"`

	// Wire holds the turn's bytes, if the Capture setting asked for them.
	Wire *Wire `json:"wire,omitempty"`
}

// FaultKinds lists the kinds of r's faults, each once, in the order they were found.
func (r *Report) FaultKinds() []string {
	var kinds []string
	for _, f := range r.Faults {
		if !slices.Contains(kinds, f.Kind) {
			kinds = append(kinds, f.Kind)
		}
	}
	return kinds
}

// Wasted adds up the tokens and time of the attempts that were discarded for a fault.
func (r *Report) Wasted() (tokens int, spent time.Duration) {
	for _, a := range r.Attempts {
		if a.Discarded {
			tokens += a.InputTokens + a.OutputTokens
			spent += a.Duration
		}
	}
	return tokens, spent
}

// An Origin says whose fault a Fault most likely is.
type Origin string

// The origins of faults.
const (
	FromProvider Origin = "provider" // the server, a gateway or the network
	FromModel    Origin = "model"    // the model's own writing
	FromClient   Origin = "client"   // the history that the client sent
	FromGuard    Origin = "guard"    // one of wholecall's limits, or its own error
)

// A Fault is one thing that went wrong.
type Fault struct {
	Kind    string `json:"kind"` // docs/faults.md lists them
	Origin  Origin `json:"origin"`
	Attempt int    `json:"attempt"`        // counted from 1; 0 for a fault in the request
	Call    int    `json:"call,omitempty"` // among the attempt's calls, from 1; 0 for the whole response
	Tool    string `json:"tool,omitempty"`
	Detail  string `json:"detail,omitempty"`

	// Offset, in bytes, and Path, a JSON Pointer, place the damage in the call's arguments as they arrived.
	Offset int    `json:"offset,omitempty"`
	Path   string `json:"path,omitempty"`

	Mended bool `json:"mended,omitempty"` // set right by the edit that Kind names
	Lossy  bool `json:"lossy,omitempty"`  // that edit changed the meaning
}

// A Call identifies a tool call that was delivered.
type Call struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Bytes int    `json:"bytes"` // the length of its arguments
}

// An Attempt is one upstream request.
type Attempt struct {
	Start    time.Time     `json:"start"`
	Duration time.Duration `json:"duration_ns"`
	Upstream string        `json:"upstream"`
	Status   int           `json:"status"` // 0 if no response came

	// Change says how the request differed from the client's: "feedback", "cap", "cure", "continue", "resume" or "".
	Change string `json:"change,omitempty"`
	Cap    int    `json:"cap,omitempty"` // its output token limit

	Ending string `json:"ending"`           // "clean", "cut", "capped" or "final"
	Reason string `json:"reason,omitempty"` // the provider's finish reason or error message

	HeldBytes    int  `json:"held_bytes,omitempty"`
	InputTokens  int  `json:"input_tokens,omitempty"`
	OutputTokens int  `json:"output_tokens,omitempty"`
	Estimated    bool `json:"estimated,omitempty"`    // no usage arrived; tokens are bytes divided by four
	SavedTokens  int  `json:"saved_tokens,omitempty"` // output that a resumption did not have to write again

	Discarded bool `json:"discarded,omitempty"` // it had a fault, and its calls were not delivered
}

// Wire holds the bytes of a turn as they were read and written, after any
// decompression, and what else is needed to judge them again.
type Wire struct {
	Tools         []Tool   `json:"tools,omitempty"`
	MoreTools     bool     `json:"more_tools,omitempty"` // the request refers to tools that it does not declare
	MustCall      bool     `json:"must_call,omitempty"`  // tool_choice demands a call
	NoCalls       bool     `json:"no_calls,omitempty"`   // tool_choice forbids calls
	Allowed       []string `json:"allowed,omitempty"`    // the only tools that tool_choice permits
	Choices       int      `json:"choices,omitempty"`
	JSONOutput    bool     `json:"json_output,omitempty"`    // the text itself was to be JSON
	Serial        bool     `json:"serial,omitempty"`         // the request allowed one call a turn
	ClientResumes bool     `json:"client_resumes,omitempty"` // the client asked the provider for resumption tokens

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

// A Tool is a tool that a request declared.
type Tool struct {
	Name     string          `json:"name"`
	Schema   json.RawMessage `json:"schema,omitempty"`
	FreeForm bool            `json:"free_form,omitempty"`
}

// A Body is one HTTP response body.
type Body struct {
	ContentType string `json:"content_type"`
	Bytes       []byte `json:"bytes"`
	Broken      bool   `json:"broken,omitempty"`       // reading or writing it failed, or was given up
	EOFIsClean  bool   `json:"eof_is_clean,omitempty"` // its upstream is known to end without a finish
	Clipped     bool   `json:"clipped,omitempty"`      // it was too large to keep, and Bytes is only its start
}
