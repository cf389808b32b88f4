package interactions

import (
	"cmp"
	"crypto/rand"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/blocks"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

var spelling = blocks.Spelling{
	Say: func(kind core.Kind, text []byte) rawjson.Value {
		return whole(&blocks.Block{Start: emptyStep(kind), Text: text})
	},
	Tell: func(text string) rawjson.Value { return History.User(rawjson.Array(textContent([]byte(text)))) },
	Call: func(c *core.Call) rawjson.Value {
		return callStart(c).Data.Get("step").With("arguments", rawjson.Value(c.Args))
	},
	Result: func(c *core.Call, failure string) rawjson.Value {
		return rawjson.Object("type", functionResult, "call_id", c.ID, "name", c.Name, "result", failure, "is_error", true)
	},
}

var grammar = blocks.Grammar{
	IndexKey:  "index",
	Opening:   func(r *core.Request) frame.Frame { return named(created, "interaction", newInteraction(r)) },
	IDPath:    []string{"interaction", "id"},
	Start:     func(index int, kind core.Kind) frame.Frame { return startEvent(index, emptyStep(kind)) },
	Delta:     textDelta,
	Stop:      named(stepStop),
	StartOf:   callStart,
	DeltaName: stepDelta,
}

// named returns an event, which has its name as its type too.
func named(name string, members ...any) frame.Frame {
	return frame.Frame{Name: name, Data: rawjson.Object(append([]any{"event_type", name}, members...)...)}
}

func startEvent(index int, step rawjson.Value) frame.Frame {
	return named(stepStart, "index", index, "step", step)
}

func deltaEvent(index int, delta rawjson.Value) frame.Frame {
	return named(stepDelta, "index", index, "delta", delta)
}

func emptyStep(kind core.Kind) rawjson.Value {
	if kind == core.Reasoning {
		return rawjson.Object("type", thought)
	}
	return rawjson.Object("type", modelOutput)
}

func textContent(text []byte) rawjson.Value {
	return rawjson.Object("type", "text", "text", rawjson.String(text))
}

func textDelta(index int, kind core.Kind, text []byte) frame.Frame {
	switch kind {
	case core.CallPart:
		return deltaEvent(index, rawjson.Object("type", "arguments_delta", "arguments", text))
	case core.Reasoning:
		return deltaEvent(index, rawjson.Object("type", "thought_summary", "content", textContent(text)))
	}
	return deltaEvent(index, textContent(text))
}

// callStart gives a call its arguments in its start, if that is where the upstream had them.
func callStart(c *core.Call) frame.Frame {
	start := startEvent(0, rawjson.Object("type", functionCall, "arguments", rawjson.Object()))
	if len(c.Sources) > 0 {
		start.Data = c.Sources[0]
	}
	step := start.Data.Get("step")
	if !step.Get("type").Is(functionCall) {
		return start
	}
	if !step.Get("arguments").Blank() {
		step = step.With("arguments", rawjson.Value(c.Args))
	}
	return frame.Frame{Name: stepStart, Data: start.Data.With("step", step.With("id", c.ID).With("name", c.Name))}
}

// newInteraction stands in where no attempt gave one.
func newInteraction(r *core.Request) rawjson.Value {
	return rawjson.Object("id", "v1_"+rand.Text(), "object", "interaction", "model", r.Model, "status", inProgress)
}

// ended returns an interaction with the status that the client is to get.
func ended(interaction rawjson.Value, finish core.Finish) rawjson.Value {
	status := interaction.Get("status").Text()
	switch {
	case finish == core.WithCalls && status != requiresContinuation:
		status = requiresAction
	case finish == core.AtCap:
		status = incomplete
	case finish == core.Normal || status == "" || status == inProgress:
		status = "completed"
	}
	return interaction.With("status", status)
}

// fill returns the Fill of a [blocks.Document].
func fill(r *core.Request) func(doc, steps rawjson.Value, finish core.Finish) rawjson.Value {
	return func(doc, steps rawjson.Value, finish core.Finish) rawjson.Value {
		return ended(doc.Or(newInteraction(r)), finish).With("steps", steps)
	}
}

type streamEncoder struct {
	blocks.Writer
	retried bool // the client has another attempt's opening
}

func (s *streamEncoder) Pass(dst []byte, e *core.Event) []byte {
	switch {
	case e.Label == created:
		s.retried = s.Opened
		return s.Greet(dst, blocks.FrameOf(e))
	case e.Label == blocks.LabelWhole:
		return s.Whole(dst, unfoldStep(e.Data))
	case e.Label == stepStart:
		return s.Begin(dst, kindOf(rawjson.Value(e.Data).Get("step")), e)
	case e.Label == stepStop && s.Follows(e):
		return s.End(dst, e)
	case e.Label == stepStop:
		return dst
	case e.Label != stepDelta:
		return s.Append(dst, s.withShownID(blocks.FrameOf(e), "interaction_id"))
	case s.Follows(e):
		return s.Extend(dst, e)
	case len(e.Text) > 0:
		return s.Say(dst, e.Kind, e.Text)
	case e.Binding == core.BindCall: // a retry's signature, which ends a thought whose start and stop are left out
		return s.Settle(s.Extend(s.Enter(dst, core.Reasoning), e))
	}
	return s.Extend(s.Enter(dst, core.Text), e)
}

// withShownID returns an event that has the id which the client knows, if it has an id at that path.
func (s *streamEncoder) withShownID(f frame.Frame, path ...string) frame.Frame {
	if id := f.Data.Get(path...); s.ID != "" && id.IsString() && !id.Is(s.ID) {
		f.Raw, f.Data = nil, rawjson.Replace(f.Data, id, rawjson.String(s.ID))
	}
	return f
}

// Call writes no deltas if the upstream had the arguments in the call's start alone.
func (s *streamEncoder) Call(dst []byte, c *core.Call) []byte {
	isDelta := func(source []byte) bool { return rawjson.Value(source).Get("delta") != nil }
	written := *c
	if len(c.Sources) > 0 && !rawjson.Value(c.Sources[0]).Get("step", "arguments").Blank() && !slices.ContainsFunc(c.Sources, isDelta) {
		written.FreeForm = true
	}
	return s.Writer.Call(dst, &written)
}

func (s *streamEncoder) KeepAlive(dst []byte) []byte {
	if !s.Opened {
		return append(dst, frame.Comment...)
	}
	return s.Append(dst, named(statusUpdate, "interaction_id", s.ID, "status", inProgress))
}

const terminator = "event: done\ndata: [DONE]\n\n"

// Close leaves out what the last events restate, unless nothing has changed. The protocol does not need it.
func (s *streamEncoder) Close(dst []byte, c core.Closing) []byte {
	dst = s.Settle(dst)
	tail := blocks.Unfold(c.Tail, unfoldEnd)
	at := slices.IndexFunc(tail, func(e core.Event) bool { return e.Label == completed })
	if c.Untouched && at >= 0 && !s.retried {
		for i := range tail {
			dst = s.Forward(dst, &tail[i])
		}
		return dst
	}
	last := named(completed, "interaction", newInteraction(s.Request))
	if at >= 0 {
		last.Data = tail[at].Data
	}
	interaction := ended(last.Data.Get("interaction").Without("steps"), c.Finish)
	last.Data = last.Data.With("interaction", interaction)
	return append(s.Append(dst, s.withShownID(last, "interaction", "id")), terminator...)
}

// Fail writes the provider's error with all its fields, or else ours.
func (s *streamEncoder) Fail(dst []byte, f core.Failure) []byte {
	code := "failed_precondition"
	if f.Retry {
		code = "unavailable"
	}
	failure := rawjson.Value(f.Provider).Get("error")
	if !failure.IsObject() {
		failure = rawjson.Object("code", code, "message", f.Message)
	}
	if number := failure.Get("code"); number != nil && !number.IsString() { // in a stream, the SDKs take only a string
		failure = failure.With("code", cmp.Or(failure.Get("status").Text(), string(number)))
	}
	return frame.AppendSSE(dst, "error", rawjson.Value(f.Provider).With("event_type", "error").With("error", failure))
}
