package anthropic

import (
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/dialect/aws"
	"github.com/wholecall/wholecall/internal/dialect/blocks"
	"github.com/wholecall/wholecall/internal/dialect/decoding"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// The names of events, which are also their Labels.
const (
	messageStart = "message_start"
	blockStart   = "content_block_start"
	blockDelta   = "content_block_delta"
	blockStop    = "content_block_stop"
	messageDelta = "message_delta"
	messageStop  = "message_stop"
)

const notJSON = "an event is not valid JSON"

type decoder struct {
	blocks.Reader
	pause     pause
	container rawjson.Value // the id of the one that the server ran code in

	// readsOn is set behind a gateway, which may add Chat's [DONE] after message_stop.
	// Other streams are not waited for, in case the connection is left open.
	readsOn bool
}

// An event is a frame's members, and the core.Event that is being made of them.
type event struct {
	core.Event
	kind, body           rawjson.Value
	incomplete, replayed bool
	more                 bool // it has members that are not known
}

func (d *decoder) Decode(raw []byte, emit func(*core.Event)) bool {
	if e := d.Match(raw); e != nil {
		emit(e)
		return false
	}
	d.Emit = emit
	f, err := d.Open(raw)
	_, onAWS := d.Framing.(*chunks)
	switch {
	case d.Terminated:
		return d.afterStop(f, err)
	case err != nil:
		d.Unreadable(err.Error())
	case f.Kind == frame.Failure && onAWS:
		d.Fail(aws.ReadException(f))
	case f.Kind == frame.Failure:
		d.Fail(apierr.Read(f.Data))
	case f.Kind == frame.Object:
		d.dispatch(d.read(f))
	case buildsMessage(f.Name): // skipping it could leave a call that parses
		d.Unreadable(notJSON)
	case f.Kind == frame.Terminator && d.Finished():
		d.Send(core.Event{Kind: core.Tail, Raw: raw})
		return true
	case onAWS:
		d.other(core.Event{Raw: raw})
	default:
		d.Send(core.Event{Kind: core.Idle, Raw: raw})
	}
	return d.Failure != nil || d.Terminated && !d.readsOn
}

// afterStop passes on what follows the message, unless it would change that.
func (d *decoder) afterStop(f frame.Frame, err error) (done bool) {
	kind := f.Data.Get("type").Text()
	if err != nil || f.Kind == frame.Failure || buildsMessage(kind) || kind == messageStop {
		return true
	}
	d.Send(core.Event{Kind: core.Tail, Raw: f.Raw})
	return f.Kind == frame.Terminator
}

func buildsMessage(name string) bool {
	switch name {
	case blockDelta, blockStart, blockStop, messageStart, messageDelta:
		return true
	}
	return false
}

func (d *decoder) read(f frame.Frame) event {
	e := event{Event: core.Event{Index: core.NoIndex, Data: f.Data, Raw: f.Raw}}
	for key, v := range f.Data.Members() {
		switch string(key) {
		case "type":
			e.kind = v
		case "index":
			e.Index = v.IntOr(core.NoIndex)
		case "delta", "content_block", "message":
			e.body = v
		case "incomplete":
			e.incomplete = v.True()
		case "replayed":
			e.replayed = v.True()
		case "error":
			if !decoding.Hollow(v) {
				d.Fail(apierr.Read(f.Data))
			}
		default:
			e.more = true
		}
	}
	switch {
	case e.kind == nil && (buildsMessage(f.Name) || f.Name == messageStop):
		e.kind = rawjson.String(f.Name)
		e.Raw, e.Data = nil, f.Data.With("type", e.kind)
		d.Mended.Add(core.EventUnnamed)
	case f.Name == "" && (buildsMessage(e.kind.Text()) || e.kind.Is(messageStop)):
		e.Raw = nil
		d.Mended.Add(core.EventUnnamed)
	}
	return e
}

func (d *decoder) dispatch(e event) {
	if d.Failure != nil {
		return
	}
	switch string(e.kind.Bytes()) {
	case blockDelta:
		d.delta(d.renumber(e))
	case blockStart:
		d.start(d.renumber(e))
	case blockStop:
		d.stop(d.renumber(e))
	case messageStart:
		d.open(e.Event, e.body)
	case messageDelta:
		d.messageDelta(e.Event, e.body)
	case messageStop:
		e.Kind, e.Label, d.Terminated = core.Tail, messageStop, true
		d.Send(e.Event)
	case "error":
		d.Fail(apierr.Read(e.Data))
	case "ping":
		e.Kind = core.Idle
		d.Send(e.Event)
	default:
		d.other(e.Event)
	}
}

// other passes on an event that builds no block, in its place before or after the stop reason.
func (d *decoder) other(e core.Event) {
	e.Kind = core.Other
	if d.Finished() {
		e.Kind = core.Tail
	}
	d.Send(e)
}

// open reads message_start. A server that resumes code it was running puts whole blocks in it.
func (d *decoder) open(e core.Event, message rawjson.Value) {
	if d.Opened && d.Count > 0 && !d.pause.awaited {
		d.StartedOver()
		return
	}
	_, isSSE := d.Framing.(*frame.SSE)
	d.Opened, d.readsOn = true, isSSE && strings.Contains(message.Get("model").Text(), "/")
	d.readHead(message)
	e.Kind, e.Label = core.Opening, messageStart
	content := message.Get("content")
	if content.Blank() {
		d.Send(e)
		return
	}
	e.Raw, e.Data = nil, rawjson.Value(e.Data).With("message", message.With("content", rawjson.Array()).With("stop_reason", nil))
	d.Send(e)
	for i, block := range content.Elements() {
		d.dispatch(d.read(frame.Frame{Name: blockStart, Data: startEvent(i, block)}))
		d.dispatch(d.read(frame.Frame{Name: blockStop, Data: grammar.Stop.Data.With("index", i)}))
	}
	if reason := message.Get("stop_reason").Text(); reason != "" {
		d.Finish(reason)
	}
}

// readHead reads what a message says beside its content.
func (d *decoder) readHead(message rawjson.Value) {
	d.ID = message.Get("id").Text()
	d.readUsage(message.Get("usage"))
	d.readContainer(message)
}

func (d *decoder) readContainer(holder rawjson.Value) {
	d.container = slices.Clone(holder.Get("container", "id")).Or(d.container)
}

func (d *decoder) messageDelta(e core.Event, delta rawjson.Value) {
	d.readUsage(rawjson.Value(e.Data).Get("usage"))
	d.readContainer(delta)
	if d.Request.Resumes {
		e.Raw, e.Data = nil, rawjson.Value(e.Data).With("delta", d.pause.takeToken(delta))
	}
	reason := delta.Get("stop_reason").Text()
	if reason == "" {
		if e.Raw == nil { // with its Label, it would be taken for the finish
			e.Raw = d.Append(nil, frame.Frame{Name: messageDelta, Data: e.Data})
		}
		d.other(e)
		return
	}
	d.Finish(reason)
	e.Kind, e.Label = core.Tail, messageDelta
	d.Send(e)
}

func (d *decoder) readUsage(usage rawjson.Value) {
	if n := usage.Get("input_tokens").IntOr(0); n > 0 {
		d.Usage.Input = n + usage.Get("cache_read_input_tokens").IntOr(0) + usage.Get("cache_creation_input_tokens").IntOr(0)
	}
	d.Usage.Output = usage.Get("output_tokens").IntOr(d.Usage.Output)
}

func (d *decoder) End(rest []byte, emit func(*core.Event)) core.Ending {
	d.Emit = emit
	raw, torn := d.Last(rest)
	if !d.Streams() {
		d.document(rest)
	} else if raw != nil {
		d.Decode(raw, emit)
	}
	end := d.Ending(torn)
	d.offerResumption(&end)
	return end
}
