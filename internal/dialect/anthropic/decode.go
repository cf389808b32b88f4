package anthropic

import (
	"slices"

	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/dialect/stencil"
	"github.com/wholecall/wholecall/internal/event"
	"github.com/wholecall/wholecall/internal/rawjson"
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
	request *event.Request
	framing framing // nil for a document
	stencil stencil.Stencil

	started bool
	blocks  map[int]event.Kind // the open ones: Text, Reasoning, Part or Content
	seen    int                // blocks in all
	calls   bool

	end      event.Ending
	finish   event.Event // the message_delta with the gravest reason
	finished bool        // no block has followed it
	stopped  bool
	failure  *event.Ending

	event event.Event // reused for each event
	text  []byte
}

func (d *decoder) Streams() bool { return d.framing != nil }

func (d *decoder) Cut(data []byte) int {
	if d.framing == nil {
		return 0
	}
	return d.framing.Cut(data)
}

func (d *decoder) send(emit func(*event.Event), e event.Event) {
	d.event = e
	emit(&d.event)
}

func (d *decoder) Decode(frame []byte, emit func(*event.Event)) bool {
	if d.stencil.Replay(frame, emit) {
		return false
	}
	data, sound, failure := d.framing.read(frame)
	if d.failure = failure; failure != nil {
		return true
	}
	if data == nil {
		d.send(emit, event.Event{Kind: event.Idle, Raw: frame})
		return false
	}

	e := event.Event{Index: event.NoIndex, Data: data}
	if sound {
		e.Raw = frame
	}
	var kind, body rawjson.Value
	for key, v := range data.Members() {
		switch string(key) {
		case "type":
			kind = v
		case "index":
			e.Index = v.IntOr(event.NoIndex)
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

func (d *decoder) dispatch(e event.Event, kind []byte, body rawjson.Value, emit func(*event.Event)) {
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
		e.Kind, e.Label, d.stopped = event.Tail, messageStop, true
		d.send(emit, e)
	case "ping":
		e.Kind, e.Label = event.Idle, "ping"
		d.send(emit, e)
	default:
		e.Kind, e.Label = event.Aside, string(kind)
		d.send(emit, e)
	}
}

// open reads message_start. A server that resumes code it was running puts whole blocks in it.
func (d *decoder) open(e event.Event, message rawjson.Value, emit func(*event.Event)) {
	if d.started && d.seen > 0 {
		d.failure = &event.Ending{Reason: "the stream started over"}
		return
	}
	d.started = true
	d.readUsage(message.Get("usage"))
	e.Kind, e.Label = event.Opening, messageStart
	e.Signed = d.request.Stored // the next request names this id
	content := message.Get("content")
	if content.Blank() {
		d.send(emit, e)
		return
	}
	e.Raw, e.Data = nil, rawjson.Value(e.Data).With("message", message.With("content", rawjson.Array()).With("stop_reason", nil))
	d.send(emit, e)
	for i, block := range content.Elements() {
		d.start(event.Event{Index: i, Data: rawjson.Object("type", blockStart, "index", i, "content_block", block)}, block, emit)
		d.stop(event.Event{Index: i, Data: rawjson.Object("type", blockStop, "index", i)}, emit)
	}
	d.end.Reason, d.finished = message.Get("stop_reason").Text(), true
}

func (d *decoder) start(e event.Event, block rawjson.Value, emit func(*event.Event)) {
	if len(d.blocks) == maxOpenBlocks {
		d.failure = &event.Ending{Fault: event.UnreadableEvent, Reason: "blocks are opened and never closed"}
		return
	}
	if d.started && e.Index != d.seen {
		d.end.Mended.Add(event.IndexOffset)
	}
	kind := d.classify(block)
	if d.blocks == nil {
		d.blocks = map[int]event.Kind{}
	}
	d.blocks[e.Index], d.seen, d.finished = kind, d.seen+1, false

	// What is not text is tied to its attempt: thinking by its signature, a server's tool by its result.
	e.Kind, e.Label, e.Signed = event.Lead, blockStart, kind == event.Reasoning || kind == event.Content
	text := block.Get("text")
	switch {
	case kind == event.Part:
		d.call(&e, block)
	case kind == event.Content || kind == event.Reasoning && !block.Get("thinking").Or(block.Get("signature")).Blank():
		e.Kind = event.Content
	case kind == event.Text && !text.Blank():
		e.Raw, e.Data = nil, rawjson.Replace(e.Data, text, []byte(`""`))
		d.send(emit, e)
		e = event.Event{Kind: event.Text, Text: text.Bytes()}
	}
	d.send(emit, e)
}

func (d *decoder) classify(block rawjson.Value) event.Kind {
	switch block.Get("type").Text() {
	case "text":
		return event.Text
	case "thinking":
		return event.Reasoning
	case "tool_use":
		d.calls = true
		return event.Part
	case "server_tool_use", "mcp_tool_use":
		d.end.ServerCalls = true
	}
	return event.Content
}

// call makes e the start of a tool_use block.
func (d *decoder) call(e *event.Event, block rawjson.Value) {
	name, input := block.Get("name").Text(), block.Get("input")
	e.Kind, e.Call = event.Part, event.Header{ID: block.Get("id").Text(), Name: name, Starts: true, Restates: true, Keep: true}
	e.Data = block.With("input", rawjson.Object())
	switch {
	case d.framing == nil:
		e.Text = input // anything but an object is then mended or refused
	case !input.Blank():
		if d.end.Mended.Add(event.ArgsInStart); input.IsString() {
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

func (d *decoder) tool(name string) *event.Tool {
	if i := slices.IndexFunc(d.request.Tools, func(t event.Tool) bool { return t.Name == name }); i >= 0 {
		return &d.request.Tools[i]
	}
	return nil
}

func (d *decoder) delta(e event.Event, delta rawjson.Value, emit func(*event.Event)) {
	e.Label = blockDelta
	var said event.Kind
	var piece rawjson.Value
	for key, v := range delta.Members() {
		switch string(key) {
		case "text":
			said, piece = event.Text, v
		case "thinking":
			said, piece = event.Reasoning, v
		case "partial_json":
			said, piece = event.Part, v
		}
	}
	if d.text = piece.AppendText(d.text[:0]); said == event.Part && piece.IsObject() {
		d.text = append(d.text, piece...)
		d.end.Mended.Add(event.ArgsObject)
	}
	switch block := d.blocks[e.Index]; {
	case block == event.Content || block == event.Reasoning && said != event.Reasoning:
		e.Kind = event.Content
	case said == event.Part && (len(d.text) > 0 || block != event.Part):
		e.Kind, e.Text, d.calls, d.finished = event.Part, d.text, true, false
	case said != 0 && len(d.text) > 0:
		e.Kind, e.Text, e.Signed = said, d.text, said == event.Reasoning
	case block == event.Part:
		return
	default:
		e.Kind = event.Trim
	}
	if len(e.Text) > 0 {
		d.stencil.Learn(e.Raw, e.Data, &e, piece)
	}
	d.send(emit, e)
}

func (d *decoder) stop(e event.Event, emit func(*event.Event)) {
	block := d.blocks[e.Index]
	delete(d.blocks, e.Index)
	if e.Kind, e.Label = event.Trim, blockStop; block == event.Content || block == event.Part {
		e.Kind = block
	}
	d.send(emit, e)
}
