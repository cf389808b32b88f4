// Package core holds the types that all layers share: what a request asks for,
// what a response is made of, and the interfaces that a dialect implements.
package core

import (
	"slices"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A Kind says how the turn treats an Event.
type Kind uint8

const (
	// Text is a piece of the answer. It streams live. Text must not be empty.
	Text Kind = iota + 1

	// Reasoning is a piece of the model's thinking. It streams live. Text must not be empty.
	Reasoning

	// Content is other output that a client stores: a signature, an image, a
	// server-run tool. It streams live and counts as shown.
	Content

	// Opening starts the response. It waits until there is something to show or
	// a keep-alive is due. An Encoder drops any that would open it a second time.
	Opening

	// Other is an event of unknown meaning. It must survive, but is no reason to
	// open the response and does not count as shown.
	Other

	// BlockStart starts a block of text or reasoning. It waits for the block's first
	// piece, so that a cut leaves no empty block behind.
	BlockStart

	// BlockNote annotates or closes a block of text or reasoning. Once an earlier
	// attempt has shown something, BlockStart and BlockNote are dropped and all text goes
	// through Encoder.Say.
	BlockNote

	// Idle is the upstream's own keep-alive. It is like Other, but is dropped
	// rather than kept behind something that is held.
	Idle

	// CallPart is a piece of a tool call that the client would run. It is held.
	CallPart

	// Tail belongs to the end of the response: a finish reason, usage, a
	// terminator, or the whole of a reply that is one document. It is held, and
	// reaches the Encoder in Closing.Tail.
	Tail
	// Void says that the calls and Tail events so far no longer count, because the
	// stream has started again or another model has taken over. It reaches no Encoder.
	Void
)

// NoIndex is the Index of an Event to which the upstream gave none.
const NoIndex = -1 << 31

// An Event is one thing that a response says. Its slices are valid only during
// the call that receives it.
type Event struct {
	Kind Kind

	// Binding says what this output is tied to. Every event of a bound block has it,
	// from the block's start on. A bound block that holds no Text or Reasoning shows
	// the person nothing, so it waits for something that does, or for the calls.
	Binding Binding
	// Shows marks bound Content that the person does see, such as an image or a server's tool use.
	Shows bool
	// Finished is set on the event that ends a block which a continuation must give back:
	// any bound block, and any item of a dialect that uses BindItem. It is the whole block
	// as the provider takes it back. A bound block that is shown without it is BindOpaque.
	Finished []byte

	// Annotated marks Text whose frame holds more, such as log probabilities, and so should not be split.
	Annotated bool

	Choice int // which of several candidate answers this belongs to
	Index  int // the upstream's number for the block, item or call; or NoIndex

	// Label, Raw and Data pass from a Decoder to its own Encoder. Label is the
	// dialect's name for the event and Data its JSON. Raw is the frame as it was
	// read, or nil where forwarding that would be wrong.
	Label     string
	Raw, Data []byte

	// Text is the unescaped text, or for a CallPart the next fragment of the arguments.
	Text []byte

	Call Header // for a CallPart
}

// Size returns what the event is charged while it is held. However short, it takes a place in a list.
func (e *Event) Size() int {
	const least = 128
	return max(max(len(e.Raw), len(e.Data))+len(e.Text)+len(e.Finished), least)
}

// Clone returns an event that owns its bytes. Where Data lies inside Raw, they still share them.
func (e *Event) Clone() Event {
	c := *e
	c.Raw, c.Text, c.Finished = slices.Clone(e.Raw), slices.Clone(e.Text), slices.Clone(e.Finished)
	if rawjson.Within(e.Raw, e.Data) {
		at := rawjson.Offset(e.Raw, e.Data)
		c.Data = c.Raw[at : at+len(e.Data)]
	} else {
		c.Data = slices.Clone(e.Data)
	}
	return c
}

// A Header is what a CallPart says about its call besides a fragment of arguments.
type Header struct {
	ID, Name string // empty where this part has none

	// Starts is set where the wire leaves no doubt that a new call begins.
	// Otherwise the turn works that out from Index, ID and Name.
	Starts bool

	// Restates marks Text as the whole arguments, said again, not as a fragment.
	// The longest statement counts if the others are its prefixes or equal it in value.
	Restates bool

	// Unfinished is set while the wire says more of the call is to come. If the
	// call's last CallPart has it set, the call is truncated whatever its text.
	Unfinished bool

	FreeForm bool // the input is not JSON, and only the ending is judged
	BuiltIn  bool // the provider defines the tool; its name is not looked up
	NoID     bool // the dialect allows calls without an id, so none is minted

	// Keep asks for the Event's Data to be added to Call.Sources.
	Keep bool
}

// A Call is a whole tool call.
type Call struct {
	Choice   int
	ID, Name string
	Args     []byte // one JSON object, unless FreeForm
	FreeForm bool
	BuiltIn  bool

	// Unfinished marks the cut call of a client that resumes it itself. Args is then only a start.
	Unfinished bool

	// Sources holds the wire objects that the Decoder asked to keep, oldest first,
	// so that the Encoder can carry their other fields over. A call promoted from
	// text has none.
	Sources [][]byte
}
