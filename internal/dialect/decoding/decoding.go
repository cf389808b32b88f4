// Package decoding holds what a decoder does in every dialect: it opens frames,
// keeps the first failure, tells a reply from a document of another kind, and ranks endings.
package decoding

import (
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/dialect/gather"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// A State is embedded in a decoder, and gives it Streams and Split.
type State struct {
	frame.Framing
	Request *core.Request
	Emit    func(*core.Event) // the decoder sets it in Decode and End

	Event   core.Event   // the latest that was sent
	Failure *core.Ending // the first
	Mended  core.FaultKinds
	Doubts  core.FaultKinds

	foreign bool
}

// Send emits an event.
func (s *State) Send(e core.Event) {
	s.Event = e
	s.Emit(&s.Event)
}

// Fail ends the reply, unless it has failed already.
func (s *State) Fail(end core.Ending) {
	if s.Failure == nil {
		s.Failure = &end
	}
}

// Unreadable fails on something that cannot be skipped, since it may hold part of a call.
func (s *State) Unreadable(why string) {
	s.Fail(core.Ending{Fault: core.UnreadableEvent, Reason: why})
}

// StartedOver fails on a stream that a relay has begun again, whose calls would run twice.
func (s *State) StartedOver() { s.Fail(core.Ending{Reason: "the stream started over"}) }

// Read opens a frame. It fails, and reports false, if that is damaged or an error.
func (s *State) Read(raw []byte) (frame.Frame, bool) {
	f, err := s.Open(raw)
	switch {
	case err != nil:
		s.Unreadable(err.Error())
	case f.Kind == frame.Failure:
		s.Fail(apierr.Read(f.Data))
	}
	return f, s.Failure == nil
}

// ReadDocument returns a reply that is one document, or nil if there is nothing to decode:
// it is not whole, or isReply does not take it for the dialect's, and it is passed on.
func (s *State) ReadDocument(body []byte, isReply func(rawjson.Value) bool) rawjson.Value {
	doc, ok := rawjson.Parse(body)
	switch {
	case !ok:
		s.Fail(core.NotWhole())
	case isReply(doc):
		s.Send(core.Event{Kind: core.Tail, Label: gather.LabelDocument, Raw: body, Data: doc})
		return doc
	default:
		s.PassOn(body)
	}
	return nil
}

// PassOn takes a whole body that is no reply to a turn, such as the receipt for a deferred one.
func (s *State) PassOn(body []byte) {
	s.foreign = true
	s.Send(core.Event{Kind: core.Tail, Label: gather.LabelForeign, Raw: body})
}

// Conclude returns the Ending of a reply whose finishes amount to end.
func (s *State) Conclude(end core.Ending) core.Ending {
	switch {
	case s.Failure != nil:
		end = *s.Failure
	case s.foreign:
		end = core.Ending{Class: core.Unknown}
	}
	if gather.Unasked(s.Request, s.Streams()) {
		s.Mended.Add(core.StreamForUnary)
	}
	end.Mended = s.Mended
	end.Doubts = append(end.Doubts, s.Doubts...)
	return end
}

var byGravity = []core.Class{core.Clean, core.NoFinish, core.Unknown, core.Silent, core.Cut, core.Capped, core.Filtered}

// Graver reports whether a outweighs b, where an answer has several finishes or a reply several answers.
func Graver(a, b core.Class) bool { return slices.Index(byGravity, a) > slices.Index(byGravity, b) }

// Hollow reports whether v holds nothing but zero values. Servers
// that are written in typed languages send those for what is absent.
func Hollow(v rawjson.Value) bool { return hollow(v, 3) }

func hollow(v rawjson.Value, depth int) bool {
	if v.Blank() || v.False() || string(v) == "0" {
		return true
	}
	if depth == 0 || !v.IsObject() {
		return false
	}
	for _, member := range v.Members() {
		if !hollow(member, depth-1) {
			return false
		}
	}
	return true
}
