package chat

import (
	"bytes"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/sse"
)

// readReason classifies a finish reason, and reports whether it promises calls.
func readReason(reason string) (class core.Class, calls bool) {
	switch strings.ReplaceAll(strings.ToLower(reason), "-", "_") {
	case "tool_calls", "tool_call", "toolcalls", "tool_use", "function_call":
		return core.Clean, true
	case "stop", "end_turn", "stop_sequence", "eos", "eos_token", "complete", "completed":
		return core.Clean, false
	case "length", "max_tokens", "max_output_tokens", "model_length":
		return core.Capped, false
	case "content_filter", "refusal", "safety", "recitation", "prohibited_content", "sensitive",
		"guardrail_intervened", "model_context_window_exceeded":
		return core.Filtered, false
	case "error", "abort", "aborted", "network_error", "timeout", "insufficient_system_resource":
		return core.Cut, false
	}
	if malformedCall(reason) {
		return core.Cut, false
	}
	return core.Unknown, false
}

// malformedCall recognises Gemini's signal, which its Chat endpoint and gateways spell in several ways.
func malformedCall(reason string) bool { return strings.Contains(strings.ToLower(reason), "malformed") }

func cutFault(reason string) core.FaultKind {
	if malformedCall(reason) {
		return core.MalformedSignal
	}
	return core.AbnormalFinish
}

// gravity orders the classes: of several reasons, the gravest counts.
var gravity = map[core.Class]int{
	core.Clean: 0, core.Bare: 1, core.Unknown: 2, core.Silent: 3, core.Cut: 4, core.Capped: 5, core.Filtered: 6,
}

// finish holds a choice's finish back until the stream has ended, since more may follow.
func (d *decoder) finish(raw []byte, k *chunk, c *choice, a *answer) {
	reason := c.finish.Text()
	a.open = false
	if a.reason != "" {
		d.mended.Add(core.FinishMultiple)
		class, calls := readReason(reason)
		if old, _ := readReason(a.reason); gravity[class] <= gravity[old] && (old != core.Clean || !calls || reason == a.reason) {
			if k.usage.IsObject() {
				d.keepUsage(nil, k.data.With("choices", rawjson.Array()))
			}
			return
		}
	}
	data := k.data
	if raw == nil {
		only := c.data.With("delta", rawjson.Object())
		if a.calls || c.says() {
			only = only.Without(tokenKeys...)
		}
		data = data.With("choices", rawjson.Array(only))
	}
	if k.usage.IsObject() {
		d.keepUsage(nil, nil)
	} else if old := rawjson.Value(a.finish.Data); old.Get("usage").IsObject() {
		d.keepUsage(nil, old.With("choices", rawjson.Array()))
	}
	a.reason = reason
	a.finish = core.Event{Kind: core.Tail, Label: labelFinish, Choice: c.index, Signed: c.signed, Raw: slices.Clone(raw), Data: slices.Clone(data)}
}

// keepUsage makes data the one chunk that reports usage, since openai-go adds them up.
// With nil, it clears the way for a finish that reports it.
func (d *decoder) keepUsage(raw []byte, data rawjson.Value) {
	d.usageChunk = core.Event{Kind: core.Tail, Label: labelUsage, Raw: slices.Clone(raw), Data: slices.Clone(data)}
	for i := range d.answers {
		if finish := &d.answers[i].finish; rawjson.Value(finish.Data).Get("usage").IsObject() {
			finish.Raw, finish.Data = nil, rawjson.Value(finish.Data).Without("usage")
		}
	}
}

