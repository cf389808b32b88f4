package blocks

import (
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/decoding"
	"github.com/wholecall/wholecall/internal/dialect/stencil"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// maxOpen is far above the one open block that the protocols allow.
const maxOpen = 1024

// A Reader is the part of a decoder that follows blocks and tells how the message ended.
type Reader struct {
	decoding.State
	IndexKey string // where an event has its block's index

	Opened     bool // the message's opening has come; without it, the stream was joined later
	Terminated bool // its last event has come
	Count      int  // of the blocks so far
	ID         string
	Usage      core.Usage

	// KeepsAll has every block keep its parts, and Done gathers those that are complete: see Complete.
	KeepsAll bool
	Done     []rawjson.Value
	doneSize int

	open     map[int]*Block
	first    int // the index of the first block
	latest   *Block
	calls    []*Block // that still count
	rewound  bool     // the numbering has gone back since the last of them
	skipped  bool     // it has left a number out
	strange  bool     // a block of an unknown type has come
	reason   string
	finished bool // no block has followed the reason

	serverCalls, serverActed bool

	piece   []byte // reused for each delta
	stencil stencil.Stencil
	learnt  *Block // whose delta the stencil holds
}

// At returns the open block at an index, or nil.
func (r *Reader) At(index int) *Block { return r.open[index] }

// HasCalls reports whether the message has a call for the client.
func (r *Reader) HasCalls() bool { return len(r.calls) > 0 }

// Begin opens a block. One that is bound to its prefix keeps its parts, since a continuation hands it back.
func (r *Reader) Begin(index int, kind core.Kind, binding core.Binding) *Block {
	if len(r.open) >= maxOpen {
		r.Unreadable("blocks are opened and never closed")
	}
	if r.Opened && index != r.Count {
		r.Mended.Add(core.IndexOffset)
	}
	if r.open == nil {
		r.open, r.first = map[int]*Block{}, index
	}
	b := &Block{Kind: kind, Binding: binding, Index: index, Keeps: r.KeepsAll || binding == core.BindPrefix, limited: true}
	if before := r.latest; before != nil && before.Binding == core.BindPrefix && binding == core.BindPrefix {
		b.inRun = before.inRun || len(before.Text) > 0
	}
	r.skipped = r.skipped || r.Streams() && r.latest != nil && r.latest.Index >= 0 && index > r.latest.Index+1
	r.watchOrder(b)
	r.open[index], r.latest, r.Count, r.finished = b, b, r.Count+1, false
	return b
}

// Repeats reports whether a start only opens again the block at its index, which has had nothing yet.
// Under a new id that could also be a second call, unless the tool cannot be called without arguments.
func (r *Reader) Repeats(index int, kind core.Kind, id, name string) bool {
	b := r.open[index]
	if b == nil || b.Kind != kind || !b.IsEmpty() || b.name != name {
		return false
	}
	if kind == core.CallPart && (!b.Waiting || b.id != id && !NeedsArguments(r.Request.Tools.Find(name))) {
		return false
	}
	r.Mended.Add(core.IndexReused)
	return true
}

// NeedsArguments reports whether a tool, which may be nil, is known to require something.
func NeedsArguments(tool *core.Tool) bool {
	return tool != nil && !rawjson.Value(tool.Schema).Get("required").Blank()
}

// Await makes e the start of a call whose arguments are still to come. The placeholder {} stands for them only once
// the block is closed, and never where no schema says that it could. So it is no written {}, however often it comes.
func (r *Reader) Await(e *core.Event, b *Block, placeholder rawjson.Value) {
	e.Call.Unfinished, b.Waiting = true, true
	if tool := r.Request.Tools.Find(e.Call.Name); placeholder.IsObject() && (tool == nil || tool.Schema != nil && !NeedsArguments(tool)) {
		e.Text = placeholder
	}
}

// watchOrder catches a stream that starts over without a second opening, and would make its calls twice.
// Bridges number blocks loosely, so the sign is a call after the numbers have gone back past another.
func (r *Reader) watchOrder(b *Block) {
	if r.HasCalls() && b.Index != core.NoIndex && b.Index >= r.first {
		last := r.calls[len(r.calls)-1].Index
		r.rewound = r.rewound || b.Index < last || b.Index == last && (r.finished || b.Kind != core.CallPart)
	}
	if b.Kind != core.CallPart {
		return
	}
	if r.rewound {
		r.StartedOver()
	}
	r.calls = append(r.calls, b)
}

// Stop closes the block at an index, and makes e its end. It returns nil if none is open.
func (r *Reader) Stop(e *core.Event) *Block {
	b := r.open[e.Index]
	delete(r.open, e.Index)
	e.Kind = core.BlockNote
	if b == nil {
		return nil
	}
	b.Bind(e)
	if b.Kind == core.Content || b.Kind == core.CallPart {
		e.Kind, b.Waiting = b.Kind, false
	}
	if b.inRun { // Claude checks adjacent thinking together, so the client needs all of it or none
		e.Kind, e.Shows = core.Content, true
	}
	if n := len(r.calls); n > 1 && r.calls[n-1] == b && isTwin(r.calls[n-2], b) {
		r.StartedOver()
	}
	return b
}

// isTwin reports whether a call takes another's place with the same words under a new id.
func isTwin(a, b *Block) bool {
	return a.Index == b.Index && a.name == b.name && a.checksum == b.checksum && a.size > 0 && a.id != b.id
}

// Call makes e the start of b's call. source is the start without its arguments, for the Encoder.
func (b *Block) Call(e *core.Event, id, name string, source rawjson.Value) {
	b.id, b.name = id, name
	e.Kind, e.Data = core.CallPart, source
	e.Call = core.Header{ID: id, Name: name, Starts: true, Restates: true, Keep: true}
}

// ForeignCall is Call for a block of an unknown type, which only the ending can vouch for.
func (b *Block) ForeignCall(e *core.Event, id, name string, source, block rawjson.Value) {
	b.Call(e, id, name, source)
	b.Foreign, e.Text = true, block.OneLine()
	e.Call.FreeForm, e.Call.BuiltIn, e.Call.NoID = true, true, true
}

// Piece returns the text that a delta adds to a block of some kind. It is valid until the next call.
func (r *Reader) Piece(kind core.Kind, value rawjson.Value) []byte {
	r.piece = value.AppendText(r.piece[:0])
	if kind == core.CallPart && value.IsObject() {
		r.piece = append(r.piece, value...)
		r.Mended.Add(core.ArgsObject)
	}
	return r.piece
}

// Strange notes a block of an unknown type, which may be what a stop for tool use means.
func (r *Reader) Strange() { r.strange = true }

// Stray notes a piece of a call that belongs to no block, and so to the latest call or to a new one.
func (r *Reader) Stray(e *core.Event) {
	r.finished = false
	if !r.HasCalls() {
		r.calls = append(r.calls, &Block{Index: e.Index})
	}
}

// maxCarried bounds the fragments of one call whose unknown fields are kept. Some servers pad every one.
const maxCarried = 64

// Carry has the Writer put data, an event inside b's call that holds something unknown, among the call's own.
func (r *Reader) Carry(e *core.Event, b *Block, data rawjson.Value) {
	if len(e.Text) > 0 && b.carried >= maxCarried {
		return
	}
	b.carried++
	e.Kind, e.Call.Keep, e.Call.Unfinished = core.CallPart, true, b.Waiting
	e.Data = data.With(r.IndexKey, b.carried) // equal sources would count as one
}

// Void withdraws the calls so far, because another model takes over.
func (r *Reader) Void() {
	if r.HasCalls() {
		r.Mended.Add(core.CallVoided)
		r.Send(core.Event{Kind: core.Void})
	}
	r.calls, r.rewound = nil, false
}

// Learn remembers that text, the frame of the event e, adds piece to b.
func (r *Reader) Learn(text []byte, e *core.Event, b *Block, piece rawjson.Value, noise ...rawjson.Value) {
	if b != nil && len(e.Text) > 0 && !e.Call.Keep && !r.finished {
		r.stencil.Learn(text, e.Data, e, piece, noise...)
		r.learnt = b
	}
}

// Match returns the event for a frame that is like the one learnt, or nil.
func (r *Reader) Match(text []byte) *core.Event {
	e := r.stencil.Match(text)
	if e != nil {
		r.learnt.Add(e.Text)
	}
	return e
}

// Forget makes Match find nothing.
func (r *Reader) Forget() { r.stencil.Forget() }
