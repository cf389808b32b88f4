package core

import (
	"net/http"
	"time"
)

// A Class is the way an attempt's response ended.
type Class uint8

const (
	// Cut is a response that broke off, or ended in a transient error.
	Cut Class = iota

	// Clean is a finish on the dialect's allow-list.
	Clean

	// NoFinish is a terminator without a finish. It is clean if every call is whole as it stands.
	NoFinish

	// Silent is a body that ends between frames with neither finish nor
	// terminator. It counts as NoFinish if the connection closed in good order on an
	// upstream known to end that way, and otherwise as Cut.
	Silent

	// Capped is the token limit.
	Capped

	// Filtered is a content filter or a refusal.
	Filtered

	// Unknown is a finish reason that the dialect does not list. It is healthy in a turn without calls.
	Unknown

	// Rejected is a permanent error.
	Rejected
)

// An Ending is what a Decoder makes of a whole response.
type Ending struct {
	Class Class

	// Fault names the cause of a Cut where it is not simply CutStream.
	Fault FaultKind

	ID     string // the reply's own, where the provider stores replies by it
	Reason string // the provider's finish reason or error message
	Error  []byte // the provider's error as JSON, if it sent one
	// Document is the whole reply, if it is one document that holds a final error and no output.
	Document []byte
	Status   int // the HTTP status that the error names, if any

	// ToolFinish is set if the finish reason promises calls. PlainFinish is set if
	// it denies them, in a dialect that has a reason for calls.
	ToolFinish, PlainFinish bool

	// ServerCalls is set if the server ran a tool itself, or paused to do so,
	// which satisfies a request that demands a call.
	ServerCalls bool

	// ServerActed is set if the server ran a tool that is not known to be harmless, so that the request must not be sent again.
	ServerActed bool
	// ChoseSilence is set if the wire shows that the model meant to say nothing.
	ChoseSilence bool
	// MoreTools is set if the reply itself declared or revealed tools.
	MoreTools bool
	// Resumable is set on a Cut or Capped ending if the Decoder, a Resumer, can ask for the rest.
	Resumable bool
	// ReasoningKey is the key under which the reply gave its reasoning, where servers differ.
	ReasoningKey string
	// Cures lists what may get a rejected request accepted, the likeliest first.
	Cures []Cure
	// Wait is how long the error's body says to wait before asking again.
	Wait time.Duration
	// MaxCap is the highest output token limit that a rejection says the model takes, or 0.
	MaxCap int
	// AlreadyStored is set on a rejection which says that the provider has stored an earlier attempt's reply.
	AlreadyStored bool
	// Unanswered lists the calls of a stored reply for which a rejection says that results are missing.
	Unanswered []string

	// Doubts lists oddities around whole calls that may mean a lost or a doubled one, or may be the
	// server's habit. The turn is asked once more, and delivered if the same oddity comes again.
	Doubts FaultKinds

	// Mended lists faults of framing that the Decoder or its Encoder sets right.
	Mended FaultKinds

	Usage Usage
}

// NotWhole is the Ending of a reply that should be one document and cannot be parsed.
func NotWhole() Ending { return Ending{Reason: "the reply is not one whole JSON object"} }

// Transient reports whether the official SDKs retry an HTTP status.
func Transient(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusConflict ||
		status == http.StatusTooManyRequests || status >= 500
}

// Usage counts an attempt's tokens. Zero means not reported.
type Usage struct {
	Input  int
	Output int // as the request's cap counts them
}

// A Finish is the reason that the client is to be given for the end of a turn.
type Finish uint8

const (
	// AsSent keeps the provider's reason, or supplies the ordinary one if there was none.
	AsSent Finish = iota

	// WithCalls is the dialect's reason for a turn that calls tools. A provider's
	// reason is replaced only if it is not that.
	WithCalls

	// AtCap is the token limit. The provider's own wording of it is kept.
	AtCap

	// Normal is an ordinary end without calls, whatever the provider said.
	Normal

	// Paused ends a thread's turn that we could not recover, so that the SDK goes on by replaying its history.
	Paused
)

// A Closing tells an Encoder how to end the response.
type Closing struct {
	Finish Finish

	// Tail holds the Tail events of the attempt that is being delivered. It can
	// be empty or lack the finish: the Encoder makes up whatever the dialect's
	// grammar needs. Calls restated there must be replaced by those released.
	Tail []Event

	// Untouched is set if this one attempt is delivered with nothing changed.
	Untouched bool
}

// A Failure is an error that ends a turn.
type Failure struct {
	Message string
	Status  int // the HTTP status that it has, or would have had before the stream opened

	// Retry asks for a wording that makes clients try again; otherwise they should not.
	Retry bool

	// Replay asks for the wording on which a thread's SDK replays its history.
	Replay bool

	// Provider is Ending.Error, where the provider's own error is to be passed on.
	Provider []byte
}