func (d *decoder) End(rest []byte, emit func(*core.Event)) core.Ending {
	torn := false
	if d.streams {
		var frame []byte
		if frame, torn = sse.Last(rest); frame != nil {
			d.Decode(frame, emit)
		}
	} else {
		d.document(rest, emit)
	}
	for i := range d.answers {
		if a := &d.answers[i]; a.reason != "" {
			emit(&a.finish)
		}
	}
	if d.usageChunk.Data != nil {
		emit(&d.usageChunk)
	}
	if d.done != nil {
		d.send(emit, core.Event{Kind: core.Tail, Label: labelDone, Raw: d.done})
	}

	end := d.ending()
	switch {
	case d.failure != nil:
		end = *d.failure
	case torn && (end.Class == core.Silent || end.Class == core.Clean && d.hasCalls() && !closesStream(rest)):
		end = core.Ending{Reason: "the stream ends inside an event"}
	case end.Class == core.Clean && d.streams && d.done == nil:
		d.mended.Add(core.TerminatorMissing)
	}
	end.Mended, end.Usage = d.mended, d.usage
	return end
}

var doneLine = []byte("data: [DONE]")

// closesStream reports whether a torn frame is the terminator or the usage. Any
// other could have been a further call, from a server that finishes after each.
func closesStream(rest []byte) bool {
	return bytes.HasPrefix(doneLine, rest) || bytes.Contains(rest, []byte(`"choices":[]`))
}

func (d *decoder) hasCalls() bool {
	return slices.ContainsFunc(d.answers, func(a answer) bool { return a.calls })
}

// deniesCalls reports whether a choice has calls, and a reason that clients do not take for them.
func (a *answer) deniesCalls() bool {
	return a.calls && a.reason != "tool_calls" && a.reason != "function_call"
}

// ending returns the gravest of the choices' endings.
func (d *decoder) ending() core.Ending {
	unfinished := core.Silent
	if d.done != nil || !d.streams {
		unfinished = core.Bare
	}
	if len(d.answers) == 0 {
		return core.Ending{Class: unfinished}
	}
	end, anyCalls := core.Ending{Class: core.Clean}, d.hasCalls()
	for _, a := range d.answers {
		class, promised := readReason(a.reason)
		var fault core.FaultKind
		switch {
		case a.reason == "" || a.open && class == core.Clean:
			class = unfinished
		case class == core.Cut:
			fault = cutFault(a.reason)
		case a.refused && (a.calls || !anyCalls && class == core.Clean):
			class = core.Filtered
		case anyCalls && !a.calls && promised:
			class, fault = core.Cut, core.FinishWithoutCalls
		case anyCalls && !a.calls:
			continue // however this choice ended, it spoils no call
		}
		end.ToolFinish = end.ToolFinish || promised
		end.PlainFinish = end.PlainFinish || class == core.Clean && a.deniesCalls()
		if end.Reason == "" && class == end.Class || gravity[class] > gravity[end.Class] {
			end.Class, end.Fault, end.Reason = class, fault, a.reason
		}
	}
	return end
}

// document reads a reply that is not streamed as if it were a stream of one
// chunk, so that either encoder can deliver it.
func (d *decoder) document(body []byte, emit func(*core.Event)) {
	doc, ok := rawjson.ParseObject(body)
	if !ok {
		d.fail(core.NotWhole())
		return
	}
	k := readChunk(doc)
	if k.failed {
		d.chunk(nil, doc, emit)
		return
	}
	envelope := doc.With("choices", rawjson.Array()).With("object", "chat.completion.chunk")
	each := envelope.Without("usage")
	for i, entry := range k.choices.Elements() {
		only := entry.Without("message").With("index", i).With("delta", entry.Get("message").Or(rawjson.Object()))
		d.chunk(nil, each.With("choices", rawjson.Array(only)), emit)
		each = lean(each)
	}
	if k.usage.IsObject() {
		d.chunk(nil, envelope, emit)
	}
	if d.request.Stream && !rawjson.Value(d.request.Body.JSON()).Get("stream_options", "include_usage").True() {
		d.usageChunk.Data = nil // a client that did not ask for it may not expect a chunk without choices
	}
	d.send(emit, core.Event{Kind: core.Tail, Label: labelDocument, Raw: body, Data: doc})
}
