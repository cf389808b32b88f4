package anthropic

import (
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/aws"
	"github.com/wholecall/wholecall/internal/dialect/blocks"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

var grammar = blocks.Grammar{
	IndexKey: "index",
	Opening:  func(r *core.Request) frame.Frame { return named(messageStart, "message", newMessage(r)) },
	IDPath:   []string{"message", "id"},
	Start: func(index int, kind core.Kind) frame.Frame {
		return frame.Frame{Name: blockStart, Data: startEvent(index, textBlock(kind, nil))}
	},
	Delta:      deltaEvent,
	Stop:       named(blockStop),
	StartOf:    callStart,
	DeltaName:  blockDelta,
	Finish:     named(messageDelta, "delta", rawjson.Object("stop_reason", nil, "stop_sequence", nil), "usage", rawjson.Object("output_tokens", 0)),
	Terminator: named(messageStop),
	ReasonPath: []string{"delta", "stop_reason"},
}

// named returns an event, which has its name as its type too.
func named(name string, members ...any) frame.Frame {
	return frame.Frame{Name: name, Data: rawjson.Object(append([]any{"type", name}, members...)...)}
}

func startEvent(index int, block rawjson.Value) rawjson.Value {
	return named(blockStart, "index", index, "content_block", block).Data
}

func deltaEvent(index int, kind core.Kind, text []byte) frame.Frame {
	name, key := "input_json_delta", "partial_json"
	if kind != core.CallPart {
		name, key = keyOf(kind)+"_delta", keyOf(kind)
	}
	return named(blockDelta, "index", index, "delta", rawjson.Object("type", name, key, text))
}

func callStart(c *core.Call) frame.Frame {
	start := frame.Frame{Name: blockStart, Data: startEvent(0, nil)}
	if len(c.Sources) > 0 {
		start.Data = c.Sources[0]
	}
	if !c.FreeForm {
		start.Data = start.Data.With("content_block", callBlock(c, rawjson.Object()))
	}
	return start
}

type streamEncoder struct {
	blocks.Writer
	usage     rawjson.Value // from a later message_start, which the client never sees
	connector bool          // the last block that was passed is connector_text
}

func (s *streamEncoder) Pass(dst []byte, e *core.Event) []byte {
	switch {
	case e.Label == messageStart && s.Opened:
		s.usage = slices.Clone(rawjson.Value(e.Data).Get("message", "usage"))
		return dst
	case e.Label == messageStart:
		return s.Greet(dst, blocks.FrameOf(e))
	case e.Label == blocks.LabelWhole:
		return s.Whole(dst, unfoldBlock(e.Data))
	case e.Label == blockStart:
		block := rawjson.Value(e.Data).Get("content_block")
		s.connector = block.Get("type").Is("connector_text")
		return s.Begin(dst, kindOf(block), e)
	case e.Label != blockDelta && e.Label != blockStop:
	case isSignature(e) && (s.Current == core.Reasoning || s.connector && s.Follows(e)):
		s.Sign(e)
		return dst
	case !s.Follows(e) && len(e.Text) > 0:
		return s.Say(dst, e.Kind, e.Text)
	case !s.Follows(e), isSignature(e) && s.Current == core.Text:
		return dst
	case e.Label == blockDelta:
		return s.Extend(dst, e)
	default:
		dst = s.End(dst, e)
		if rawjson.Value(e.Data).Get("incomplete").True() {
			s.Withdraw()
		}
		return dst
	}
	return s.Forward(dst, e)
}

// Interrupt implements [core.Interrupter].
func (s *streamEncoder) Interrupt(dst []byte) []byte {
	if s.connector && s.Current == core.Content {
		delta := rawjson.Object("type", "connector_text_delta", "connector_text", blocks.Interruption)
		return s.Abandon(dst, named(blockDelta, "delta", delta))
	}
	return s.Writer.Interrupt(dst)
}

// kindOf returns what can be said in a block.
func kindOf(block rawjson.Value) core.Kind {
	switch block.Get("type").Text() {
	case "text":
		return core.Text
	case "thinking":
		return core.Reasoning
	}
	return core.Content
}

// KeepAlive adds an event that the SDKs hand on, since they hide pings from the watchdogs above them.
func (s *streamEncoder) KeepAlive(dst []byte) []byte {
	dst = s.Append(dst, named("ping"))
	switch {
	case s.Current == core.Text || s.Current == core.Reasoning:
		return s.Say(dst, s.Current, nil)
	case s.Current == 0 && s.Opened:
		return s.Append(dst, s.Finish)
	}
	return dst
}

func (s *streamEncoder) Close(dst []byte, c core.Closing) []byte {
	if c.Finish == core.Paused {
		dst = s.Say(s.Settle(dst), core.Text, []byte(pausedLine))
	}
	c.Tail = blocks.Unfold(c.Tail, unfoldEnd)
	finish, changed := s.Closer(c)
	if changed {
		finish.Data = finish.Data.WithPath(nil, "delta", "stop_sequence")
	}
	for key, count := range s.usage.Members() { // the SDKs let these replace the first attempt's
		if !finish.Data.Get("usage", string(key)).Present() {
			finish.Raw, finish.Data = nil, finish.Data.WithPath(count, "usage", string(key))
		}
	}
	return s.Conclude(dst, finish, c.Tail)
}

// Fail calls a transient error an overload, which is what most clients retry once a stream has begun.
func (s *streamEncoder) Fail(dst []byte, f core.Failure) []byte {
	if onBedrock(s.Request.Path) {
		return aws.AppendFailure(dst, f)
	}
	retryType := "overloaded_error"
	if s.Request.Client.HidesPassingErrors { // Claude Code retries a timeout as it does a broken connection, and an overload far more often
		retryType = "timeout_error"
	}
	return frame.AppendSSE(dst, "error", errorObject(f, retryType))
}
