package anthropic

import (
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

func classOf(reason string) core.Class {
	switch reason {
	case "end_turn", "tool_use", "stop_sequence", "pause_turn", "compaction", "stop", "tool_calls":
		return core.Clean
	case "max_tokens", "length":
		return core.Capped
	case "refusal", "model_context_window_exceeded", "content_filter":
		return core.Filtered
	case "error", "abort":
		return core.Cut
	}
	return core.Unknown
}

func (d *decoder) messageDelta(e core.Event, delta rawjson.Value, emit func(*core.Event)) {
	d.readUsage(rawjson.Value(e.Data).Get("usage"))
	reason := delta.Get("stop_reason").Text()
	if e.Kind, e.Label = core.Other, messageDelta; reason == "" {
		d.send(emit, e)
		return
	}
	d.finished = true
	if d.finish.Data != nil {
		if d.end.Mended.Add(core.FinishMultiple); classOf(d.end.Reason) != core.Clean {
			return
		}
	}
	d.end.Reason = reason
	d.finish = core.Event{Kind: core.Tail, Label: messageDelta, Raw: slices.Clone(e.Raw), Data: slices.Clone(e.Data)}
}

func (d *decoder) readUsage(usage rawjson.Value) {
	if n := usage.Get("input_tokens").IntOr(0); n > 0 {
		d.end.Usage.Input = n + usage.Get("cache_read_input_tokens").IntOr(0) + usage.Get("cache_creation_input_tokens").IntOr(0)
	}
	d.end.Usage.Output = usage.Get("output_tokens").IntOr(d.end.Usage.Output)
}

func (d *decoder) End(rest []byte, emit func(*core.Event)) core.Ending {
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
	case end.Reason != "" && (d.finished || class != core.Clean):
		end.Class, end.ToolFinish = class, end.Reason == "tool_use" && !end.ServerCalls
		end.PlainFinish = class == core.Clean && end.Reason != "tool_use" && end.Reason != "pause_turn"
		if class == core.Cut {
			end.Fault = core.AbnormalFinish
		} else if !d.stopped {
			end.Mended = append(end.Mended, core.TerminatorMissing)
		}
	case torn:
		end.Reason = "the stream ends inside an event"
	case d.stopped && !d.calls:
		end.Class = core.Bare
	case d.stopped || len(d.blocks) > 0:
		end.Reason = "the message has no stop reason"
	default:
		end.Class = core.Silent
	}
	return end
}

// document reads a reply that is not streamed. Each block's event has that block as its Data.
func (d *decoder) document(body []byte, emit func(*core.Event)) {
	doc, ok := rawjson.ParseObject(body)
	switch {
	case !ok:
		d.failure = new(core.NotWhole())
		return
	case doc.Get("error").Present():
		d.failure = new(apierr.Read(doc))
		return
	}
	stopString := !doc.Get("stop_sequence").Blank()
	for i, block := range doc.Get("content").Elements() {
		e := core.Event{Kind: core.Content, Index: i, Data: block}
		switch kind := d.classify(block); {
		case kind == core.CallPart:
			d.call(&e, block)
			e.Call.Unfinished = stopString && d.lostItsInput(block)
		case kind != core.Text:
			e.Signed = true
		case !block.Get("text").Blank():
			e.Kind, e.Text = core.Text, block.Get("text").Bytes()
		}
		d.send(emit, e)
	}
	d.readUsage(doc.Get("usage"))
	d.end.Reason, d.finished, d.stopped = doc.Get("stop_reason").Text(), true, true
	d.send(emit, core.Event{Kind: core.Tail, Label: labelDocument, Raw: body, Data: doc})
}

// lostItsInput reports whether a call is empty although its tool has parameters.
// That is all that llama-server leaves of arguments in which it met a stop string.
func (d *decoder) lostItsInput(block rawjson.Value) bool {
	tool := d.tool(block.Get("name").Text())
	return block.Get("input").Blank() && tool != nil && !rawjson.Value(tool.Schema).Get("properties").Blank()
}
