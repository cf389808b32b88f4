package core

// A Binding says what output is tied to, and so what can follow it once it is shown. The strictest one shown counts.
type Binding uint8

// The bindings, from loose to strict.
const (
	BindNone   Binding = iota
	BindCall           // the signature is on the call: ask again as if there were none
	BindItem           // to its own id: ask again with the finished items appended, and show the new ones
	BindPrefix         // to all that precedes it: go on from the finished blocks, and show no new bound one
	BindOpaque         // stored, relayed, unfinished or unknown: nothing can follow
)

// A Block is a run of events, joined.
type Block struct {
	Kind    Kind // Text, Reasoning or Content
	Attempt int  // which attempt wrote it, from 0
	Text    []byte
	Raw     []byte // Event.Finished, where the Decoder gave it
	Binding Binding
}
