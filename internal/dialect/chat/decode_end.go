package chat

import (
	"bytes"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/decoding"
	"github.com/wholecall/wholecall/internal/text/rawjson"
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

// outweighs reports whether a later finish reason replaces an earlier, different one.
func outweighs(later, earlier string) bool {
	class, calls := readReason(later)
	old, _ := readReason(earlier)
	return decoding.Graver(class, old) || old == core.Clean && calls
}

// finish holds a choice's finish back, since more may follow. raw is its frame if that can be
// forwarded, and restating is its frame if that can be once the calls in its message are judged.
func (d *decoder) finish(raw, restating []byte, k *chunk, c *choice, a *answer) {
	judged := d.restate(a)
	e := core.Event{Kind: core.Tail, Label: labelFinish, Choice: c.index, Binding: c.binding, Raw: raw, Data: k.data}
	reason, spoke := c.finish.Text(), a.spoke
	a.open, a.spoke = false, false
	switch {
	case a.reason == "":
	case a.reason == reason && !spoke: // OpenRouter says it again, with the usage
		e.Label = labelAgain
	case a.reason != reason && outweighs(reason, a.reason):
		d.Mended.Add(core.FinishMultiple)
	default:
		d.Mended.Add(core.FinishMultiple)
		d.salvageUsage(k)
		return
	}
	if raw == nil {
		only := c.data.With("delta", rawjson.Object())
		if a.calls || c.says() {
			only = only.Without(tokenKeys...)
		}
		e.Data = k.data.With("choices", rawjson.Array(only))
	}
	if judged && restating != nil && !c.unknown {
		e.Raw = restating
	}
	if k.usage.IsObject() {
		d.earlyUsage.Data = nil
	}
	a.reason, a.silent = reason, choseToStop(c.finish) || choseToStop(c.data.Get("native_finish_reason"))
	d.send(e)
}

// choseToStop recognises Claude's reasons, which gateways relay. No parser stands between that model and them.
func choseToStop(reason rawjson.Value) bool {
	return reason.Is("end_turn") || reason.Is("stop_sequence")
}

// keepUsage takes a chunk that only reports usage. Before a finish, each replaces the one before.
func (d *decoder) keepUsage(raw []byte, data rawjson.Value) {
	e := core.Event{Kind: core.Tail, Label: labelUsage, Raw: raw, Data: data}
	if d.hasFinish() {
		d.earlyUsage.Data = nil
		d.send(e)
		return
	}
	e.Raw, e.Data = slices.Clone(raw), slices.Clone(data)
	d.earlyUsage = e
}

// salvageUsage keeps the usage of a chunk that does not go out as it came.
func (d *decoder) salvageUsage(k *chunk) {
	if k.usage.IsObject() {
		d.earlyUsage = core.Event{Kind: core.Tail, Label: labelUsage, Data: k.data.With("choices", rawjson.Array())}
	}
}

func (d *decoder) End(rest []byte, emit func(*core.Event)) core.Ending {
	d.Emit = emit
	last, torn := d.Last(rest)
	if !d.Streams() {
		d.document(rest)
	} else if last != nil {
		d.Decode(last, emit)
	}
	for i := range d.answers {
		d.restate(&d.answers[i])
		d.doubtLostCalls(&d.answers[i])
	}
	if d.earlyUsage.Data != nil {
		d.send(d.earlyUsage)
	}
	if d.done != nil {
		d.send(core.Event{Kind: core.Tail, Label: labelDone, Raw: d.done})
	}

	end := d.ending()
	switch {
	case d.Failure != nil:
	case torn && (end.Class == core.Silent || end.Class == core.Clean && d.hasCalls() && !closesStream(rest)):
		end = core.Ending{Reason: "the stream ends inside an event"}
	case end.Class == core.Clean && d.Streams() && d.done == nil:
		d.Mended.Add(core.TerminatorMissing)
	}
	end = d.Conclude(end)
	end.Usage, end.ReasoningKey, end.ServerCalls, end.ServerActed = d.usage, d.reasoningKey, d.served, d.acted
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

func (d *decoder) hasFinish() bool {
	return slices.ContainsFunc(d.answers, func(a answer) bool { return a.reason != "" })
}

// deniesCalls reports whether a choice has calls, and a reason that clients do not take for them.
func (a *answer) deniesCalls() bool {
	return a.known && a.reason != "tool_calls" && a.reason != "function_call"
}

// ending returns the gravest of the choices' endings.
func (d *decoder) ending() core.Ending {
	unfinished := core.Silent
	if d.done != nil || !d.Streams() {
		unfinished = core.NoFinish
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
		end.ChoseSilence = end.ChoseSilence || a.silent
		end.ToolFinish = end.ToolFinish || promised
		end.PlainFinish = end.PlainFinish || class == core.Clean && a.deniesCalls()
		if end.Reason == "" && class == end.Class || decoding.Graver(class, end.Class) {
			end.Class, end.Fault, end.Reason = class, fault, a.reason
		}
	}
	return end
}
