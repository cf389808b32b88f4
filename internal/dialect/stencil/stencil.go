// Package stencil spares a decoder from parsing the same frame a thousand times.
//
// Most frames of a stream repeat the one before, but for a string of text and
// perhaps a counter or some padding. If all other bytes are the same, and each of
// those places holds one valid string or integer, the frame is valid JSON of the same
// structure. It then means the same event with other text, and no check has been skipped.
package stencil

import (
	"bytes"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// maxFrame is the longest frame that is learnt. Tests lower it, to decode without stencils.
var maxFrame = 2 << 10

// A Stencil is one frame with holes in it. The zero value matches nothing.
type Stencil struct {
	frame []byte
	holes []hole // in order; none if nothing is learnt

	model              core.Event
	hasRaw, hasData    bool
	dataFrom, dataTail int // the bytes before and after the event's Data

	event core.Event
	text  []byte
}

type hole struct {
	from, to int
	isText   bool
}

// Learn remembers that frame, whose JSON is data, gave the one event e, whose Text
// is the string text. The strings or integers in noise may vary too; absent ones are
// ignored. All must be slices of data. A decoder may call Learn only if reading a like
// frame next would change nothing in its own state, or if it makes that change after Match.
func (s *Stencil) Learn(frame, data []byte, e *core.Event, text rawjson.Value, noise ...rawjson.Value) {
	s.Forget()
	if len(frame) > maxFrame || !text.IsString() || !rawjson.Within(frame, data) {
		return
	}
	at := rawjson.Offset(frame, text)
	s.holes = append(s.holes, hole{at, at + len(text), true})
	for _, v := range noise {
		if at := rawjson.Offset(frame, v); len(v) > 0 && rawjson.ScalarLength(v) == len(v) {
			s.holes = append(s.holes, hole{at, at + len(v), false})
		}
	}
	slices.SortFunc(s.holes, func(a, b hole) int { return a.from - b.from })
	s.frame, s.model = append(s.frame[:0], frame...), *e
	s.hasRaw, s.hasData = e.Raw != nil, e.Data != nil
	s.model.Raw, s.model.Data, s.model.Text = nil, nil, nil
	s.dataFrom = rawjson.Offset(frame, data)
	s.dataTail = len(frame) - s.dataFrom - len(data)
}

// Forget makes the Stencil match nothing.
func (s *Stencil) Forget() { s.holes = s.holes[:0] }

// Replay emits the event for a frame that fits, and reports whether it did.
func (s *Stencil) Replay(frame []byte, emit func(*core.Event)) bool {
	e := s.Match(frame)
	if e != nil {
		emit(e)
	}
	return e != nil
}

// Match returns the event for a frame that fits, which is valid until the next call. Any
// other frame gives nil and makes the Stencil forget, since it may change what the next one means.
func (s *Stencil) Match(frame []byte) *core.Event {
	text := s.textOf(frame)
	if text.Blank() {
		s.Forget()
		return nil
	}
	s.text = text.AppendText(s.text[:0])
	s.event = s.model
	s.event.Text = s.text
	if s.hasRaw {
		s.event.Raw = frame
	}
	if s.hasData {
		s.event.Data = frame[s.dataFrom : len(frame)-s.dataTail]
	}
	return &s.event
}

// textOf returns the text of a frame that fits, or nil.
func (s *Stencil) textOf(frame []byte) (text rawjson.Value) {
	done := 0
	for _, h := range s.holes {
		rest, ok := bytes.CutPrefix(frame, s.frame[done:h.from])
		n := rawjson.ScalarLength(rest)
		if !ok || n == 0 || h.isText && rest[0] != '"' {
			return nil
		}
		if h.isText {
			text = rest[:n]
		}
		frame, done = rest[n:], h.to
	}
	if !bytes.Equal(frame, s.frame[done:]) {
		return nil
	}
	return text
}
