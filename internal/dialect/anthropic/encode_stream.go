package anthropic

import (
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A streamEncoder numbers blocks itself and keeps at most one open, as the SDKs demand.
type streamEncoder struct {
	request *core.Request
	framing framing

	opened bool
	usage  rawjson.Value // from a later attempt's message_start, which the client never sees

	blocks int       // how many have been started
	open   core.Kind // of the last one, or 0 once it is closed
	source int       // its index upstream
	linked bool      // it is that block of the current attempt
}

func (*streamEncoder) Streams() bool         { return true }
func (s *streamEncoder) ContentType() string { return s.framing.contentType() }

func (s *streamEncoder) Resume(streamed bool) bool {
	s.linked = false
	return streamed
}

func (s *streamEncoder) Pass(dst []byte, e *core.Event) []byte {
	switch e.Label {
	case messageStart:
		if s.opened {
			s.usage = slices.Clone(rawjson.Value(e.Data).Get("message", "usage"))
			return dst
		}
		s.opened = true
	case blockStart:
		kind := core.Content
		if block := rawjson.Value(e.Data).Get("content_block", "type"); block.Is("text") {
			kind = core.Text
		} else if block.Is("thinking") {
			kind = core.Reasoning
		}
		dst = s.begin(dst, kind)
		s.source, s.linked = e.Index, true
		return s.forwardInBlock(dst, e)
	case blockDelta, blockStop:
		if s.open == 0 || !s.linked || s.source != e.Index {
			if len(e.Text) > 0 {
				return s.Say(dst, e.Kind, e.Text)
			}
			return dst
		}
		if e.Label == blockStop {
			s.open = 0
		}
		return s.forwardInBlock(dst, e)
	}
	return s.forward(dst, e.Label, e.Raw, e.Data)
}

func (s *streamEncoder) forward(dst []byte, name string, raw []byte, data rawjson.Value) []byte {
	if raw != nil || name == "" {
		return append(dst, raw...)
	}
	return s.framing.write(dst, name, data)
}

func (s *streamEncoder) forwardInBlock(dst []byte, e *core.Event) []byte {
	if e.Index == s.blocks-1 {
		return s.forward(dst, e.Label, e.Raw, e.Data)
	}
	return s.framing.write(dst, e.Label, rawjson.Value(e.Data).With("index", s.blocks-1))
}

// settle makes sure that the message has started and no block is open.
func (s *streamEncoder) settle(dst []byte) []byte {
	if !s.opened {
		s.opened = true
		dst = s.framing.write(dst, messageStart, rawjson.Object("type", messageStart, "message", newMessage(s.request)))
	}
	if s.open != 0 {
		s.open = 0
		dst = s.framing.write(dst, blockStop, rawjson.Object("type", blockStop, "index", s.blocks-1))
	}
	return dst
}

func (s *streamEncoder) begin(dst []byte, kind core.Kind) []byte {
	dst = s.settle(dst)
	s.blocks, s.open, s.linked = s.blocks+1, kind, false
	return dst
}

func (s *streamEncoder) startBlock(dst []byte, kind core.Kind, block rawjson.Value) []byte {
	dst = s.begin(dst, kind)
	return s.framing.write(dst, blockStart, rawjson.Object("type", blockStart, "index", s.blocks-1, "content_block", block))
}

func (s *streamEncoder) delta(dst []byte, kind, key string, text []byte) []byte {
	return s.framing.write(dst, blockDelta, rawjson.Object("type", blockDelta, "index", s.blocks-1, "delta", rawjson.Object("type", kind, key, text)))
}

func (s *streamEncoder) Say(dst []byte, kind core.Kind, text []byte) []byte {
	key := "text"
	if kind == core.Reasoning {
		key = "thinking"
	}
	if s.open != kind {
		dst = s.startBlock(dst, kind, rawjson.Object("type", key, key, ""))
	}
	return s.delta(dst, key+"_delta", key, text)
}

func (s *streamEncoder) Call(dst []byte, c *core.Call) []byte {
	dst = s.startBlock(dst, core.CallPart, callBlock(c, rawjson.Object()))
	for piece := range rawjson.Pieces(c.Args, core.MaxPiece) {
		dst = s.delta(dst, "input_json_delta", "partial_json", piece)
	}
	return s.settle(dst)
}

// KeepAlive adds an event that the SDKs hand on, since they hide pings from the watchdogs above them.
func (s *streamEncoder) KeepAlive(dst []byte) []byte {
	dst = s.framing.write(dst, "ping", rawjson.Object("type", "ping"))
	switch {
	case s.open == core.Text || s.open == core.Reasoning:
		return s.Say(dst, s.open, nil)
	case s.open == 0 && s.opened:
		return s.framing.write(dst, messageDelta, blankFinish)
	}
	return dst
}

var blankFinish = rawjson.Value(`{"type":"message_delta","delta":{"stop_reason":null,"stop_sequence":null},"usage":{"output_tokens":0}}`)

func (s *streamEncoder) Close(dst []byte, c core.Closing) []byte {
	dst = s.settle(dst)
	finish, stop := core.Event{Data: blankFinish}, core.Event{Data: rawjson.Object("type", messageStop)}
	for _, e := range c.Tail {
		if e.Label == messageDelta {
			finish = e
		} else {
			stop = e
		}
	}
	data := rawjson.Value(finish.Data)
	if delta, changed := withReason(data.Get("delta"), c.Finish); changed {
		finish.Raw, data = nil, data.With("delta", delta)
	}
	for key, count := range s.usage.Members() { // the SDKs let these replace the first attempt's
		if !data.Get("usage", string(key)).Present() {
			finish.Raw, data = nil, data.WithPath(count, "usage", string(key))
		}
	}
	dst = s.forward(dst, messageDelta, finish.Raw, data)
	return s.forward(dst, messageStop, stop.Raw, stop.Data)
}

func (s *streamEncoder) Fail(dst []byte, f core.Failure) []byte { return s.framing.fail(dst, f) }
