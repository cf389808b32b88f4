package turn

import (
	"math"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// deliver ends the turn with one attempt: all that it holds, and its calls unless its ending forbids them.
func (t *Turn) deliver(a *attempt, v *Verdict) Step {
	withheld := v.Ending == EndCapped || v.Ending == EndFinal
	var calls []core.Call
	for _, c := range v.Calls {
		if !withheld && !c.Repeated {
			calls = append(calls, c.Call)
		}
	}

	record := &t.Record.Attempts[a.number]
	if a.signed && (a.corrected || a.spliced && !t.wouldShowOnly(a)) {
		record.Faults, record.Discarded = append(record.Faults, signedSplice), true
		if t.standby != nil && t.standby.attempt == a {
			t.standby = nil
		}
		return t.giveUp(signedSplice)
	}

	start, wasOpen := len(t.out), t.open
	t.sendQueue(a, v, withheld)

	closing := core.Closing{Tail: a.tail, Untouched: !a.spliced && !withheld && !slices.ContainsFunc(v.Faults, isEdit) && v.Ending == EndClean}
	switch {
	case v.Ending == EndCapped:
		t.Record.Message = t.cappedMessage(*v.Blocking())
		t.sayNote(t.Record.Message)
		closing.Finish = core.AtCap
	case withheld:
		t.Record.Message = v.Blocking().Detail
	case len(calls) > 0:
		closing.Finish = core.WithCalls
	}
	t.out = t.encoder.Close(t.out, closing)

	if len(v.Calls) > 0 && !t.readsBack(t.out[start:], calls) {
		t.out, t.open = t.out[:start], wasOpen
		return t.Abort(core.Fault{Kind: core.Internal, Detail: "the outgoing bytes do not give the calls that were judged"})
	}
	t.open, t.Record.Calls, t.Record.Outcome = true, calls, t.outcome(v, withheld)
	if record.Discarded = withheld; t.Record.Outcome == Repaired {
		record.Faults = append(record.Faults, v.Faults...)
	}
	return Step{Action: Finish}
}

func isEdit(f core.Fault) bool { return f.Mended }

// sendQueue sends everything that waits, with each call in its place.
func (t *Turn) sendQueue(a *attempt, v *Verdict, withheld bool) {
	textEnd := math.MaxInt
	if v.promotedAt >= 0 {
		textEnd = v.promotedAt
	}
	calls := v.Calls
	sendCall := func() {
		if !withheld && !calls[0].Repeated {
			t.out = t.encoder.Call(rawjson.Grow(t.out, len(calls[0].Args)*5/4), &calls[0].Call)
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
		case it.call != nil:
			sendCall()
		case emptied && (it.Kind == core.BlockStart || it.Kind == core.BlockNote):
		case !it.passes(textEnd):
			t.send(a, &it.Event)
		case it.at < textEnd:
			t.sendPart(a, it, textEnd)
		}
	}
	for len(calls) > 0 { // promoted from text
		sendCall()
	}
	a.queue = nil
}

// wouldShowOnly reports whether the client will have seen this attempt's text and no other, once its queue is sent.
func (t *Turn) wouldShowOnly(a *attempt) bool {
	return t.ledgers[0].leadsTo(&a.tellings[0]) && t.ledgers[1].leadsTo(&a.tellings[1])
}

func (t *Turn) sayNote(message string) {
	if t.said {
		message = "\n\n" + message
	}
	t.out = t.encoder.Say(t.out, core.Text, []byte(message))
}

func (t *Turn) outcome(v *Verdict, withheld bool) string {
	switch {
	case withheld:
		return Refused
	case slices.ContainsFunc(v.Faults, func(f core.Fault) bool { return f.Lossy }):
		return Repaired
	case v.Blocking() != nil:
		return Flagged
	case len(t.Record.Attempts) > 1:
		return Retried
	case len(v.Faults) > 0:
		return Mended
	}
	return Clean
}
