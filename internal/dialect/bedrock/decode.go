package bedrock

import (
	"cmp"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/awsframe"
	"github.com/wholecall/wholecall/internal/dialect/stencil"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// The types of events, which are also their Labels.
const (
	messageStart = "messageStart"
	blockStart   = "contentBlockStart"
	blockDelta   = "contentBlockDelta"
	blockStop    = "contentBlockStop"
	messageStop  = "messageStop"
	metadata     = "metadata"

	indexKey = "contentBlockIndex"
)

var knownEvents = []string{messageStart, blockStart, blockDelta, blockStop, messageStop, metadata}

// maxOpenBlocks is far above the one that the protocol allows.
const maxOpenBlocks = 1024

type decoder struct {
	request *core.Request
	streams bool
	frames  awsframe.Reader
	stencil stencil.Stencil // of a delta's payload, since lengths and checksums vary

	blocks   map[int]core.Kind // the open ones that had a start event: Part or Content
	serving  bool              // the latest block to start is a server's own tool
	any      bool              // some block has come
	finished bool              // messageStop has, and no block after it
	metered  bool              // metadata has
	end      core.Ending
	failure  *core.Ending

	event core.Event // reused for each event
	text  []byte
}

func (d *decoder) Streams() bool { return d.streams }

func (d *decoder) Split(data []byte) int {
	if !d.streams {
		return 0
	}
	return awsframe.Cut(data)
}

func (d *decoder) Decode(frame []byte, emit func(*core.Event)) bool {
	name, payload, failure := d.frames.Open(frame)
	if d.failure = failure; failure != nil {
		return true
	}
	if name != blockDelta {
		d.stencil.Forget()
	} else if e := d.stencil.Match(payload); e != nil {
		e.Raw = frame
		emit(e)
		return false
	}
	return d.read(name, frame, payload, emit)
}

func (d *decoder) read(name string, frame, payload []byte, emit func(*core.Event)) bool {
	data := awsframe.Object(payload)
	if data == nil && slices.Contains(knownEvents, name) {
		d.failure = &core.Ending{Fault: core.UnreadableEvent, Reason: "an event is not valid JSON"}
		return true
	}
	e := &d.event
	*e = core.Event{Kind: core.Other, Label: name, Raw: frame, Data: data}
	var body, padding rawjson.Value
	for key, v := range data.Members() {
		switch string(key) {
		case indexKey:
			e.Index = v.IntOr(0)
		case "delta", "start", "stopReason", "usage":
			body = v
		case "p":
			padding = v
		}
	}

	switch name {
	case messageStart:
		if e.Kind = core.Opening; d.any {
			d.failure = &core.Ending{Reason: "the stream started over"}
		}
	case blockStart:
		d.start(e, body)
	case blockDelta:
		if piece := d.delta(e, body); len(e.Text) > 0 {
			d.stencil.Learn(payload, data, e, piece, padding)
		}
	case blockStop:
		e.Kind = cmp.Or(d.blocks[e.Index], core.BlockNote)
		delete(d.blocks, e.Index)
	case messageStop:
		if d.end.Reason == "" || classOf(d.end.Reason) == core.Clean {
			d.end.Reason = body.Text()
		}
		e.Kind, d.finished = core.Tail, true
	case metadata:
		d.readUsage(body)
		e.Kind, d.metered = core.Tail, true
	}
	if d.failure == nil && e.Kind != 0 {
		emit(e)
	}
	return d.failure != nil || name == metadata && d.finished
}

func (d *decoder) start(e *core.Event, start rawjson.Value) {
	d.any, d.finished, d.serving = true, false, false
	switch use := start.Get("toolUse"); {
	case start.Blank():
		e.Kind = core.BlockStart
		return
	case use.IsObject() && !use.Get("type").Is("server_tool_use"):
		d.call(e, use)
	default: // a server's tool, or its result: the one is tied to the other
		e.Kind, e.Signed, d.serving = core.Content, true, use.IsObject()
		d.end.ServerCalls = d.end.ServerCalls || d.serving
	}
	if d.blocks == nil {
		d.blocks = map[int]core.Kind{}
	}
	if d.blocks[e.Index] = e.Kind; len(d.blocks) > maxOpenBlocks {
		d.failure = &core.Ending{Fault: core.UnreadableEvent, Reason: "blocks are opened and never closed"}
	}
}

// call makes e the start of a call, which in a document has its input too.
func (d *decoder) call(e *core.Event, use rawjson.Value) {
	e.Kind, e.Data = core.CallPart, use.Without("input")
	e.Call = core.Header{ID: use.Get("toolUseId").Text(), Name: use.Get("name").Text(), Starts: true, Restates: true, Keep: true}
	switch input := use.Get("input"); {
	case !d.streams:
		e.Text = input // anything but an object is then mended or refused
	case input.Blank():
		e.Call.Unfinished = true // until arguments come, or the block is closed without any
	default:
		e.Text = input
		d.end.Mended.Add(core.ArgsInStart)
	}
}

// delta fills in e. It returns the value that holds the text, if the delta has no other member.
func (d *decoder) delta(e *core.Event, delta rawjson.Value) (piece rawjson.Value) {
	d.any, d.finished = true, false
	e.Kind, d.text = core.BlockNote, d.text[:0]
	members := 0
	for key, v := range delta.Members() {
		members++
		switch string(key) {
		case "text":
			e.Kind, d.text, piece = core.Text, v.AppendText(d.text), v
		case "toolUse":
			piece = v.Get("input")
			if e.Kind, d.text = core.CallPart, piece.AppendText(d.text); piece.IsObject() {
				d.text = append(d.text, piece...)
				d.end.Mended.Add(core.ArgsObject)
			}
		case "reasoningContent":
			piece = v.Get("text")
			e.Kind, d.text = core.Reasoning, piece.AppendText(d.text)
			if e.Signed = d.signsReasoning(); !v.Get("signature").Or(v.Get("redactedContent")).Blank() {
				e.Kind, e.Signed = core.Content, true
			}
		case "citation":
		default:
			e.Kind = core.Content
		}
	}
	switch {
	case d.blocks[e.Index] == core.Content && (e.Kind != core.CallPart || d.serving):
		e.Kind = core.Content
	case e.Kind == core.Content:
	case len(d.text) > 0:
		e.Text = d.text
	case e.Kind == core.CallPart:
		e.Kind = 0 // an empty fragment says nothing
	default:
		e.Kind = core.BlockNote
	}
	if members > 1 {
		return nil
	}
	return piece
}

// signsReasoning reports whether reasoning will end in a signature, which arrives too late to tell.
func (d *decoder) signsReasoning() bool {
	return d.request.Signed || strings.Contains(d.request.Model, "anthropic") || strings.HasPrefix(d.request.Model, "arn:")
}
