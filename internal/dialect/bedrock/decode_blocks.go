package bedrock

import (
	"cmp"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/blocks"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// member returns the one member that a union has. Some servers send the others as null.
func member(union rawjson.Value) (name string, value rawjson.Value) {
	for key, v := range union.Members() {
		if v.Present() {
			return string(key), v
		}
	}
	return "", nil
}

// begin opens a block that is neither text nor reasoning, and makes e, whose Data has it as its start, the start of that.
func (d *decoder) begin(e *core.Event, block rawjson.Value) {
	name, value := member(block)
	use := block.Get("toolUse")
	switch kind := use.Get("type").Text(); {
	case blocks.IsServerCall(kind):
		d.ServerRan(blocks.CallMayAct(kind, use.Get("name").Text()))
	case use.IsObject():
		d.call(e, use)
		return
	case blocks.MayBeCall(name, value):
		b := d.Begin(e.Index, core.CallPart, core.BindNone)
		b.ForeignCall(e, value.Get("toolUseId").Text(), cmp.Or(value.Get("name").Text(), name), e.Data, block)
		return
	case name != "toolResult":
		d.Strange()
	}
	e.Kind = core.Content
	d.Begin(e.Index, core.Content, core.BindOpaque).Bind(e) // a server's tool needs its result, and the unknown may need anything
}

func (d *decoder) call(e *core.Event, use rawjson.Value) {
	b := d.Begin(e.Index, core.CallPart, core.BindNone)
	b.Call(e, use.Get("toolUseId").Text(), use.Get("name").Text(), rawjson.Value(e.Data).WithPath(use.Without("input"), "start", "toolUse"))
	switch input := use.Get("input"); {
	case !d.Streams():
		e.Text = input // anything but an object is then mended or refused
	case input.Blank():
		var placeholder rawjson.Value
		if d.Request.Tools.Has(e.Call.Name) { // Converse spells a call without arguments as a closed block without input
			placeholder = rawjson.Object()
		}
		d.Await(e, b, placeholder)
	default:
		e.Text = input
		d.Mended.Add(core.ArgsInStart)
	}
}

func (d *decoder) start(e *event) {
	switch name, use := member(e.body); {
	case name == "":
		e.Kind = core.BlockStart
		d.Begin(e.Index, core.Text, core.BindNone)
	case name == "toolUse" && use.Get("input").Blank() && d.Repeats(e.Index, core.CallPart, use.Get("toolUseId").Text(), use.Get("name").Text()):
	default:
		d.begin(&e.Event, e.body)
		d.At(e.Index).Start = slices.Clone(e.body)
	}
}

// A delta is what one adds to its block.
type delta struct {
	said   core.Kind     // Text, Reasoning or CallPart; BlockNote for a citation; otherwise Content
	piece  rawjson.Value // the value that holds the text
	text   []byte        // that text, once a decoder has read it
	signed bool
	more   bool // it has other members
}

func readDelta(union rawjson.Value) delta {
	d, members := delta{said: core.Content}, 0
	for key, v := range union.Members() {
		if !v.Present() {
			continue
		}
		members++
		switch string(key) {
		case "text":
			d.said, d.piece = core.Text, v
		case "toolUse":
			d.said, d.piece, d.more = core.CallPart, v.Get("input"), hasMore(v, "input")
		case "reasoningContent":
			d.said, d.piece = core.Reasoning, v.Get("text")
			d.signed = !v.Get("signature").Or(v.Get("redactedContent")).Blank()
		case "citation":
			d.said = core.BlockNote
		}
	}
	d.more = d.more || members > 1
	return d
}

func hasMore(object rawjson.Value, known string) bool {
	for key := range object.Members() {
		if string(key) != known {
			return true
		}
	}
	return false
}

// delta fills in e, and leaves it without a Kind if it says nothing.
func (d *decoder) delta(e *event) {
	added := readDelta(e.body)
	added.text = d.Piece(added.said, added.piece)
	b := d.At(e.Index)
	switch {
	case b != nil && b.Kind == core.CallPart:
		d.fragment(e, b, added)
	case b != nil && b.Kind == core.Content:
		e.Kind = core.Content
		b.Bind(&e.Event)
		keep(b, e.body, added)
	case added.said == core.CallPart && len(added.text) > 0:
		e.Kind, e.Text = core.CallPart, added.text
		d.Stray(&e.Event)
		return
	case added.said != core.CallPart:
		if b == nil { // text and reasoning have no start
			b = d.Begin(e.Index, core.Text, core.BindNone)
		}
		d.say(e, b, added)
	}
	if !added.more && e.Kind != core.Content && (e.Kind != core.Text || b.Kind != core.Reasoning) {
		d.Learn(e.payload, &e.Event, b, added.piece, e.padding)
	}
}

// fragment reads a delta inside a call.
func (d *decoder) fragment(e *event, b *blocks.Block, added delta) {
	switch {
	case b.Foreign || added.said == core.Content || added.said == core.BlockNote:
		d.Carry(&e.Event, b, e.Data)
	case len(added.text) > 0 && added.said != core.CallPart: // a bridge has given text the index of a call
		e.Kind, e.Text = added.said, added.text
		e.payload = nil
	case added.said == core.CallPart:
		if len(added.text) > 0 {
			e.Kind, e.Text = core.CallPart, added.text
			b.Add(added.text)
		}
		if added.more || e.more {
			d.Carry(&e.Event, b, rawjson.Value(e.Data).WithPath("", "delta", "toolUse", "input"))
		}
	}
}

// say reads a delta of text or reasoning. A signature comes too late to tell that reasoning is bound, so the request does.
func (d *decoder) say(e *event, b *blocks.Block, added delta) {
	if added.said == core.Reasoning {
		if b.Kind != core.Reasoning {
			b.Kind, b.Keeps = core.Reasoning, true
		}
		if added.signed || d.Request.Binding == core.BindPrefix || mayBeClaude(d.Request.Model) {
			b.Binding = core.BindPrefix
		}
	}
	if added.said == core.Reasoning || b.Kind != core.Reasoning {
		keep(b, e.body, added)
	}
	if added.said != core.Text {
		b.Bind(&e.Event)
	}
	switch {
	case added.signed || added.said == core.Content:
		e.Kind = core.Content
	case len(added.text) > 0:
		e.Kind, e.Text = added.said, added.text
	default:
		e.Kind = core.BlockNote
	}
}

func (d *decoder) stop(e *event) {
	b := d.Stop(&e.Event)
	if b == nil {
		return
	}
	d.Complete(b, whole)
	switch {
	case b.Kind == core.CallPart && e.more:
		d.Carry(&e.Event, b, e.Data)
	case b.Binding == core.BindPrefix && b.Keeps:
		e.Finished = whole(b)
	}
}

// wholeBlock sends one event for a block of a document. Unless it is a call, that has the block as its Data.
func (d *decoder) wholeBlock(index int, block rawjson.Value) {
	e := core.Event{Kind: core.Content, Index: index}
	switch text, reasoning := block.Get("text"), block.Get("reasoningContent"); {
	case text.IsString() && text.Blank():
		e.Kind = core.Other
	case text.IsString():
		e.Kind, e.Text = core.Text, text.Bytes()
	case reasoning.IsObject():
		if thought := reasoning.Get("reasoningText", "text"); !thought.Blank() {
			e.Kind, e.Text = core.Reasoning, thought.Bytes()
		}
		if !reasoning.Get("reasoningText", "signature").Or(reasoning.Get("redactedContent")).Blank() {
			e.Binding, e.Finished = core.BindPrefix, block
		}
	case !block.Get("citationsContent").Present():
		e.Data = rawjson.Object("start", block)
		d.begin(&e, block)
		d.Stop(&core.Event{Index: index})
	}
	if e.Kind != core.CallPart {
		e.Label, e.Data = blocks.LabelWhole, block
	}
	d.Send(e)
}
