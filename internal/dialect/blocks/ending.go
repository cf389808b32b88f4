package blocks

import (
	"slices"

	"github.com/wholecall/wholecall/internal/core"
)

// The stop reasons that are named elsewhere.
const (
	EndTurn   = "end_turn"
	ToolUse   = "tool_use"
	MaxTokens = "max_tokens"
	PauseTurn = "pause_turn"
	Timeout   = "server_timeout"
)

// failedStops are the reasons that admit a failure.
var failedStops = map[string]core.FaultKind{
	"error": core.AbnormalFinish, "abort": core.AbnormalFinish,
	"malformed_model_output": core.MalformedSignal, "malformed_tool_use": core.MalformedSignal,
	"schema_enforcement_failed": core.ServerParseError,
}

// ClassOf reads a stop reason. Gateways pass one API's through another, so there is one list, with Chat's in it.
func ClassOf(reason string) core.Class {
	switch reason {
	case EndTurn, ToolUse, PauseTurn, "stop_sequence", "compaction", "stop", "tool_calls":
		return core.Clean
	case MaxTokens, Timeout, "length":
		return core.Capped
	case "refusal", "model_context_window_exceeded", "guardrail_intervened", "content_filtered", "content_filter":
		return core.Filtered
	}
	if failedStops[reason] != "" {
		return core.Cut
	}
	return core.Unknown
}

// overrides reports whether a later stop reason counts in place of an earlier one.
func overrides(earlier string) bool { return earlier == "" || ClassOf(earlier) == core.Clean }

// Finish takes a stop reason. Of several, the first that is not clean counts, or else the last.
func (r *Reader) Finish(reason string) {
	if r.reason != "" {
		r.Mended.Add(core.FinishMultiple)
	}
	if overrides(r.reason) {
		r.reason = reason
	}
	r.finished = true
}

// Finished reports whether a stop reason has come, and no block after it.
func (r *Reader) Finished() bool { return r.finished && r.reason != "" }

// Reopen forgets the ending, so that another response can carry on with the same blocks.
func (r *Reader) Reopen() {
	r.reason, r.finished, r.Terminated, r.Usage = "", false, false, core.Usage{}
	r.Forget()
}

// Ending returns how the message ended. torn says that the body stopped inside a frame.
func (r *Reader) Ending(torn bool) core.Ending {
	var end core.Ending
	switch class := ClassOf(r.reason); {
	case r.reason != "" && (r.finished || class != core.Clean):
		end = r.stoppedFor(class)
	case torn:
		end.Reason = "the stream ends inside an event"
	case r.Terminated:
		end.Class = core.NoFinish
	case len(r.open) > 0:
		end.Reason = "the message has no stop reason"
	default:
		end.Class = core.Silent
	}
	r.doubt(&end)
	end = r.Conclude(end)
	end.Usage, end.ServerCalls, end.ServerActed = r.Usage, r.serverCalls, r.serverActed
	end.Mended = slices.Clone(end.Mended)
	if r.Request.Storage != core.AtClient {
		end.ID = r.ID
	}
	if r.Failure == nil && r.Finished() && !r.Terminated {
		end.Mended.Add(core.TerminatorMissing)
	}
	return end
}

// doubt notes the signs that a call may have been lost beside those that came.
func (r *Reader) doubt(end *core.Ending) {
	if !r.hasKnownCall() {
		return
	}
	if end.Class == core.NoFinish || end.Class == core.Clean && r.reason == EndTurn { // so gateways end a stream that was cut
		end.Doubts.Add(core.FinishMismatch)
	}
	if r.skipped {
		end.Doubts.Add(core.IndexGap)
	}
}

func (r *Reader) hasKnownCall() bool {
	return slices.ContainsFunc(r.calls, func(b *Block) bool { return !b.Foreign })
}

func (r *Reader) stoppedFor(class core.Class) core.Ending {
	end := core.Ending{Class: class, Reason: r.reason, Fault: failedStops[r.reason]}
	end.ToolFinish = r.reason == ToolUse && !r.serverCalls && !r.strange
	end.PlainFinish = class == core.Clean && r.hasKnownCall() && r.reason != ToolUse && r.reason != PauseTurn
	end.ChoseSilence = class == core.Clean && !slices.Contains([]string{ToolUse, "stop", "tool_calls"}, r.reason)
	return end
}

// Reason returns the stop reason that the client is to get, where the provider sent one or none.
func Reason(finish core.Finish, sent string) string {
	switch {
	case finish == core.WithCalls && sent != PauseTurn:
		return ToolUse
	case finish == core.AtCap && ClassOf(sent) != core.Capped:
		return MaxTokens
	case finish == core.Paused:
		return PauseTurn
	case finish == core.Normal || sent == "":
		return EndTurn
	}
	return sent
}

// called notes whether an Encoder has written a call of a known type. A foreign one is no cause to change the stop reason.
type called bool

func (k *called) note(c *core.Call) { *k = *k || called(!c.FreeForm) }

func (k called) finish(c core.Closing) core.Finish {
	if c.Finish == core.WithCalls && !k {
		return core.AsSent
	}
	return c.Finish
}
