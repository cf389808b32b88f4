package bedrock

import (
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/dialect/aws"
	"github.com/wholecall/wholecall/internal/dialect/blocks"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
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

type decoder struct {
	blocks.Reader
	frames  frame.AWS
	metered bool // metadata has come
}

// An event is a frame's members, and the core.Event that is being made of them.
type event struct {
	core.Event
	payload       []byte
	body, padding rawjson.Value
	more          bool // it has members that are not known
}

func (d *decoder) Decode(raw []byte, emit func(*core.Event)) bool {
	d.Emit = emit
	f, err := d.frames.Unseal(raw)
	switch {
	case err != nil:
		d.Unreadable(err.Error())
	case f.Kind == frame.Failure:
		d.Fail(aws.ReadException(f))
	case f.Name != blockDelta:
		d.Forget()
		d.read(f)
	default:
		if e := d.Match(f.Text); e != nil { // of the payload alone, since lengths and checksums vary
			e.Raw = raw
			emit(e)
		} else {
			d.read(f)
		}
	}
	d.Terminated = d.metered && d.Finished()
	return d.Failure != nil || d.Terminated && f.Name == metadata
}

func (d *decoder) read(f frame.Frame) {
	data, ok := rawjson.ParseObject(f.Text)
	switch {
	case !slices.Contains(knownEvents, f.Name) && d.Finished():
		d.Send(core.Event{Kind: core.Tail, Raw: f.Raw})
	case !slices.Contains(knownEvents, f.Name):
		d.Send(core.Event{Kind: core.Other, Raw: f.Raw})
	case !ok:
		d.Unreadable("an event is not valid JSON")
	default:
		e := event{Event: core.Event{Label: f.Name, Raw: f.Raw, Data: data}, payload: f.Text}
		for key, v := range data.Members() {
			switch string(key) {
			case indexKey:
				e.Index = v.IntOr(0)
			case "delta", "start", "stopReason", "usage":
				e.body = v
			case "p":
				e.padding = v
			default:
				e.more = true
			}
		}
		d.dispatch(&e)
	}
}

func (d *decoder) dispatch(e *event) {
	switch e.Label {
	case messageStart:
		if d.Count > 0 {
			d.StartedOver()
		}
		e.Kind, d.Opened = core.Opening, true
	case blockStart:
		d.start(e)
	case blockDelta:
		d.delta(e)
	case blockStop:
		d.stop(e)
	case messageStop:
		d.Finish(e.body.Text())
		e.Kind = core.Tail
	case metadata:
		d.readUsage(e.body)
		e.Kind, d.metered = core.Tail, true
	}
	if d.Failure == nil && e.Kind != 0 {
		d.Send(e.Event)
	}
}

func (d *decoder) readUsage(usage rawjson.Value) {
	input := usage.Get("inputTokens").IntOr(0) + usage.Get("cacheReadInputTokens").IntOr(0) + usage.Get("cacheWriteInputTokens").IntOr(0)
	d.Usage = core.Usage{Input: input, Output: usage.Get("outputTokens").IntOr(0)}
}

func (d *decoder) End(rest []byte, emit func(*core.Event)) core.Ending {
	d.Emit = emit
	if !d.Streams() {
		d.document(rest)
	}
	end := d.Ending(d.Streams() && len(rest) > 0)
	end.ChoseSilence = end.ChoseSilence && (end.Reason != blocks.EndTurn || mayBeClaude(d.Request.Model))
	return end
}

// Follow implements [core.Follower].
func (d *decoder) Follow(sent *core.Request, f *core.Feedback) []byte {
	return d.Exchange(&spelling, sent.Body.JSON(), f)
}

func isError(doc rawjson.Value) bool {
	return doc.Get("output") == nil && doc.Get("message").IsString() && doc.Without("message", "__type").Blank()
}

func isReply(doc rawjson.Value) bool {
	return doc.Get("output", "message").IsObject() || doc.Get("stopReason").IsString() || isError(doc)
}

// document reads a reply that is not streamed.
func (d *decoder) document(body []byte) {
	doc := d.ReadDocument(body, isReply)
	switch {
	case doc == nil:
		return
	case isError(doc):
		d.Fail(apierr.Read(doc))
		return
	}
	for i, block := range doc.Get("output", "message", "content").Elements() {
		d.wholeBlock(i, block)
		d.Complete(&blocks.Block{Keeps: true}, func(*blocks.Block) rawjson.Value { return slices.Clone(block) })
	}
	d.readUsage(doc.Get("usage"))
	d.Finish(doc.Get("stopReason").Text())
	d.Terminated = true
}
