// Package blocks holds what Anthropic Messages, Bedrock Converse and Gemini Interactions share. In each,
// a reply is a list of numbered blocks, and a stream starts, extends and stops one at a time.
//
// A Reader follows the upstream's blocks and a Writer numbers the client's. A Spelling
// writes whole blocks: in a document, and in the messages that a retry adds to a request.
package blocks

import (
	"hash/crc32"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A Block is one that the upstream has begun.
type Block struct {
	Kind    core.Kind // Text, Reasoning, Content or CallPart
	Binding core.Binding
	Index   int

	// Foreign marks a call of an unknown type. Its start stands for its arguments, and its other events are carried.
	Foreign bool
	// Waiting is set on a call until it has arguments, or is stopped without any.
	Waiting bool

	// A block that Keeps its parts can be put together again: from its Start, its
	// joined Text, and the deltas that held something else. A huge one stops keeping them.
	Keeps bool
	Start rawjson.Value
	Text  []byte
	Notes []rawjson.Value

	id, name string
	checksum uint32 // of a call's fragments
	size     int
	carried  int
	inRun    bool // it is signed, and follows signed reasoning that has been shown
	limited  bool // it is the upstream's, and not one that has passed the turn's limits
}

// MaxKept is the most that is kept of a reply's blocks, to hand them back to the provider.
const MaxKept = 32 << 20

// maxNotes bounds the time that it takes to put a block together.
const maxNotes = 1024

// Add notes the next piece of text or arguments.
func (b *Block) Add(text []byte) {
	if b.Kind == core.CallPart {
		b.checksum, b.Waiting = crc32.Update(b.checksum, crc32.IEEETable, text), false
	}
	b.grow(len(text))
	if b.Keeps {
		b.Text = rawjson.Join(rawjson.Grow(b.Text, len(text)), text)
	}
}

// Note notes a delta that holds something else.
func (b *Block) Note(delta rawjson.Value) {
	b.grow(len(delta))
	if b.Keeps {
		b.Notes = append(b.Notes, slices.Clone(delta))
	}
}

func (b *Block) grow(n int) {
	b.size += n
	if b.Keeps && b.limited && (b.size > MaxKept || len(b.Notes) > maxNotes) {
		b.Keeps, b.Text, b.Notes = false, nil, nil
	}
}

// IsEmpty reports whether no delta has added to b.
func (b *Block) IsEmpty() bool { return b.size == 0 }

// Input returns Text as a tool's input, or fallback if it is no JSON object.
func (b *Block) Input(fallback rawjson.Value) rawjson.Value {
	if input, ok := rawjson.ParseObject(b.Text); ok {
		return input
	}
	return fallback
}

// Bind ties an event to what its block is tied to. What a server did is shown at once, since a person waits on it.
func (b *Block) Bind(e *core.Event) {
	e.Binding, e.Shows = b.Binding, b.Binding == core.BindOpaque
}

// Merge adds a delta of an unknown type to a block: strings are joined, lists extended and other values replaced.
func Merge(block, delta rawjson.Value) rawjson.Value {
	for key, v := range delta.Members() {
		switch old := block.Get(string(key)); {
		case old.IsString() && v.IsString():
			v = rawjson.String(old.Text() + v.Text())
		case old.IsArray() && v.IsArray():
			v = old.Append(v.List()...)
		}
		block = block.With(string(key), v)
	}
	return block
}

// MayBeCall reports whether a block of an unknown type looks like something that the client would run.
func MayBeCall(kind string, block rawjson.Value) bool {
	kind = strings.ToLower(kind)
	if strings.Contains(kind, "result") || IsServerCall(kind) {
		return false
	}
	for key := range block.Members() {
		switch string(key) {
		case "id", "call_id", "callId", "toolUseId", "input", "arguments", "action", "command":
			return true
		}
	}
	return strings.HasSuffix(kind, "use") || strings.HasSuffix(kind, "call")
}
