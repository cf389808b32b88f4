package bedrock

import (
	"cmp"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/dialect/awsframe"
	"github.com/wholecall/wholecall/internal/dialect/stencil"
	"github.com/wholecall/wholecall/internal/event"
	"github.com/wholecall/wholecall/internal/rawjson"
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
	request *event.Request
	streams bool
	frames  awsframe.Reader
	stencil stencil.Stencil // of a delta's payload, since lengths and checksums vary

	blocks   map[int]event.Kind // the open ones that had a start event: Part or Content
	serving  bool               // the latest block to start is a server's own tool
	any      bool               // some block has come
	finished bool               // messageStop has, and no block after it
	metered  bool               // metadata has
	end      event.Ending
	failure  *event.Ending

	event event.Event // reused for each event
	text  []byte
}

func (d *decoder) Streams() bool { return d.streams }

func (d *decoder) Cut(data []byte) int {
	if !d.streams {
		return 0
	}
	return awsframe.Cut(data)
}

func (d *decoder) Decode(frame []byte, emit func(*event.Event)) bool {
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

func (d *decoder) read(name string, frame, payload []byte, emit func(*event.Event)) bool {
	data := awsframe.Object(payload)
	if data == nil && slices.Contains(knownEvents, name) {
		d.failure = &event.Ending{Fault: event.UnreadableEvent, Reason: "an event is not valid JSON"}
		return true
	}
	e := &d.event
	*e = event.Event{Kind: event.Aside, Label: name, Raw: frame, Data: data}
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
		if e.Kind = event.Opening; d.any {
			d.failure = &event.Ending{Reason: "the stream started over"}
		}
	case blockStart:
		d.start(e, body)
	case blockDelta:
		if piece := d.delta(e, body); len(e.Text) > 0 {
			d.stencil.Learn(payload, data, e, piece, padding)
		}
	case blockStop:
		e.Kind = cmp.Or(d.blocks[e.Index], event.Trim)
		delete(d.blocks, e.Index)
	case messageStop:
		if d.end.Reason == "" || classOf(d.end.Reason) == event.Clean {
			d.end.Reason = body.Text()
		}
		e.Kind, d.finished = event.Tail, true
	case metadata:
		d.readUsage(body)
		e.Kind, d.metered = event.Tail, true
	}
	if d.failure == nil && e.Kind != 0 {
		emit(e)
	}
	return d.failure != nil || name == metadata && d.finished
}

func (d *decoder) start(e *event.Event, start rawjson.Value) {
	d.any, d.finished, d.serving = true, false, false
	switch use := start.Get("toolUse"); {
	case start.Blank():
		e.Kind = event.Lead
		return
	case use.IsObject() && !use.Get("type").Is("server_tool_use"):
		d.call(e, use)
	default: // a server's tool, or its result: the one is tied to the other
		e.Kind, e.Signed, d.serving = event.Content, true, use.IsObject()
		d.end.ServerCalls = d.end.ServerCalls || d.serving
	}
	if d.blocks == nil {
		d.blocks = map[int]event.Kind{}
	}
	if d.blocks[e.Index] = e.Kind; len(d.blocks) > maxOpenBlocks {
		d.failure = &event.Ending{Fault: event.UnreadableEvent, Reason: "blocks are opened and never closed"}
	}
}

// call makes e the start of a call, which in a document has its input too.
func (d *decoder) call(e *event.Event, use rawjson.Value) {
	e.Kind, e.Data = event.Part, use.Without("input")
	e.Call = event.Header{ID: use.Get("toolUseId").Text(), Name: use.Get("name").Text(), Starts: true, Restates: true, Keep: true}
	switch input := use.Get("input"); {
	case !d.streams:
		e.Text = input // anything but an object is then mended or refused
	case input.Blank():
		e.Call.Unfinished = true // until arguments come, or the block is closed without any
	default:
		e.Text = input
		d.end.Mended.Add(event.ArgsInStart)
	}
}

// delta fills in e. It returns the value that holds the text, if the delta has no other member.
func (d *decoder) delta(e *event.Event, delta rawjson.Value) (piece rawjson.Value) {
	d.any, d.finished = true, false
	e.Kind, d.text = event.Trim, d.text[:0]
	members := 0
	for key, v := range delta.Members() {
		members++
		switch string(key) {
		case "text":
			e.Kind, d.text, piece = event.Text, v.AppendText(d.text), v
		case "toolUse":
			piece = v.Get("input")
			if e.Kind, d.text = event.Part, piece.AppendText(d.text); piece.IsObject() {
				d.text = append(d.text, piece...)
				d.end.Mended.Add(event.ArgsObject)
			}
		case "reasoningContent":
			piece = v.Get("text")
			e.Kind, d.text = event.Reasoning, piece.AppendText(d.text)
			if e.Signed = d.signsReasoning(); !v.Get("signature").Or(v.Get("redactedContent")).Blank() {
				e.Kind, e.Signed = event.Content, true
			}
		case "citation":
		default:
			e.Kind = event.Content
		}
	}
	switch {
	case d.blocks[e.Index] == event.Content && (e.Kind != event.Part || d.serving):
		e.Kind = event.Content
	case e.Kind == event.Content:
	case len(d.text) > 0:
		e.Text = d.text
	case e.Kind == event.Part:
		e.Kind = 0 // an empty fragment says nothing
	default:
		e.Kind = event.Trim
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
