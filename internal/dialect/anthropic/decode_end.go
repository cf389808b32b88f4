package anthropic

import (
	"slices"

	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/event"
	"github.com/wholecall/wholecall/internal/rawjson"
)

func classOf(reason string) event.Class {
	switch reason {
	case "end_turn", "tool_use", "stop_sequence", "pause_turn", "compaction", "stop", "tool_calls":
		return event.Clean
	case "max_tokens", "length":
		return event.Capped
	case "refusal", "model_context_window_exceeded", "content_filter":
		return event.Filtered
	case "error", "abort":
		return event.Cut
	}
	return event.Unknown
}

func (d *decoder) messageDelta(e event.Event, delta rawjson.Value, emit func(*event.Event)) {
	d.readUsage(rawjson.Value(e.Data).Get("usage"))
	reason := delta.Get("stop_reason").Text()
	if e.Kind, e.Label = event.Aside, messageDelta; reason == "" {
		d.send(emit, e)
		return
	}
	d.finished = true
	if d.finish.Data != nil {
		if d.end.Mended.Add(event.FinishMultiple); classOf(d.end.Reason) != event.Clean {
			return
		}
	}
	d.end.Reason = reason
	d.finish = event.Event{Kind: event.Tail, Label: messageDelta, Raw: slices.Clone(e.Raw), Data: slices.Clone(e.Data)}
}

func (d *decoder) readUsage(usage rawjson.Value) {
	if n := usage.Get("input_tokens").IntOr(0); n > 0 {
		d.end.Usage.Input = n + usage.Get("cache_read_input_tokens").IntOr(0) + usage.Get("cache_creation_input_tokens").IntOr(0)
	}
	d.end.Usage.Output = usage.Get("output_tokens").IntOr(d.end.Usage.Output)
}

func (d *decoder) End(rest []byte, emit func(*event.Event)) event.Ending {
	torn := false
	if d.framing == nil {
		d.document(rest, emit)
	} else if frame, cut := d.framing.last(rest); frame != nil {
		d.Decode(frame, emit)
	} else {
		torn = cut
	}
	if d.finish.Data != nil {
		emit(&d.finish)
	}

	end := d.end
	switch class := classOf(end.Reason); {
	case d.failure != nil:
		end = *d.failure
		end.Usage = d.end.Usage
	case end.Reason != "" && (d.finished || class != event.Clean):
		end.Class, end.ToolFinish = class, end.Reason == "tool_use" && !end.ServerCalls
		end.PlainFinish = class == event.Clean && end.Reason != "tool_use" && end.Reason != "pause_turn"
		if class == event.Cut {
			end.Fault = event.AbnormalFinish
		} else if !d.stopped {
			end.Mended = append(end.Mended, event.TerminatorMissing)
		}
	case torn:
		end.Reason = "the stream ends inside an event"
	case d.stopped && !d.calls:
		end.Class = event.Bare
	case d.stopped || len(d.blocks) > 0:
		end.Reason = "the message has no stop reason"
	default:
		end.Class = event.Silent
	}
	return end
}

// document reads a reply that is not streamed. Each block's event has that block as its Data.
func (d *decoder) document(body []byte, emit func(*event.Event)) {
	doc, ok := rawjson.ParseObject(body)
	switch {
	case !ok:
		d.failure = new(event.NotWhole())
		return
	case doc.Get("error").Present():
		d.failure = new(apierr.Read(doc))
		return
	}
	stopString := !doc.Get("stop_sequence").Blank()
	for i, block := range doc.Get("content").Elements() {
		e := event.Event{Kind: event.Content, Index: i, Data: block}
		switch kind := d.classify(block); {
		case kind == event.Part:
			d.call(&e, block)
			e.Call.Unfinished = stopString && d.lostItsInput(block)
		case kind != event.Text:
			e.Signed = true
		case !block.Get("text").Blank():
			e.Kind, e.Text = event.Text, block.Get("text").Bytes()
		}
		d.send(emit, e)
	}
	d.readUsage(doc.Get("usage"))
	d.end.Reason, d.finished, d.stopped = doc.Get("stop_reason").Text(), true, true
	d.send(emit, event.Event{Kind: event.Tail, Label: labelDocument, Raw: body, Data: doc})
}

// lostItsInput reports whether a call is empty although its tool has parameters.
// That is all that llama-server leaves of arguments in which it met a stop string.
func (d *decoder) lostItsInput(block rawjson.Value) bool {
	tool := d.tool(block.Get("name").Text())
	return block.Get("input").Blank() && tool != nil && !rawjson.Value(tool.Schema).Get("properties").Blank()
}
