package bedrock

import (
	"cmp"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/awsframe"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A streamEncoder numbers blocks itself and keeps at most one open. Text and
// reasoning have no start event: their first delta opens the block.
type streamEncoder struct {
	opened bool
	blocks int       // how many have been started
	open   core.Kind // of the last one, or 0 once it is closed
	source int       // its index upstream
	linked bool      // it is that block of the current attempt

	// stop is the end of a text block, kept back until something follows, because
	// only an open text block has room for a keep-alive that every SDK knows.
	stop []byte
}

func (*streamEncoder) Streams() bool       { return true }
func (*streamEncoder) ContentType() string { return awsframe.ContentType }

func (s *streamEncoder) Resume(streamed bool) bool {
	s.linked = false
	return streamed
}

func (s *streamEncoder) Pass(dst []byte, e *core.Event) []byte {
	current := s.open != 0 && s.linked && s.source == e.Index
	switch {
	case e.Label == messageStart && s.opened:
		return dst
	case e.Label == messageStart:
		s.opened = true
	case e.Label == blockStop && !current:
		return dst
	case e.Label == blockStop && s.open == core.Text:
		s.stop, s.linked = s.forwardInBlock(nil, e), false
		return dst
	case e.Label == blockStop:
		s.open = 0
		return s.forwardInBlock(dst, e)
	case e.Label == blockStart || e.Label == blockDelta:
		if !current {
			dst = s.begin(dst, core.Content)
			s.source, s.linked = e.Index, true
		}
		if len(e.Text) > 0 {
			s.open = e.Kind
		}
		return s.forwardInBlock(dst, e)
	}
	return append(dst, e.Raw...)
}

func (s *streamEncoder) forwardInBlock(dst []byte, e *core.Event) []byte {
	if e.Index == s.blocks-1 {
		return append(dst, e.Raw...)
	}
	return awsframe.Append(dst, e.Label, rawjson.Value(e.Data).With(indexKey, s.blocks-1))
}

// settle makes sure that the message has started and no block is open.
func (s *streamEncoder) settle(dst []byte) []byte {
	if !s.opened {
		s.opened = true
		dst = awsframe.Append(dst, messageStart, rawjson.Object("role", "assistant"))
	}
	if s.stop != nil {
		dst = append(dst, s.stop...)
	} else if s.open != 0 {
		dst = awsframe.Append(dst, blockStop, rawjson.Object(indexKey, s.blocks-1))
	}
	s.open, s.stop = 0, nil
	return dst
}

func (s *streamEncoder) begin(dst []byte, kind core.Kind) []byte {
	dst = s.settle(dst)
	s.blocks, s.open, s.linked = s.blocks+1, kind, false
	return dst
}

func (s *streamEncoder) delta(dst []byte, key string, value any) []byte {
	return awsframe.Append(dst, blockDelta, rawjson.Object(indexKey, s.blocks-1, "delta", rawjson.Object(key, value)))
}

func (s *streamEncoder) Say(dst []byte, kind core.Kind, text []byte) []byte {
	if s.open != kind {
		dst = s.begin(dst, kind)
	}
	if kind == core.Reasoning {
		return s.delta(dst, "reasoningContent", rawjson.Object("text", text))
	}
	return s.delta(dst, "text", text)
}

func (s *streamEncoder) Call(dst []byte, c *core.Call) []byte {
	dst = s.begin(dst, core.CallPart)
	dst = awsframe.Append(dst, blockStart, rawjson.Object(indexKey, s.blocks-1, "start", rawjson.Object("toolUse", toolUse(c))))
	for piece := range rawjson.Pieces(c.Args, core.MaxPiece) {
		dst = s.delta(dst, "toolUse", rawjson.Object("input", piece))
	}
	return s.settle(dst)
}

// KeepAlive falls back on an event type of its own, which the SDKs take for one newer
// than they are. Opening an empty text block instead would get the next request refused.
func (s *streamEncoder) KeepAlive(dst []byte) []byte {
	if s.open == core.Text {
		return s.delta(dst, "text", "")
	}
	if !s.opened {
		return s.settle(dst)
	}
	return awsframe.Append(dst, "keepAlive", rawjson.Object())
}

func (s *streamEncoder) Close(dst []byte, c core.Closing) []byte {
	dst = s.settle(dst)
	var stop, usage core.Event
	for _, e := range slices.Backward(c.Tail) {
		if e.Label == metadata && usage.Raw == nil {
			usage = e
		} else if e.Label == messageStop && (stop.Raw == nil || classOf(stopReason(e.Data)) != core.Clean) {
			stop = e
		}
	}
	if sent := stopReason(stop.Data); finishReason(c.Finish, sent) != sent {
		stop.Raw = awsframe.Append(nil, messageStop, rawjson.Value(stop.Data).With("stopReason", finishReason(c.Finish, sent)))
	}
	if usage.Raw == nil { // some clients end their turn only on this event
		usage.Raw = awsframe.Append(nil, metadata, noUsage)
	}
	return append(append(dst, stop.Raw...), usage.Raw...)
}

func (*streamEncoder) Fail(dst []byte, f core.Failure) []byte { return awsframe.AppendFailure(dst, f) }

var noUsage = rawjson.Value(`{"usage":{"inputTokens":0,"outputTokens":0,"totalTokens":0},"metrics":{"latencyMs":0}}`)

func stopReason(holder rawjson.Value) string { return holder.Get("stopReason").Text() }

func finishReason(finish core.Finish, sent string) string {
	switch finish {
	case core.WithCalls:
		return "tool_use"
	case core.AtCap:
		return "max_tokens"
	case core.Normal:
		return "end_turn"
	}
	return cmp.Or(sent, "end_turn")
}

// toolUse returns a call without its input.
func toolUse(c *core.Call) rawjson.Value {
	var use rawjson.Value
	if len(c.Sources) > 0 {
		use = c.Sources[0]
	}
	return use.With("toolUseId", c.ID).With("name", c.Name)
}
