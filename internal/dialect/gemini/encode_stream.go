package gemini

import (
	"bytes"
	"net/http"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

type streamEncoder struct {
	request *core.Request
	out     writer

	envelope rawjson.Value // what chunks of our own are made from
	resumed  bool
	batch    *batch
	said     bool // the latest text went out without its chunk
	finished bool // the finish went out in a chunk of text or calls

	answered, called [maxCandidates]bool
}

func (*streamEncoder) Streams() bool { return true }

func (s *streamEncoder) ContentType() string { return s.out.form.framing().ContentType() }

func (s *streamEncoder) NextAttempt() {
	s.resumed = true
}

func (s *streamEncoder) Pass(dst []byte, e *core.Event) []byte {
	switch {
	case e.Kind == core.Opening:
		s.adopt(form(e.Label), e.Data)
		return dst
	case e.Label == labelSignature && !s.said:
		return dst
	}
	s.said, s.answered[e.Choice] = false, true
	switch {
	case e.Label != labelPart:
		dst = s.flush(dst)
		s.finished = s.finished || e.Label == labelLast
		return s.forward(dst, e.Raw, e.Data)
	case s.batch != nil && s.batch.choice == e.Choice:
		s.batch.parts = append(s.batch.parts, slices.Clone(e.Data))
	case e.Kind != core.Other:
		return s.forward(s.flush(dst), nil, s.own(e.Choice, e.Data))
	}
	return dst
}

// adopt takes on an attempt's form and id, as far as the client has seen no others.
func (s *streamEncoder) adopt(f form, envelope rawjson.Value) {
	if s.out.framing == nil && f != formDocument {
		s.out.form = f
	}
	if s.out.chunks == 0 || get(s.envelope, "responseId").Blank() {
		s.envelope = slices.Clone(envelope)
	}
}

// forward writes a chunk under the response's one id.
func (s *streamEncoder) forward(dst, raw []byte, data rawjson.Value) []byte {
	if s.resumed {
		if id, its := get(s.envelope, "responseId"), get(data, "responseId"); !id.Blank() && !its.Blank() && !bytes.Equal(id, its) {
			raw, data = nil, set(data, "responseId", id)
		}
	}
	return s.out.chunk(dst, raw, data)
}

// own returns a chunk of our making.
func (s *streamEncoder) own(choice int, parts ...rawjson.Value) rawjson.Value {
	return newChunk(s.envelope, choice, parts...)
}

func (s *streamEncoder) Say(dst []byte, kind core.Kind, text []byte) []byte {
	return s.SayIn(dst, 0, kind, text)
}

// SayIn implements [core.ChoiceSayer].
func (s *streamEncoder) SayIn(dst []byte, choice int, kind core.Kind, text []byte) []byte {
	part := rawjson.Object("text", text)
	s.said, s.answered[choice] = true, true
	if kind == core.Reasoning {
		part = part.With("thought", true)
	}
	if s.batch != nil && s.batch.choice == choice {
		s.batch.parts = append(s.batch.parts, part)
		return dst
	}
	return s.forward(s.flush(dst), nil, s.own(choice, part))
}

// KeepAlive writes no chunk: the chat helpers store an empty text, and forget the turn over anything less.
func (s *streamEncoder) KeepAlive(dst []byte) []byte {
	return s.out.write(dst, frame.Frame{Kind: frame.Filler})
}

func (s *streamEncoder) Close(dst []byte, c core.Closing) []byte {
	if c.Finish == core.Normal {
		s.dropCalls()
	}
	for i := range c.Tail {
		if e := &c.Tail[i]; e.Label == "" || e.Label == labelPart { // a late signature
			dst = s.Pass(dst, e)
		}
	}
	dst = s.flush(dst)
	if !s.finished {
		dst = s.finishAll(dst, c)
	}
	var bracket []byte
	for _, e := range c.Tail {
		switch e.Label {
		case labelAgain:
			dst = s.finish(dst, &e, c.Finish)
		case labelTrailer:
			dst = s.forward(dst, e.Raw, e.Data)
		case labelBracket:
			bracket = e.Raw
		}
	}
	return s.out.end(dst, bracket)
}

// finishAll writes one finish for each candidate.
func (s *streamEncoder) finishAll(dst []byte, c core.Closing) []byte {
	owed := s.answered
	owed[0] = true
	for _, e := range c.Tail {
		if e.Label == labelFinish {
			dst, owed[e.Choice] = s.finish(dst, &e, c.Finish), false
		}
	}
	for choice := range owed {
		if owed[choice] {
			dst = s.finish(dst, &core.Event{Choice: choice, Data: s.own(choice, emptyText)}, c.Finish)
		}
	}
	return dst
}

func (s *streamEncoder) finish(dst []byte, e *core.Event, f core.Finish) []byte {
	c := readCandidate(firstCandidate(e.Data), 0)
	sent := reasonName(c.finish, s.request)
	reason := finishReason(f, sent, s.called[e.Choice])
	if reason == sent || c.data == nil { // a blocked prompt has no candidate
		return s.forward(dst, e.Raw, e.Data)
	}
	if c.parts.Blank() || classOf(sent) == core.Cut {
		c.data = withParts(c.data, emptyText)
	}
	candidate := set(set(c.data, "finishReason", reason), "finishMessage", rawjson.Value(nil))
	return s.forward(dst, nil, withCandidate(e.Data, candidate))
}

// Fail gives an error that is not to be retried the code 400, since in a stream only its code can say so.
func (s *streamEncoder) Fail(dst []byte, f core.Failure) []byte {
	code := f.Status
	if !f.Retry && code >= http.StatusInternalServerError {
		code = http.StatusBadRequest
	}
	s.batch = nil
	return s.out.end(s.out.chunk(dst, nil, errorObject(f, code)), nil)
}
