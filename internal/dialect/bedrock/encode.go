package bedrock

import (
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/aws"
	"github.com/wholecall/wholecall/internal/dialect/blocks"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

var noUsage = rawjson.Value(`{"usage":{"inputTokens":0,"outputTokens":0,"totalTokens":0},"metrics":{"latencyMs":0}}`)

var spelling = blocks.Spelling{
	Say: func(kind core.Kind, text []byte) rawjson.Value {
		return whole(&blocks.Block{Kind: kind, Text: text})
	},
	Tell: func(text string) rawjson.Value { return rawjson.Object("text", text) },
	Thought: func(block rawjson.Value) (text, signature rawjson.Value, ok bool) {
		thought := block.Get("reasoningContent", "reasoningText")
		return thought.Get("text"), thought.Get("signature"), block.Get("reasoningContent").Present()
	},
	Call: func(c *core.Call) rawjson.Value {
		return callStart(c).Data.Get("start").WithPath(rawjson.Value(c.Args), "toolUse", "input")
	},
	Result: func(c *core.Call, failure string) rawjson.Value { // not every model takes a status
		return rawjson.Object("toolResult", rawjson.Object("toolUseId", c.ID, "content", rawjson.Array(rawjson.Object("text", failure))))
	},
	Alternates: true,
}

// fill is the Fill of a [blocks.Document].
func fill(doc, content rawjson.Value, finish core.Finish) rawjson.Value {
	if doc == nil {
		doc = noUsage.WithPath("assistant", "output", "message", "role")
	}
	doc = doc.With("stopReason", blocks.Reason(finish, doc.Get("stopReason").Text()))
	return doc.WithPath(content, "output", "message", "content")
}

var grammar = blocks.Grammar{
	IndexKey: indexKey,
	Opening: func(*core.Request) frame.Frame {
		return frame.Frame{Name: messageStart, Data: rawjson.Object("role", "assistant")}
	},
	Delta:      deltaEvent,
	Stop:       frame.Frame{Name: blockStop},
	StartOf:    callStart,
	DeltaName:  blockDelta,
	Finish:     frame.Frame{Name: messageStop},
	Terminator: frame.Frame{Name: metadata, Data: noUsage},
	ReasonPath: []string{"stopReason"},
}

func deltaEvent(index int, kind core.Kind, text []byte) frame.Frame {
	var union rawjson.Value
	switch kind {
	case core.CallPart:
		union = rawjson.Object("toolUse", rawjson.Object("input", text))
	case core.Reasoning:
		union = rawjson.Object("reasoningContent", rawjson.Object("text", text))
	default:
		union = rawjson.Object("text", rawjson.String(text))
	}
	return frame.Frame{Name: blockDelta, Data: rawjson.Object(indexKey, index, "delta", union)}
}

func callStart(c *core.Call) frame.Frame {
	start := rawjson.Object(indexKey, 0)
	if len(c.Sources) > 0 {
		start = c.Sources[0]
	}
	if !c.FreeForm {
		start = start.WithPath(c.ID, "start", "toolUse", "toolUseId").WithPath(c.Name, "start", "toolUse", "name")
	}
	return frame.Frame{Name: blockStart, Data: start}
}

type streamEncoder struct{ blocks.Writer }

func (s *streamEncoder) Pass(dst []byte, e *core.Event) []byte {
	switch {
	case e.Label == messageStart:
		return s.Greet(dst, blocks.FrameOf(e))
	case e.Label == blocks.LabelWhole:
		return s.Whole(dst, unfoldBlock(e.Data))
	case e.Label == blockStop && !s.Follows(e):
		return dst
	case e.Label == blockDelta && e.Kind == core.Content && s.Current == core.Reasoning && s.Follows(e):
		s.Sign(e)
		return dst
	case e.Label == blockStop && s.Current == core.Text: // only open text has room for a keep-alive that every SDK knows
		s.EndLater(e)
		return dst
	case e.Label == blockStop:
		return s.End(dst, e)
	case e.Label == blockStart || e.Label == blockDelta:
		if s.Follows(e) {
			dst = s.Extend(dst, e)
		} else {
			dst = s.Begin(dst, core.Content, e)
		}
		if len(e.Text) > 0 {
			s.Current = e.Kind
		}
		return dst
	}
	return s.Forward(dst, e)
}

// KeepAlive falls back on an event type of its own, which the SDKs take for one newer
// than they are. Opening an empty text block instead would get the next request refused.
func (s *streamEncoder) KeepAlive(dst []byte) []byte {
	switch {
	case s.Current == core.Text:
		return s.Say(dst, core.Text, nil)
	case !s.Opened:
		return s.Settle(dst)
	}
	return frame.AppendAWS(dst, "keepAlive", rawjson.Object())
}

func (s *streamEncoder) Close(dst []byte, c core.Closing) []byte {
	c.Tail = blocks.Unfold(c.Tail, unfoldEnd)
	finish, _ := s.Closer(c)
	return s.Conclude(dst, finish, c.Tail)
}

func (*streamEncoder) Fail(dst []byte, f core.Failure) []byte { return aws.AppendFailure(dst, f) }
