package anthropic

import (
	"cmp"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/blocks"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// begin opens a block, in a stream or a document. For a call, it makes e the start of that.
func (d *decoder) begin(e *core.Event, block rawjson.Value) *blocks.Block {
	name := block.Get("type").Text()
	kind, binding := d.classify(name, block)
	b := d.Begin(e.Index, kind, binding)
	if b.Keeps {
		b.Start = slices.Clone(block)
	}
	b.Bind(e)
	switch {
	case name == "tool_use":
		d.call(e, b, block)
	case kind == core.CallPart:
		b.ForeignCall(e, block.Get("id").Text(), cmp.Or(block.Get("name").Text(), name, "unknown"), e.Data, block)
	}
	return b
}

// classify says how a type of block is treated, and notes what it means for the whole message.
func (d *decoder) classify(name string, block rawjson.Value) (core.Kind, core.Binding) {
	switch {
	case name == "text":
		return core.Text, core.BindNone
	case name == "tool_use":
		return core.CallPart, core.BindNone
	case name == "thinking" || name == "connector_text":
		return core.Reasoning, core.BindPrefix
	case name == "redacted_thinking":
		return core.Content, core.BindPrefix
	case name == "fallback": // another model takes over, and only what it thinks may follow
		d.Void()
		return core.Content, core.BindPrefix
	case blocks.IsServerCall(name):
		d.ServerRan(blocks.CallMayAct(name, block.Get("name").Text()))
	case blocks.MayBeCall(name, block):
		return core.CallPart, core.BindNone
	case !strings.HasSuffix(name, "_result"):
		d.Strange()
	}
	return core.Content, core.BindOpaque // a server's tool needs its result, and the unknown may need anything
}

// call makes e, whose Data is a start event, the start of a tool_use block.
func (d *decoder) call(e *core.Event, b *blocks.Block, block rawjson.Value) {
	input := block.Get("input")
	b.Call(e, block.Get("id").Text(), block.Get("name").Text(), rawjson.Value(e.Data).WithPath(rawjson.Object(), "content_block", "input"))
	e.Call.BuiltIn = !block.Get("toolset_name").Blank() // a declared tool may have the same name
	switch {
	case !d.Streams():
		e.Text = input // anything but an object is then mended or refused
	case input.IsString() && !input.Blank():
		d.Mended.Add(core.ArgsInStart)
		e.Text = input.Bytes()
	case !input.Blank():
		if caller := block.Get("caller", "type"); !caller.Present() || caller.Is("direct") { // the server's code calls this way
			d.Mended.Add(core.ArgsInStart)
		}
		e.Text = input
	default:
		d.Await(e, b, input)
	}
}

func (d *decoder) start(e event) {
	if d.goesOn(e.body) || d.At(e.Index) != nil && d.opensAgain(e.Index, e.body) {
		return
	}
	e.Label = blockStart
	text := e.body.Get("text")
	switch b := d.begin(&e.Event, e.body); {
	case b.Kind == core.CallPart:
	case b.Kind == core.Content || b.Kind == core.Reasoning && !e.body.Get("thinking").Or(e.body.Get("signature")).Blank():
		e.Kind = core.Content
	case b.Kind == core.Text && !text.Blank():
		d.Send(core.Event{Kind: core.BlockStart, Label: blockStart, Index: e.Index, Data: rawjson.Replace(e.Data, text, []byte(`""`))})
		e.Event = core.Event{Kind: core.Text, Text: text.Bytes()}
	default:
		e.Kind = core.BlockStart
	}
	d.Send(e.Event)
}

// opensAgain reports whether a block is empty, and only repeats the start of the one at its index.
func (d *decoder) opensAgain(index int, block rawjson.Value) bool {
	if block.Get("type").Is("tool_use") {
		return block.Get("input").Blank() && d.Repeats(index, core.CallPart, block.Get("id").Text(), block.Get("name").Text())
	}
	kind := kindOf(block)
	return kind != core.Content && block.Get(keyOf(kind)).Blank() && block.Get("signature").Blank() && d.Repeats(index, kind, "", "")
}

// readDelta returns what a delta adds to, the value that it adds, and whether it has other members.
func readDelta(delta rawjson.Value) (said core.Kind, piece rawjson.Value, more bool) {
	for key, v := range delta.Members() {
		switch string(key) {
		case "type":
		case "text":
			said, piece = core.Text, v
		case "thinking", "connector_text":
			said, piece = core.Reasoning, v
		case "partial_json":
			said, piece = core.CallPart, v
		default:
			more = true
		}
	}
	return said, piece, more
}

func (d *decoder) delta(e event) {
	e.Label = blockDelta
	said, piece, more := readDelta(e.body)
	b, text := d.At(e.Index), d.Piece(said, piece)
	if b != nil && b == d.pause.cut {
		text = d.unseen(text)
		if len(text) == 0 && (said != 0 || e.replayed) {
			return
		}
		e.Data = rawjson.Value(e.Data).Without("replayed")
		if said != 0 {
			e.Data = rawjson.Value(e.Data).With("delta", rawjson.Replace(e.body, piece, rawjson.String(text)))
		}
	}

	switch {
	case b == nil:
		d.stray(e.Event, said, text)
		return
	case isMisplaced(e.body, b):
		d.Mended.Add(core.IndexReused)
		d.stray(e.Event, said, text)
		return
	case b.Kind == core.CallPart:
		d.fragment(&e, b, said, text, more)
	default:
		addDelta(&e, b, said, text)
	}
	if e.Kind != 0 {
		d.Learn(e.Raw, &e.Event, b, piece)
		d.Send(e.Event)
	}
}

// homes has the kind of block that each type of delta belongs in.
var homes = map[string]core.Kind{
	"text_delta": core.Text, "thinking_delta": core.Reasoning, "signature_delta": core.Reasoning, "input_json_delta": core.CallPart,
}

// isMisplaced reports whether a bridge has given a delta the index of a block of another kind, which clients reject.
func isMisplaced(delta rawjson.Value, b *blocks.Block) bool {
	home, known := homes[string(delta.Get("type").Bytes())]
	return known && home != b.Kind && b.Kind != core.Content && !b.Foreign
}

// stray sends a delta that has no block of its kind. Text and reasoning are said anew, in a block of their own.
func (d *decoder) stray(e core.Event, said core.Kind, text []byte) {
	switch {
	case said == core.CallPart:
		d.Stray(&e)
	case isSignature(&e):
		said, e.Binding = core.Content, core.BindPrefix
	case len(text) == 0:
		return
	default:
		e.Raw, e.Data = nil, nil
	}
	if said == core.Reasoning {
		e.Binding = core.BindPrefix
	}
	e.Kind, e.Text = said, text
	d.Send(e)
}

// isSignature reports whether an event is the delta that signs thinking.
func isSignature(e *core.Event) bool {
	return len(e.Text) == 0 && rawjson.Value(e.Data).Get("delta", "type").Is("signature_delta")
}

// fragment reads a delta inside a call. It leaves e without a Kind if that says nothing.
func (d *decoder) fragment(e *event, b *blocks.Block, said core.Kind, text []byte, more bool) {
	switch {
	case b.Foreign || said == 0:
		keep(b, e.body, text)
		d.Carry(&e.Event, b, e.Data)
	case said != core.CallPart:
		d.stray(e.Event, said, text)
	default:
		if len(text) > 0 {
			e.Kind, e.Text = core.CallPart, text
			b.Add(text)
		}
		if more || e.more {
			d.Carry(&e.Event, b, rawjson.Value(e.Data).WithPath("", "delta", "partial_json"))
		}
	}
}

// addDelta reads a delta of any block but a call.
func addDelta(e *event, b *blocks.Block, said core.Kind, text []byte) {
	b.Bind(&e.Event)
	keep(b, e.body, text)
	switch {
	case b.Kind == core.Content || b.Kind == core.Reasoning && said != core.Reasoning:
		e.Kind = core.Content
	case len(text) > 0:
		e.Kind, e.Text = said, text
	default:
		e.Kind = core.BlockNote
	}
}

func (d *decoder) stop(e event) {
	e.Label = blockStop
	if d.Request.Resumes && d.pauses(e) {
		return
	}
	b := d.Stop(&e.Event)
	switch {
	case b == nil:
	case b.Kind == core.CallPart && (e.incomplete || e.more):
		b.Waiting = e.incomplete
		d.Carry(&e.Event, b, e.Data)
	case b.Keeps && b.Binding == core.BindPrefix && !e.incomplete:
		e.Finished = whole(b)
	}
	if e.incomplete && b != nil {
		d.Count-- // the next block takes its index
	}
	if b != nil && !e.incomplete {
		d.Complete(b, whole)
	}
	d.Send(e.Event)
}
