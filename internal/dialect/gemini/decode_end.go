package gemini

import (
	"cmp"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/decoding"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

const (
	reasonStop         = "STOP"
	reasonCap          = "MAX_TOKENS"
	reasonMalformed    = "MALFORMED_FUNCTION_CALL"
	reasonContinuation = "CONTINUATION"
)

// reasonName returns a finish reason's name. Google's generated clients ask for enums
// as numbers, on which the Gemini API and Vertex agree only up to 5.
func reasonName(finish rawjson.Value, r *core.Request) string {
	if finish.IsString() {
		return finish.Text()
	}
	names := []string{"", reasonStop, reasonCap, "SAFETY", "RECITATION", "OTHER", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", reasonMalformed}
	if isVertex(r.Path) {
		names = slices.Delete(names, 6, 7)
	}
	if n := finish.IntOr(0); n > 0 && n < len(names) {
		return names[n]
	}
	return string(finish)
}

func classOf(reason string) core.Class {
	switch strings.ToUpper(reason) {
	case reasonStop, reasonContinuation:
		return core.Clean
	case reasonCap:
		return core.Capped
	case reasonMalformed, "MALFORMED_RESPONSE", "UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS":
		return core.Cut
	case "SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR", "ESCALATION",
		"IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION", "PUP_LIMITED_DISABLED",
		"MISSING_THOUGHT_SIGNATURE": // a fault of the request, so just as final
		return core.Filtered
	}
	return core.Unknown
}

// releaseLast reads the chunk that waited. If the stream has ended well, that may keep its finish.
func (d *decoder) releaseLast(ended bool) {
	if d.last.data == nil {
		return
	}
	k, c := d.last, readCandidate(firstCandidate(d.last.data), 0)
	d.last = chunk{}
	d.readParts(&c)
	d.candidate(&k, &c, ended)
}

// passEarlyFinish lets the chunk that waited go out as it came, if it says STOP in the middle of
// an answer without calls, which next goes on with. Gemini does that before it runs code.
func (d *decoder) passEarlyFinish(next rawjson.Value) {
	if d.last.data == nil || d.hasCalls() || len(d.finishes) > 0 {
		return
	}
	c := readCandidate(firstCandidate(d.last.data), 0)
	if reasonName(c.finish, d.Request) != reasonStop || !onlySays(c.parts) || !onlySays(readCandidate(next, 0).parts) {
		return
	}
	k := d.last
	d.last, d.answers[0].passed, c.finish = chunk{}, true, nil
	d.readParts(&c)
	d.candidate(&k, &c, false)
}

// onlySays reports whether parts have output, and no call.
func onlySays(parts rawjson.Value) (says bool) {
	for _, entry := range parts.Elements() {
		kind := readPart(entry).kind
		if kind == core.CallPart {
			return false
		}
		says = says || kind != 0
	}
	return says
}

// finish holds a candidate's finish back until the stream has ended, since more may follow.
func (d *decoder) finish(reason string, e core.Event) {
	a := &d.answers[e.Choice]
	again := a.reason == reason && !a.spoke
	a.goesOn, a.spoke = false, false
	if again {
		e.Label = labelAgain
		d.Send(e)
		return
	}
	if i := slices.IndexFunc(d.finishes, func(f core.Event) bool { return f.Choice == e.Choice }); i >= 0 {
		d.Mended.Add(core.FinishMultiple)
		dropped := d.finishes[i]
		d.finishes = slices.Delete(d.finishes, i, i+1)
		if decoding.Graver(classOf(a.reason), classOf(reason)) {
			reason, e, dropped = a.reason, dropped, e
		}
		if dropped.Binding != core.BindNone {
			data := withCandidate(dropped.Data, set(firstCandidate(dropped.Data), "finishReason", rawjson.Value(nil)))
			d.keepLate(core.Event{Choice: e.Choice, Binding: dropped.Binding, Data: data})
		}
	}
	a.reason, d.finishes = reason, append(d.finishes, e)
}

func (d *decoder) End(rest []byte, emit func(*core.Event)) core.Ending {
	d.Emit = emit
	torn := d.readRest(rest)
	d.releaseLast(d.Failure == nil && !torn)
	for i := range d.answers {
		d.endStreamed(i, false)
	}
	d.releaseLate(core.Tail)
	for _, e := range d.finishes {
		d.Send(e)
	}

	end := d.ending()
	switch {
	case d.Failure != nil:
	case torn && (end.Class == core.Silent || end.Class == core.Clean && d.hasCalls()):
		// Some gateways finish after each call, so what is torn could have been another.
		end = core.Ending{Reason: "the stream ends inside a chunk"}
	case end.Class == core.Silent && len(d.answers) > 0 && d.answers[0].passed && !d.hasCalls():
		end = core.Ending{Class: core.Clean, Reason: reasonStop}
		d.Mended.Add(core.FinishMultiple)
	case d.form == formArray && !d.closed && end.Class == core.Clean:
		d.Mended.Add(core.TerminatorMissing)
	}
	end = d.Conclude(end)
	if len(d.counted) > 0 {
		d.usage = readUsage(readChunk(nil, d.counted).usage)
	}
	end.Usage, end.ServerCalls, end.ServerActed = d.usage, d.serverCalls, d.ranCode
	return end
}

// readRest reads what follows the last whole frame, and reports whether that is a chunk cut short.
func (d *decoder) readRest(rest []byte) (torn bool) {
	last, torn := d.Last(rest)
	switch {
	case d.closed || d.Failure != nil:
		return false
	case !d.Streams():
		doc := d.ReadDocument(rest, isResponse)
		if doc != nil {
			d.chunk(nil, doc)
		}
	case last != nil:
		d.Decode(last, d.Emit)
	}
	return torn
}

func isResponse(doc rawjson.Value) bool {
	k := readChunk(nil, doc)
	return k.candidates != nil || k.feedback != nil || k.usage != nil || !decoding.Hollow(k.failure)
}

// ending returns the gravest of the candidates' endings.
func (d *decoder) ending() core.Ending {
	if d.blocked != "" {
		return core.Ending{Class: core.Filtered, Reason: d.blocked}
	}
	end, first := core.Ending{Class: d.unfinished()}, true
	for _, a := range d.answers {
		if !a.seen {
			continue
		}
		next := d.endingOf(&a)
		spoilsNoCall := a.calls == 0 && d.hasCalls() && a.reason != "" && next.Class != core.Cut
		if !spoilsNoCall && (first || decoding.Graver(next.Class, end.Class)) {
			end, first = next, false
		}
	}
	return end
}

func (d *decoder) endingOf(a *answer) core.Ending {
	end := core.Ending{Class: classOf(a.reason), Reason: a.reason}
	switch {
	case a.reason == "" && len(d.finishes) > 0:
		end = core.Ending{Reason: "a candidate has no finish"}
	case a.reason == "" || a.goesOn && end.Class == core.Clean:
		end.Class = d.unfinished()
	case end.Class == core.Cut:
		end.Fault = core.MalformedSignal
	case a.reason == reasonContinuation && a.calls == 0:
		end.Class = core.Unknown // the message goes on, so it neither lacks a call nor ends in a leaked one
	}
	return end
}

// unfinished returns the class of a reply without a finish. An array's bracket proves nothing: a relay closes it after a cut, too.
func (d *decoder) unfinished() core.Class {
	if d.form == formDocument {
		return core.NoFinish
	}
	return core.Silent
}

// finishReason returns the reason that the client is to get for a candidate.
func finishReason(f core.Finish, sent string, hasCalls bool) string {
	switch class := classOf(sent); {
	case f == core.AtCap && (class == core.Clean || sent == ""):
		return reasonCap
	case f == core.Normal || f == core.WithCalls && hasCalls && class != core.Clean:
		return reasonStop
	}
	return cmp.Or(sent, reasonStop)
}
