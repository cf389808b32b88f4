package core

import (
	"fmt"
	"slices"

	"github.com/wholecall/wholecall/policy"
)

// A FaultKind names one thing that can go wrong. The names appear in logs,
// reports and the journal, and docs/faults.md explains each.
type FaultKind string

// The response did not arrive, or not all of it.
const (
	ConnectFailed      FaultKind = "connect-failed"
	HTTPError          FaultKind = "http-error"
	CutStream          FaultKind = "cut-stream"
	Stall              FaultKind = "stall"
	InBandError        FaultKind = "in-band-error"
	UnreadableEvent    FaultKind = "unreadable-event"
	AbnormalFinish     FaultKind = "abnormal-finish"
	FinishWithoutCalls FaultKind = "finish-without-calls"
	MalformedSignal    FaultKind = "malformed-call-signal"
	SignedSplice       FaultKind = "signed-splice"
	NotTheAPI          FaultKind = "not-the-api"
)

// The response arrived, but a call in it cannot be used.
const (
	Truncated        FaultKind = "truncated"
	Malformed        FaultKind = "malformed"
	NameMissing      FaultKind = "name-missing"
	Runaway          FaultKind = "runaway"
	ServerParseError FaultKind = "server-parse-error"
	TokenCap         FaultKind = "capped"
	ContentFilter    FaultKind = "filtered"
)

// The model's own slips.
const (
	SchemaViolation FaultKind = "schema"
	UnknownTool     FaultKind = "unknown-tool"
	ToolChoice      FaultKind = "tool-choice"
	DeniedTool      FaultKind = "denied-tool"
	TextLeak        FaultKind = "text-leak"
	NotApproved     FaultKind = "not-approved"
	EmptyTurn       FaultKind = "empty-turn"
	SchemaUnchecked FaultKind = "schema-unchecked"

	ParameterSwallowed FaultKind = "parameter-swallowed"
	TokenEndsValue     FaultKind = "token-ends-value"
)

// Faults of framing, which have one right reading. Package args names more.
const (
	IndexReused       FaultKind = "index-reused"
	IndexMissing      FaultKind = "index-missing"
	IndexOffset       FaultKind = "index-offset"
	IDMissing         FaultKind = "id-missing"
	IDUnstable        FaultKind = "id-unstable"
	IDDuplicate       FaultKind = "id-duplicate"
	CallRepeated      FaultKind = "call-repeated"
	NameRepeated      FaultKind = "name-repeated"
	NameSplit         FaultKind = "name-split"
	NameLate          FaultKind = "name-late"
	MarkupInName      FaultKind = "markup-in-name"
	ArgsObject        FaultKind = "args-object"
	ArgsInStart       FaultKind = "args-in-start"
	ViewsDisagree     FaultKind = "views-disagree"
	StringifiedNested FaultKind = "stringified-nested"
	FinishMismatch    FaultKind = "finish-mismatch"
	FinishMultiple    FaultKind = "finish-multiple"
	TerminatorMissing FaultKind = "terminator-missing"

	ScalarAsString      FaultKind = "scalar-as-string"
	ArgumentsWrapped    FaultKind = "arguments-wrapped"
	NameSpace           FaultKind = "name-space"
	NameCase            FaultKind = "name-case"
	NamespaceUndeclared FaultKind = "namespace-undeclared"
	NamespaceFlattened  FaultKind = "namespace-flattened"
	CopiesDespiteSerial FaultKind = "copies-despite-serial"
	StreamForUnary      FaultKind = "stream-for-unary"
	CallVoided          FaultKind = "call-voided"
	EventUnnamed        FaultKind = "event-unnamed"
	RoleEmpty           FaultKind = "role-empty"
)

// The guard's own reasons for ending a turn.
const (
	OverLimit  FaultKind = "limit"
	Internal   FaultKind = "internal"
	BadRequest FaultKind = "bad-request"
	Shutdown   FaultKind = "shutdown"
)

// Origin says whose fault k most likely is: "provider", "model", "client" or "guard".
func (k FaultKind) Origin() string {
	switch k {
	case OverLimit, Internal, Shutdown, SchemaUnchecked:
		return "guard"
	case BadRequest:
		return "client"
	case Malformed, Runaway, ServerParseError, MalformedSignal, TokenCap, TextLeak, StringifiedNested,
		SchemaViolation, UnknownTool, ToolChoice, DeniedTool, NotApproved, EmptyTurn,
		ParameterSwallowed, TokenEndsValue, ScalarAsString, ArgumentsWrapped, NameSpace, NameCase, CopiesDespiteSerial,
		"code-fence", "control-chars", "trailing-comma", "unquoted-key", "single-quotes", "python-literal":
		return "model"
	}
	return "provider"
}

// Transport reports whether k is a failure to deliver the response, as opposed to a fault in its content.
func (k FaultKind) Transport() bool {
	switch k {
	case ConnectFailed, HTTPError, CutStream, Stall, InBandError, UnreadableEvent,
		AbnormalFinish, FinishWithoutCalls, MalformedSignal, SignedSplice:
		return true
	}
	return false
}

// Slip reports whether k is a mistake in a call that is whole as the model wrote it.
func (k FaultKind) Slip() bool {
	switch k {
	case SchemaViolation, SchemaUnchecked, UnknownTool, ToolChoice, DeniedTool, NotApproved, ParameterSwallowed, TokenEndsValue:
		return true
	}
	return false
}

// FaultKinds lists kinds in the order they were found, each once.
type FaultKinds []FaultKind

// Add adds a kind that is not yet listed.
func (k *FaultKinds) Add(kind FaultKind) {
	if !slices.Contains(*k, kind) {
		*k = append(*k, kind)
	}
}

// LimitFault returns the fault for passing the named limit.
func LimitFault(limit, detail string) *Fault {
	return &Fault{Kind: OverLimit, Limit: limit, Detail: detail}
}

// NestingFault returns the fault for arguments that nest deeper than limit.
func NestingFault(limit int) *Fault {
	return LimitFault("nesting", fmt.Sprintf("the arguments nest deeper than %d", limit))
}

// A Fault is one thing that went wrong in an attempt.
type Fault struct {
	Kind   FaultKind
	Tool   string
	Detail string
	Limit  string // the name of the limit that was passed, if one was

	// Call counts the attempt's calls from 1; it is 0 for a fault of the whole response.
	Call int

	// Offset and Path place the damage in the call's joined arguments.
	Offset int
	Path   string

	Mended bool // set right without a retry
	Lossy  bool // by a repair, which changes meaning
}

// IsForbidden reports whether a slip rules out even a flagged delivery.
func (f Fault) IsForbidden(p *policy.Policy) bool {
	mode := p.Rule(f.Tool).Schema
	knownWrong := f.Kind == ParameterSwallowed && mode == policy.SchemaRetry
	return f.Kind == DeniedTool || f.Kind == NotApproved || mode == policy.SchemaEnforce || knownWrong
}
