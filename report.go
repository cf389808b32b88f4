package wholecall

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/judge"
	"github.com/wholecall/wholecall/internal/engine/relay"
	"github.com/wholecall/wholecall/internal/engine/turn"
	"github.com/wholecall/wholecall/internal/text/termtext"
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
	FromClient   Origin = "client"   // the request that the client sent
	FromGuard    Origin = "guard"    // one of wholecall's limits, or its own error
)

// A Fault is one thing that went wrong.
type Fault struct {
	Kind    string `json:"kind"` // one of the Fault constants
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
	Blamed bool `json:"blamed,omitempty"` // the turn was refused, and Message tells of this fault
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
	Model    string        `json:"model,omitempty"` // the model that was asked, if the Upstream replaced the client's
	Status   int           `json:"status"`          // 0 if no response came

	// Change says how the request differed from the client's: "feedback", "cap", "cure", "continue", "resume", "unstreamed" or "".
	Change string `json:"change,omitempty"`
	Cap    int    `json:"cap,omitempty"` // its output token limit

	Ending string `json:"ending"`           // "clean", "cut", "capped" or "final"
	Reason string `json:"reason,omitempty"` // the provider's finish reason or error message

	HeldBytes    int  `json:"held_bytes,omitempty"`
	InputTokens  int  `json:"input_tokens,omitempty"`
	OutputTokens int  `json:"output_tokens,omitempty"`
	Estimated    bool `json:"estimated,omitempty"`    // no final count arrived, so tokens are bytes divided by four
	SavedTokens  int  `json:"saved_tokens,omitempty"` // output that a resumption did not have to write again

	Discarded bool `json:"discarded,omitempty"` // it had a fault, and its calls were not delivered
}

// A Report outlives its turn, so it copies what it needs and never points into a request.

func baseReport(t *intake) *Report {
	r := &Report{
		ID: t.id, Start: t.start, Duration: time.Since(t.start), Dialect: t.dialect.Name(),
		TraceParent: clip(t.in.Header.Get("Traceparent")), TraceState: clip(t.in.Header.Get("Tracestate")),
	}
	if t.request != nil {
		r.Model, r.Stream = clip(t.request.Model), t.request.Stream
	}
	return r
}

func refusalReport(t *intake, f core.Failure) *Report {
	r := baseReport(t)
	r.Outcome, r.Status, r.Message = Refused, f.Status, f.Message
	r.Faults = []Fault{{Kind: string(t.refusal.kind), Origin: Origin(t.refusal.kind.Origin()), Detail: t.refusal.detail, Blamed: true}}
	return r
}

func newReport(t *intake, p setup, result *relay.Result) *Report {
	r, record := baseReport(t), &result.Record
	r.Outcome, r.Status, r.Message = Outcome(record.Outcome), result.Status, record.Message
	r.Warnings = slices.Compact(record.Warnings)
	if result.Gone {
		r.Status = StatusClientGone
	}
	changes := record.Healed
	const mostChanges = 100 // a long history can have the same fault in every message
	for _, c := range changes[:min(len(changes), mostChanges)] {
		r.Faults = append(r.Faults, Fault{Kind: c.Kind, Origin: FromClient, Tool: clip(c.Tool), Detail: c.Detail, Mended: true})
	}
	for _, c := range record.Calls {
		r.Calls = append(r.Calls, Call{ID: clip(c.ID), Name: clip(c.Name), Bytes: len(c.Args)})
	}
	for i, a := range record.Attempts {
		if i < len(result.Attempts) { // a turn can end in the pause before its last one
			r.addAttempt(t, result.Attempts[i], a)
		}
		r.addFaults(a.Faults, record.Blamed)
	}
	if p.capture.All || p.capture.Faults && r.Outcome != Clean {
		r.addWire(t, p, result)
	}
	if r.Wire != nil || r.Outcome != Clean {
		r.redact(t, p)
	}
	return r
}

func (r *Report) addAttempt(t *intake, sent *relay.Attempt, record turn.AttemptRecord) {
	a := Attempt{
		Start: sent.Start, Duration: sent.Duration, Upstream: sent.Name, Status: sent.Status,
		Change: record.Change, Cap: record.Cap, Ending: record.Ending, Reason: record.Reason, HeldBytes: record.Held,
		InputTokens: record.Usage.Input, OutputTokens: record.Usage.Output, SavedTokens: record.SavedTokens, Discarded: record.Discarded,
	}
	if sent.Model != t.request.Model {
		a.Model = sent.Model
	}
	// A reply that did not reach its finish has no count, or only the placeholder with which it began.
	const bytesPerToken = 4
	counted := a.OutputTokens > 0 && (a.Ending == judge.EndClean || a.Ending == judge.EndCapped)
	if estimate := (record.Output + bytesPerToken - 1) / bytesPerToken; !counted && estimate > a.OutputTokens {
		a.InputTokens, a.OutputTokens, a.Estimated = cmp.Or(a.InputTokens, t.request.Body.Len()/bytesPerToken), estimate, true
	}
	r.Attempts, r.Upstream = append(r.Attempts, a), a.Upstream
}

// addFaults adds those of the latest attempt.
func (r *Report) addFaults(faults []core.Fault, blamed core.Fault) {
	for _, f := range faults {
		r.Faults = append(r.Faults, Fault{
			Kind: string(f.Kind), Origin: r.originOf(f.Kind), Attempt: len(r.Attempts), Call: f.Call, Tool: clip(f.Tool), Detail: f.Detail,
			Offset: f.Offset, Path: clip(f.Path), Mended: f.Mended, Lossy: f.Lossy, Blamed: f == blamed,
		})
	}
}

// originOf says whose fault a kind is in the latest attempt. A request that is rejected as invalid is its writer's.
func (r *Report) originOf(kind core.FaultKind) Origin {
	if kind != core.HTTPError || len(r.Attempts) == 0 {
		return Origin(kind.Origin())
	}
	invalid := []int{http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}
	switch a := r.Attempts[len(r.Attempts)-1]; {
	case !slices.Contains(invalid, a.Status):
		return FromProvider
	case a.Change == "" || a.Change == turn.ChangeCure:
		return FromClient
	}
	return FromGuard
}

// clip bounds a name that a client or a model chose.
func clip(name string) string { return termtext.Clip(name, 512) }
