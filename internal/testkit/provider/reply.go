package provider

import (
	"strings"
	"unicode/utf8"
)

// A Reply is what one response says. Faults work by editing it before it is encoded.
type Reply struct {
	ID        string
	Reasoning string
	Signature string
	Text      string
	Calls     []Call
	Finish    Finish
	Quirk     Quirk

	ReasoningID, MessageID string // Responses

	InputTokens, OutputTokens int

	Pause Pause // Anthropic

	// Fragment is the size in bytes of the pieces that text is streamed in; 0 picks one.
	Fragment int
}

// A Pause says how a reply is one part of a turn that takes several.
type Pause struct {
	Replayed   int    // how many bytes of the first block an earlier reply has sent
	Incomplete bool   // the last block goes on in a later reply
	Token      string // with which to ask for that one
}

// A Call is one tool call in a Reply.
type Call struct {
	ID, ItemID string
	Name       string
	Namespace  string
	FreeForm   bool

	// Args is what the model meant, and Fragments what is sent.
	Args      string
	Fragments []string
}

// Sent returns the arguments as a client would join them.
func (c *Call) Sent() string { return strings.Join(c.Fragments, "") }

// Last returns the reply's last call, which is the one that faults damage.
func (r *Reply) Last() *Call { return &r.Calls[len(r.Calls)-1] }

// Split cuts text between characters into the pieces that it is streamed in.
// There are at least two where there can be, so that a stream has a middle.
func (r *Reply) Split(text string) []string {
	size := r.Fragment
	if size <= 0 {
		size = max(16, len(text)/256)
	}
	size = min(size, (len(text)+1)/2)
	var pieces []string
	for text != "" {
		end := min(size, len(text))
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end++
		}
		pieces, text = append(pieces, text[:end]), text[end:]
	}
	return pieces
}

// A Finish is the reason that a reply gives for ending.
type Finish int

// The finishes. Not every dialect has a word for each.
const (
	Stop Finish = iota
	ToolCalls
	Length
	Filter
	MalformedCall
	Aborted
)

// A Quirk is a departure from a dialect's framing that its encoder knows how to make.
type Quirk int

// The quirks.
const (
	NoQuirk Quirk = iota
	IndexReused
	IndexMissing
	IndexOffset
	IDUnstable
	BlankIdentity
	NameRepeated
	NameSplit
	NameLate
	Interleaved
	ArgsObject
	ArgsInStart
	DoneOnly      // Responses: no argument deltas, and an empty final output
	ViewsDisagree // Responses: the deltas say Fragments and the other views Args
	FinishMultiple
	NoTerminator
	NoFinish
	RoleEmpty
	Restated    // Chat: after its fragments, a call comes again in one piece
	UnknownItem // Responses: the last call comes first, as an item of a new type
	Restarted   // the stream begins again after its first call
	Streamed    // a stream, though none was asked for
	WebPage     // a login page in place of the reply
)

// A Failure is an error that a provider reports.
type Failure struct {
	Status  int // the HTTP status that it has, or would have had before the stream began
	Message string
	Code    string // for the OpenAI dialects, if it differs from the status's usual one
	Detail  string // Anthropic's error_code

	// Exception is set for an exception in vLLM, whose code is only the status.
	Exception bool
}

func (f Failure) Error() string { return f.Message }
