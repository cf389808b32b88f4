package chat

import (
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/gather"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// Close passes the end of an untouched reply on as it came, with the provider's habits.
func (s *streamEncoder) Close(dst []byte, c core.Closing) []byte {
	done, ended := frame.Frame{Kind: frame.Terminator}, false
	finished := map[int]bool{}
	for _, e := range c.Tail {
		switch e.Label {
		case labelFinish:
			finished[e.Choice] = true
		case labelDone:
			done.Raw, ended = e.Raw, true
		case gather.LabelDocument:
			ended = true
		}
	}
	s.choice(0)
	for i, choice := range s.choices {
		if reason := choice.finishReason(c.Finish, "", ended); reason != "" && !finished[i] {
			dst = frame.AppendSSE(dst, "", s.own(i, s.withRole(i, rawjson.Object()), reason))
		}
	}
	tail := c.Tail
	if !c.Untouched {
		tail = plainTail(tail)
	}
	for _, e := range tail {
		switch e.Label {
		case labelFinish, labelAgain:
			dst = s.finish(dst, &e, c.Finish)
		case labelUsage, labelTrailer:
			dst = s.forward(dst, e.Raw, e.Data)
		}
	}
	return new(frame.SSE).Append(dst, done)
}

func (s *streamEncoder) finish(dst []byte, e *core.Event, f core.Finish) []byte {
	raw, data := e.Raw, rawjson.Value(e.Data)
	sent := data.Get("choices").First().Get("finish_reason").Text()
	if reason := s.choice(e.Choice).finishReason(f, sent, true); reason != sent {
		raw, data = nil, withChoice(data, "finish_reason", reason)
	}
	return s.forward(dst, raw, data)
}

// plainTail leaves one finish for each choice, and one report of usage, since openai-go adds them
// up. It drops the frames, in which a message may restate calls other than those released.
func plainTail(tail []core.Event) (plain []core.Event) {
	finished, metered := map[int]bool{}, false
	for _, e := range slices.Backward(tail) {
		if e.Label == gather.LabelDocument {
			continue
		}
		data := rawjson.Value(e.Data)
		hasUsage := data.Get("usage").IsObject()
		switch {
		case e.Label == labelFinish && !finished[e.Choice]:
			finished[e.Choice] = true
		case e.Label == labelTrailer:
		case !hasUsage || metered:
			continue
		case e.Label != labelUsage:
			e.Label, data = labelUsage, data.With("choices", rawjson.Array())
		}
		if hasUsage && metered {
			data = data.Without("usage")
		}
		e.Raw, e.Data, metered = nil, data, metered || hasUsage
		plain = append(plain, e)
	}
	slices.Reverse(plain)
	return plain
}
