package anthropic

import (
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/dialect/stencil"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// The names of events, which are also their Labels.
const (
	messageStart = "message_start"
	blockStart   = "content_block_start"
	blockDelta   = "content_block_delta"
	blockStop    = "content_block_stop"
	messageDelta = "message_delta"
	messageStop  = "message_stop"

	labelDocument = "document"
)

// maxOpenBlocks is far above the one that the protocol allows.
const maxOpenBlocks = 1024

type decoder struct {
	request *core.Request
	framing framing // nil for a document
	stencil stencil.Stencil

	started bool
	blocks  map[int]core.Kind // the open ones: Text, Reasoning, Part or Content
	seen    int               // blocks in all
	calls   bool

	end      core.Ending
	finish   core.Event // the message_delta with the gravest reason
	finished bool       // no block has followed it
	stopped  bool
	failure  *core.Ending

	event core.Event // reused for each event
	text  []byte
}

func (d *decoder) Streams() bool { return d.framing != nil }

func (d *decoder) Split(data []byte) int {
	if d.framing == nil {
		return 0
	}
	return d.framing.Split(data)
}

func (d *decoder) send(emit func(*core.Event), e core.Event) {
	d.event = e
	emit(&d.event)
}

func (d *decoder) Decode(frame []byte, emit func(*core.Event)) bool {
	if d.stencil.Replay(frame, emit) {
		return false
	}
	data, sound, failure := d.framing.read(frame)
	if d.failure = failure; failure != nil {
		return true
	}
	if data == nil {
		d.send(emit, core.Event{Kind: core.Idle, Raw: frame})
		return false
	}

	e := core.Event{Index: core.NoIndex, Data: data}
	if sound {
		e.Raw = frame
	}
	var kind, body rawjson.Value
	for key, v := range data.Members() {
		switch string(key) {
		case "type":
			kind = v
		case "index":
			e.Index = v.IntOr(core.NoIndex)
		case "delta", "content_block", "message":
			body = v
		case "error":
			if v.Present() {
				d.failure = new(apierr.Read(data))
				return true
			}
		}
	}
	d.dispatch(e, kind.Bytes(), body, emit)
	return d.stopped || d.failure != nil
}

func (d *decoder) dispatch(e core.Event, kind []byte, body rawjson.Value, emit func(*core.Event)) {
	switch string(kind) {
	case blockDelta:
		d.delta(e, body, emit)
	case blockStart:
		d.start(e, body, emit)
	case blockStop:
		d.stop(e, emit)
	case messageStart:
		d.open(e, body, emit)
	case messageDelta:
		d.messageDelta(e, body, emit)
	case messageStop:
		e.Kind, e.Label, d.stopped = core.Tail, messageStop, true
		d.send(emit, e)
	case "ping":
		e.Kind, e.Label = core.Idle, "ping"
		d.send(emit, e)
	default:
		e.Kind, e.Label = core.Other, string(kind)
		d.send(emit, e)
	}
}

// open reads message_start. A server that resumes code it was running puts whole blocks in it.
func (d *decoder) open(e core.Event, message rawjson.Value, emit func(*core.Event)) {
	if d.started && d.seen > 0 {
		d.failure = &core.Ending{Reason: "the stream started over"}
		return
	}
	d.started = true
	d.readUsage(message.Get("usage"))
	e.Kind, e.Label = core.Opening, messageStart
	e.Signed = d.request.Stored // the next request names this id
	content := message.Get("content")
	if content.Blank() {
		d.send(emit, e)
		return
	}
	e.Raw, e.Data = nil, rawjson.Value(e.Data).With("message", message.With("content", rawjson.Array()).With("stop_reason", nil))
	d.send(emit, e)
	for i, block := range content.Elements() {
		d.start(core.Event{Index: i, Data: rawjson.Object("type", blockStart, "index", i, "content_block", block)}, block, emit)
		d.stop(core.Event{Index: i, Data: rawjson.Object("type", blockStop, "index", i)}, emit)
	}
	d.end.Reason, d.finished = message.Get("stop_reason").Text(), true
}

func (d *decoder) start(e core.Event, block rawjson.Value, emit func(*core.Event)) {
	if len(d.blocks) == maxOpenBlocks {
		d.failure = &core.Ending{Fault: core.UnreadableEvent, Reason: "blocks are opened and never closed"}
		return
	}
	if d.started && e.Index != d.seen {
		d.end.Mended.Add(core.IndexOffset)
	}
	kind := d.classify(block)
	if d.blocks == nil {
		d.blocks = map[int]core.Kind{}
	}
	d.blocks[e.Index], d.seen, d.finished = kind, d.seen+1, false

	// What is not text is tied to its attempt: thinking by its signature, a server's tool by its result.
	e.Kind, e.Label, e.Signed = core.BlockStart, blockStart, kind == core.Reasoning || kind == core.Content
	text := block.Get("text")
	switch {
	case kind == core.CallPart:
		d.call(&e, block)
	case kind == core.Content || kind == core.Reasoning && !block.Get("thinking").Or(block.Get("signature")).Blank():
		e.Kind = core.Content
	case kind == core.Text && !text.Blank():
		e.Raw, e.Data = nil, rawjson.Replace(e.Data, text, []byte(`""`))
		d.send(emit, e)
		e = core.Event{Kind: core.Text, Text: text.Bytes()}
	}
	d.send(emit, e)
}

func (d *decoder) classify(block rawjson.Value) core.Kind {
	switch block.Get("type").Text() {
	case "text":
		return core.Text
	case "thinking":
		return core.Reasoning
	case "tool_use":
		d.calls = true
		return core.CallPart
	case "server_tool_use", "mcp_tool_use":
		d.end.ServerCalls = true
	}
	return core.Content
}

// call makes e the start of a tool_use block.
func (d *decoder) call(e *core.Event, block rawjson.Value) {
	name, input := block.Get("name").Text(), block.Get("input")
	e.Kind, e.Call = core.CallPart, core.Header{ID: block.Get("id").Text(), Name: name, Starts: true, Restates: true, Keep: true}
	e.Data = block.With("input", rawjson.Object())
	switch {
	case d.framing == nil:
		e.Text = input // anything but an object is then mended or refused
	case !input.Blank():
		if d.end.Mended.Add(core.ArgsInStart); input.IsString() {
			input = input.Bytes()
		}
		e.Text = input
	default:
		// The placeholder stands only once the block is closed, and never where no schema says that it could.
		e.Call.Unfinished = true
		if tool := d.tool(name); input.IsObject() && (tool == nil || tool.Schema != nil) {
			e.Text = input
		}
	}
}

func (d *decoder) tool(name string) *core.Tool {
	if i := slices.IndexFunc(d.request.Tools, func(t core.Tool) bool { return t.Name == name }); i >= 0 {
		return &d.request.Tools[i]
	}
	return nil
}

func (d *decoder) delta(e core.Event, delta rawjson.Value, emit func(*core.Event)) {
	e.Label = blockDelta
	var said core.Kind
	var piece rawjson.Value
	for key, v := range delta.Members() {
		switch string(key) {
		case "text":
			said, piece = core.Text, v
		case "thinking":
			said, piece = core.Reasoning, v
		case "partial_json":
			said, piece = core.CallPart, v
		}
	}
	if d.text = piece.AppendText(d.text[:0]); said == core.CallPart && piece.IsObject() {
		d.text = append(d.text, piece...)
		d.end.Mended.Add(core.ArgsObject)
	}
	switch block := d.blocks[e.Index]; {
	case block == core.Content || block == core.Reasoning && said != core.Reasoning:
		e.Kind = core.Content
	case said == core.CallPart && (len(d.text) > 0 || block != core.CallPart):
		e.Kind, e.Text, d.calls, d.finished = core.CallPart, d.text, true, false
	case said != 0 && len(d.text) > 0:
		e.Kind, e.Text, e.Signed = said, d.text, said == core.Reasoning
	case block == core.CallPart:
		return
	default:
		e.Kind = core.BlockNote
	}
	if len(e.Text) > 0 {
		d.stencil.Learn(e.Raw, e.Data, &e, piece)
	}
	d.send(emit, e)
}

func (d *decoder) stop(e core.Event, emit func(*core.Event)) {
	block := d.blocks[e.Index]
	delete(d.blocks, e.Index)
	if e.Kind, e.Label = core.BlockNote, blockStop; block == core.Content || block == core.CallPart {
		e.Kind = block
	}
	d.send(emit, e)
}
