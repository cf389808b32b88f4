package stage

import (
	"bytes"
	"math"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/judge"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// Misfit says why a verdict on this attempt cannot follow what the client has been shown. It is nil if it can.
func (a *Attempt) Misfit(v *judge.Verdict) *core.Fault {
	s := a.stage
	spliced := a.spliced || a != s.latest && s.shown.Output > 0
	leadsTo := func(kind core.Kind) bool { return bytes.HasPrefix(v.Reply.Said(kind), s.shown.Said(kind)) }
	switch {
	case s.previewed && (a != s.latest || !a.standsAsItCame(v)):
		return &core.Fault{Kind: core.Malformed, Detail: "the call would have to be changed, and its start has been shown"}
	case s.request.Storage == core.ByReplyID && a.number > 0 && a.carrier(v) != nil && len(v.Released()) == 0:
		return &core.Fault{Kind: core.SignedSplice, Detail: "the retry has no call that could carry its id, and the client has an earlier one"}
	case v.Reply.Binding == core.BindOpaque && !a.Follows && (a.Corrected || spliced && (!leadsTo(core.Text) || !leadsTo(core.Reasoning))):
		return new(signedSplice)
	}
	return nil
}

// carrier returns the encoder, if the client has the id of a stored reply other than v's.
func (a *Attempt) carrier(v *judge.Verdict) core.Carrier {
	carrier, ok := encoderAs[core.Carrier](a.stage)
	id := v.Reply.Ending.ID
	if !ok || id == "" || a.stage.request.BodySigned || carrier.ShownID() == "" || carrier.ShownID() == id {
		return nil
	}
	return carrier
}

// ShowAllButCalls sends what waits, before another attempt follows this one. The client must see what the server did.
func (a *Attempt) ShowAllButCalls() {
	a.queue = slices.DeleteFunc(a.queue, func(it item) bool {
		if it.Kind != core.CallPart {
			a.send(&it.Event)
		}
		return it.Kind != core.CallPart
	})
	a.waiting, a.held, a.joins, a.edited, a.stage.goesOn = 0, 0, nil, true, true
}

// revive readies an earlier attempt to be released after later ones have failed.
func (a *Attempt) revive(reply *core.Reply) {
	a.splice()
	if a.spliced { // its retelling has to start from the text that it has already sent
		sent := reply.Said(core.Text)
		if i := slices.IndexFunc(a.queue, func(it item) bool { return it.passes(0) }); i >= 0 {
			a.retellings[0].next(a.stage, sent[:min(a.queue[i].at, len(sent))])
		}
	}
	a.stage.attach(a.streams)
}

// Release ends the response with all that the attempt holds, and with its calls unless the ending forbids them.
// note stands in for a capped turn's calls. It writes nothing, and reports false, if the bytes do not read back as those calls.
func (a *Attempt) Release(v *judge.Verdict, note string) bool {
	s := a.stage
	if a != s.latest {
		a.revive(v.Reply)
	}
	if carrier := a.carrier(v); carrier != nil {
		for i := range v.Calls {
			v.Calls[i].ID = carrier.Carry(v.Calls[i].ID, v.Reply.Ending.ID)
		}
	}
	calls := v.Released()
	start, wasOpen := len(s.out), s.open
	a.sendQueue(v)

	isEdit := func(f core.Fault) bool { return f.Mended }
	closing := core.Closing{Tail: v.Reply.Tail}
	closing.Untouched = !a.spliced && !a.edited && v.Ending == judge.EndClean && !slices.ContainsFunc(v.Faults, isEdit)
	switch {
	case v.Ending == judge.EndCapped:
		s.Say(note)
		closing.Finish = core.AtCap
	case len(calls) > 0:
		closing.Finish = core.WithCalls
	case len(v.Calls) > 0 && v.Ending == judge.EndClean: // each was dropped
		closing.Finish = core.Normal
	}
	s.out, s.open = s.encoder.Close(s.out, closing), true

	if len(v.Calls) > 0 && !s.readsBack(s.expand(s.out[start:]), calls, v.Reply.Room) {
		s.out, s.open = s.out[:start], wasOpen
		return false
	}
	pieces := s.expand(s.out)
	s.out, s.Rest = pieces[0], pieces[1:]
	return true
}

// expand returns the end of a response as the client is to get it, in one piece or more.
func (s *Stage) expand(out []byte) [][]byte {
	if writer, ok := encoderAs[core.StandInWriter](s); ok {
		return writer.Expand(out)
	}
	return [][]byte{out}
}

// room returns out with room for a call, unless the encoder may not need it.
func (s *Stage) room(c *core.Call) []byte {
	if _, ok := encoderAs[core.StandInWriter](s); ok {
		return s.out
	}
	return rawjson.Grow(s.out, len(c.Args)*5/4)
}

// ReleaseUnfinished ends the response with a capped turn as it came, for a client that resumes it itself.
func (a *Attempt) ReleaseUnfinished(v *judge.Verdict) {
	asSent := judge.Verdict{Ending: judge.EndClean}
	for _, c := range v.Calls {
		c.ID, c.Args, c.Unfinished, c.Repeated = c.Draft.ID, c.Raw, c.Draft.Unfinished, false
		asSent.Calls = append(asSent.Calls, c)
	}
	a.sendQueue(&asSent)
	s := a.stage
	s.out, s.open = s.encoder.Close(s.out, core.Closing{Tail: v.Reply.Tail, Untouched: !a.spliced && !a.edited}), true
}

// OpenForError starts a stream that the provider's own error is about to end.
func (a *Attempt) OpenForError() {
	if a.streams && a.stage.encoder.Streams() {
		a.sendOpening()
		a.stage.open = true
	}
}

// sendQueue sends everything that waits, with each call in its place.
func (a *Attempt) sendQueue(v *judge.Verdict) {
	s, calls, textEnd := a.stage, v.Calls, math.MaxInt
	if v.Promoted {
		textEnd = v.PromotedAt
	}
	sendCall := func() {
		if !v.Withholds() && !calls[0].Repeated {
			s.out = s.encoder.Call(s.room(&calls[0].Call), &calls[0].Call)
		}
		calls = calls[1:]
	}
	emptied := false // the latest block's text has all been promoted
	for i := range a.queue {
		it := &a.queue[i]
		if it.Kind == core.BlockStart {
			emptied = it.at >= textEnd
		}
		switch {
		case it.Kind == core.CallPart:
			sendCall()
		case emptied && (it.Kind == core.BlockStart || it.Kind == core.BlockNote):
		case !it.passes(textEnd):
			a.send(&it.Event)
		case it.at < textEnd:
			a.sendPart(it, textEnd)
		}
	}
	for len(calls) > 0 { // promoted from text
		sendCall()
	}
	a.queue = nil
}
