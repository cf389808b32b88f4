package bedrock

import (
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

func classOf(reason string) core.Class {
	switch reason {
	case "end_turn", "tool_use", "stop_sequence":
		return core.Clean
	case "max_tokens":
		return core.Capped
	case "guardrail_intervened", "content_filtered", "model_context_window_exceeded", "refusal":
		return core.Filtered
	case "malformed_model_output", "malformed_tool_use":
		return core.Cut
	}
	return core.Unknown
}

func (d *decoder) readUsage(usage rawjson.Value) {
	input := usage.Get("inputTokens").IntOr(0) + usage.Get("cacheReadInputTokens").IntOr(0) + usage.Get("cacheWriteInputTokens").IntOr(0)
	d.end.Usage = core.Usage{Input: input, Output: usage.Get("outputTokens").IntOr(0)}
}

func (d *decoder) End(rest []byte, emit func(*core.Event)) core.Ending {
	if !d.streams {
		d.document(rest, emit)
	}
	end := d.end
	switch class := classOf(end.Reason); {
	case d.failure != nil:
		end = *d.failure
		end.Usage = d.end.Usage
	case end.Reason != "" && (d.finished || class != core.Clean):
		end.Class, end.ToolFinish, end.PlainFinish = class, end.Reason == "tool_use" && !end.ServerCalls, end.Reason != "tool_use"
		if class == core.Cut {
			end.Fault = core.MalformedSignal
		} else if d.streams && !d.metered {
			end.Mended = append(end.Mended, core.TerminatorMissing)
		}
	case !d.streams:
		end.Reason = "the reply has no stop reason"
	case len(rest) > 0 || len(d.blocks) > 0:
		end.Reason = "the stream ends inside a frame or a call"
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
	case doc.Get("output") == nil && doc.Get("message").IsString():
		d.failure = new(apierr.Read(doc))
		return
	}
	for i, block := range doc.Get("output", "message", "content").Elements() {
		e := core.Event{Kind: core.Content, Index: i, Data: block}
		switch use, reasoning := block.Get("toolUse"), block.Get("reasoningContent"); {
		case use.Get("type").Is("server_tool_use"):
			d.end.ServerCalls = true
		case use.IsObject():
			d.call(&e, use)
		case !block.Get("text").Blank():
			e.Kind, e.Text = core.Text, block.Get("text").Bytes()
		default:
			e.Signed = !reasoning.Get("reasoningText", "signature").Or(reasoning.Get("redactedContent")).Blank()
		}
		emit(&e)
	}
	d.readUsage(doc.Get("usage"))
	d.end.Reason, d.finished = doc.Get("stopReason").Text(), true
	emit(&core.Event{Kind: core.Tail, Raw: body, Data: doc})
}
