package responses

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/dialect/decoding"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

const tornEvent = "the stream ends inside an event"

func (d *decoder) End(rest []byte, emit func(*core.Event)) core.Ending {
	d.Emit = emit
	switch last, torn := d.Last(rest); {
	case d.Failure != nil:
	case !d.Streams():
		d.document(rest)
	case last != nil:
		d.Decode(last, emit)
	case torn && d.ending == nil:
		d.Fail(core.Ending{Reason: tornEvent})
	}
	end := d.Conclude(*cmp.Or(d.ending, &core.Ending{Class: core.Silent}))
	end.ServerCalls = end.ServerCalls || d.found.ServerCalls
	end.ServerActed, end.MoreTools, end.ChoseSilence = d.found.ServerActed, d.found.MoreTools, d.found.ChoseSilence
	end.ID, end.Resumable = d.storedID, d.resumable(end)
	if end.Class == core.Clean && d.refused && slices.ContainsFunc(d.slots, func(s *slot) bool { return s.call != nil }) {
		end.Class, end.Reason = core.Filtered, "refusal"
	}
	return end
}

func (d *decoder) document(body []byte) {
	doc := d.ReadDocument(body, func(doc rawjson.Value) bool {
		return doc.Get("object").Is("response") || doc.Get("output").IsArray() || !decoding.Hollow(doc.Get("error"))
	})
	if doc == nil {
		return
	}
	d.terminal(&incoming{data: rawjson.Object(), response: doc})
	if d.Failure != nil && d.Failure.Class == core.Rejected && doc.Get("output").Blank() {
		d.Failure.Document = body
	}
}

// terminal reads the response in its final form.
func (d *decoder) terminal(f *incoming) {
	end := readEnding(strings.TrimPrefix(string(f.kind), "response."), f.response)
	output := f.response.Get("output").List()
	if end.Class == core.Cut || end.Class == core.Rejected {
		d.found.ServerActed = d.found.ServerActed || d.lists(output, roleActed)
		if end.Error != nil && f.is(typeFailed) {
			end.Error = f.data.With("response", f.response.With("output", rawjson.Array()))
		}
		d.Fail(end)
		return
	}
	if !d.opened && len(d.slots) == 0 {
		d.open(madeUp(typeCreated, "response", unstarted(f.response)))
		d.supply()
	}
	if len(output) > maxPieces {
		d.charge(len(output), 0)
		return
	}
	e := core.Event{Kind: core.Tail, Label: labelTerminal, Raw: f.raw, Data: f.data}
	if len(output) == 0 && end.Class == core.Clean {
		d.closeCalls()
	}
	ordered := d.readOutput(output)
	switch {
	case len(output) > 0 && !slices.EqualFunc(ordered, output, func(a, b rawjson.Value) bool { return bytes.Equal(a, b) }):
		e.Raw, e.Data = nil, f.data.With("response", f.response.With("output", rawjson.Array(ordered...)))
	case f.raw == nil:
		e.Data = f.data.With("response", f.response)
	}
	d.send(e)
	if stoppedByClient(end.Reason) {
		end.Class = d.classOfStop()
	}
	d.ending = &end
}

// stoppedByClient reports whether a response is incomplete because its client interrupted or steered it.
func stoppedByClient(reason string) bool { return reason == "interrupted" || reason == "steered" }

// classOfStop classifies such a response, which is never asked for again. Its calls count if all are finished.
func (d *decoder) classOfStop() core.Class {
	class := core.Unknown
	for _, s := range d.slots {
		switch {
		case s.call == nil:
		case !s.call.ended || s.call.incomplete:
			return core.Filtered
		default:
			class = core.Clean
		}
	}
	return class
}

// lists reports whether an output has an item of a role.
func (d *decoder) lists(output []rawjson.Value, r role) bool {
	return slices.ContainsFunc(output, func(item rawjson.Value) bool { return d.roleOf(itemKind(&incoming{item: item}), item) == r })
}

// unstarted returns a response as it was before it had any output.
func unstarted(response rawjson.Value) rawjson.Value {
	response = response.With("output", rawjson.Array()).With("status", "in_progress").Without("output_text")
	for _, key := range []string{"usage", "incomplete_details", "completed_at"} {
		response = amend(response, key, rawjson.Null)
	}
	return response
}

// readEnding classifies a response. Where the event's type and the status differ, the worse counts.
func readEnding(kind string, response rawjson.Value) core.Ending {
	status, failure := response.Get("status").Text(), response.Get("error")
	is := func(name string) bool { return kind == name || status == name }
	end := core.Ending{Reason: cmp.Or(status, kind)}
	switch reason := response.Get("incomplete_details", "reason").Text(); {
	case !decoding.Hollow(failure):
		end = apierr.Read(rawjson.Object("error", failure))
	case is("failed"):
		end.Fault, end.Reason = core.InBandError, "the response failed"
	case is("cancelled"):
		end.Fault = core.AbnormalFinish
	case is("incomplete") || reason != "":
		end.Class, end.Reason = incompleteClass(reason), cmp.Or(reason, "incomplete")
	case is("completed") || kind == "done" && status == "":
		end.Class = core.Clean
	case status == "queued" || status == "in_progress" && response.Get("background").True():
		end.Class, end.ServerCalls = core.Clean, true // the client will fetch the rest
	case status == "in_progress":
		end.Reason = "the response is still in progress"
	case status == "":
		end.Class = core.NoFinish
	default:
		end.Class = core.Unknown
	}
	usage := response.Get("usage")
	end.Usage = core.Usage{Input: usage.Get("input_tokens").IntOr(0), Output: usage.Get("output_tokens").IntOr(0)}
	return end
}

func incompleteClass(reason string) core.Class {
	switch reason {
	case "max_output_tokens", "max_tokens", "length":
		return core.Capped
	case "content_filter", "refusal", "model_context_window_exceeded":
		return core.Filtered
	}
	return core.Unknown
}
