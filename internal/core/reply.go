package core

import (
	"bytes"
	"time"
)

// A Reply is what an attempt said, or what the client was shown: the sum of its events.
// A failed connection or an HTTP error is a Reply without Blocks.
type Reply struct {
	Blocks []Block
	Ending Ending
	Stop   Stop
	Tail   []Event

	IsDocument bool   // it came as one, and not as a stream
	Room       []byte // an empty buffer that its long frames have used, and that frames as long can use again

	Output   int     // bytes that the model wrote
	Answered bool    // some of them are text or other content for the person, beyond reasoning
	Binding  Binding // the strictest of any event's
}

// A Block is a run of events, joined. Text is the first choice's, and is kept only while a retry could use it.
type Block struct {
	Kind    Kind // Text, Reasoning, Content or CallPart
	Attempt int  // which attempt wrote it, from 0
	Text    []byte
	Raw     []byte // Event.Finished, where the Decoder gave it
	Draft   *Draft // for a call
	Binding Binding
}

// BlockSize is about how many bytes a Block takes, beside its text.
const BlockSize = 96

// Said returns all the Text or all the Reasoning.
func (r *Reply) Said(kind Kind) (text []byte) {
	for _, b := range r.Blocks {
		switch {
		case b.Kind != kind:
		case text == nil:
			text = b.Text[:len(b.Text):len(b.Text)] // so that append copies it
		default:
			text = append(text, b.Text...)
		}
	}
	return text
}

// Drafts returns the calls in the order in which they began.
func (r *Reply) Drafts() (drafts []*Draft) {
	for _, b := range r.Blocks {
		if b.Draft != nil {
			drafts = append(drafts, b.Draft)
		}
	}
	return drafts
}

// A Stop says how the reading of a Reply came to an end, as the network saw it.
type Stop struct {
	Status int    // the HTTP status if it is not 2xx, and otherwise 0
	Err    error  // nil if nothing more was needed, and io.EOF if the body ended in good order
	Fault  *Fault // set if the guard stopped reading

	NoResponse bool // the request got none
	Unsent     bool // and surely did not arrive
	Receipt    bool // the response only acknowledges the request

	RetryAfter     time.Duration
	NoRetry, Retry bool // the response says x-should-retry: false, or true
}

// Accepted reports whether the response was a 2xx.
func (s Stop) Accepted() bool { return s.Status == 0 && !s.NoResponse }

// A Binding says what output is tied to, and so what can follow it once it is shown. The strictest one shown counts.
type Binding uint8

// The bindings, from loose to strict.
const (
	BindNone   Binding = iota
	BindCall           // the signature is on the call: ask again as if there were none
	BindItem           // to its own id: ask again with the finished items appended, and show the new ones
	BindPrefix         // to all that precedes it: go on from the finished blocks, and show no new bound one
	BindOpaque         // unfinished or unknown: nothing can follow
)

// A Draft is a call as it arrived, with every view of its arguments.
type Draft struct {
	Choice   int
	ID, Name string // Name is empty if there was none, or more than one

	Text       []byte   // the fragments, joined
	Boundaries []int    // where each fragment after the first starts
	Statements [][]byte // the arguments, wherever the wire gave them whole
	Sources    [][]byte

	Unfinished, FreeForm, BuiltIn, NoID bool // as in Header

	// Doubt says why the parts can be put together in more than one way, if they can.
	Doubt string
	// Follows counts from 1 the call from which this was split, if both have the same id and name.
	Follows int
	Mended  FaultKinds
}

// IsEmptyObject reports whether arguments are {}, white space aside.
func IsEmptyObject(text []byte) bool {
	text = bytes.TrimSpace(text)
	return len(text) >= 2 && text[0] == '{' && text[len(text)-1] == '}' && len(bytes.TrimSpace(text[1:len(text)-1])) == 0
}
