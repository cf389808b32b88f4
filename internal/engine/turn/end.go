package turn

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/judge"
	"github.com/wholecall/wholecall/internal/engine/plan"
	"github.com/wholecall/wholecall/internal/engine/stage"
	"github.com/wholecall/wholecall/policy"
)

// A delivery is an attempt that the turn is to end with.
type delivery struct {
	attempt *attempt
	verdict *judge.Verdict
}

// deliver ends the turn with the step's verdict, which is on the latest attempt or on the standby.
func (t *Turn) deliver(latest *attempt, step plan.Step) Step {
	a, v := latest, step.Verdict
	if v.Reply != latest.verdict.Reply {
		a = t.standby
		if !a.staged.Revive(v.Reply) {
			return t.overrule(latest, latest.verdict)
		}
	}
	switch calls := v.Released(); {
	case !a.staged.CanRelease(v.Reply):
		spoiled := judge.Spoiled(v, stage.SignedSplice)
		t.Record.Attempts[a.last].Faults = append(slices.Clip(t.Record.Attempts[a.last].Faults), stage.SignedSplice)
		return t.overrule(a, spoiled)
	case step.Unfinished:
		a.staged.ReleaseUnfinished(v)
		t.settle(a, Flagged)
		return Step{Action: Finish}
	case t.Policy.Approve != nil && len(calls) > 0:
		t.pending = &delivery{a, v}
		return Step{Action: Approve, Calls: calls}
	}
	return t.release(a, v)
}

// overrule plans again, with another verdict on an attempt that was about to be delivered.
func (t *Turn) overrule(a *attempt, v *judge.Verdict) Step {
	if standby := t.state.Standby(); standby != nil && (standby.Reply == v.Reply || v == a.verdict) {
		t.state, t.standby = t.state.WithoutStandby(), nil
	}
	return t.next(a, v)
}

// Approved follows the action Approve. A denial is the hook's error, or nil.
func (t *Turn) Approved(denial error) Step {
	a, v := t.pending.attempt, t.pending.verdict
	t.pending = nil
	if denial == nil {
		return t.release(a, v)
	}
	denied := judge.Denied(v, denial)
	record := &t.Record.Attempts[a.last]
	record.Faults = append(slices.Clip(record.Faults), denied.Faults[len(denied.Faults)-len(v.Released()):]...)
	return t.overrule(a, denied)
}

func (t *Turn) release(a *attempt, v *judge.Verdict) Step {
	switch v.Cause {
	case judge.Capped:
		t.Record.Message = t.state.CappedNote(*v.Blocking(), t.id)
	case judge.Filtered:
		t.Record.Message = v.Blocking().Detail
	}
	if !a.staged.Release(v, t.Record.Message) {
		return t.Abort(core.Fault{Kind: core.Internal, Detail: "the outgoing bytes do not give the calls that were judged"})
	}
	t.Record.Calls = v.Released()
	t.settle(a, t.outcome(v))
	if record := &t.Record.Attempts[a.last]; v.IsRepaired() {
		record.Faults = append(slices.Clip(record.Faults), v.Faults...)
	}
	return Step{Action: Finish}
}

// settle records that the turn ends with an attempt.
func (t *Turn) settle(a *attempt, outcome string) {
	t.Record.Outcome, t.Record.Cures, t.Record.Healed = outcome, t.cures, t.healed
	for n := a.first; n <= a.last && outcome != Refused; n++ {
		record := &t.Record.Attempts[n]
		record.Discarded = false
		if n > a.first {
			before := t.Record.Attempts[n-1]
			record.SavedTokens = cmp.Or(before.Usage.Output, (before.Output+3)/4)
		}
	}
}

func (t *Turn) outcome(v *judge.Verdict) string {
	switch {
	case v.Withholds():
		return Refused
	case v.IsRepaired():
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

// forward ends the turn with the provider's error, which is the latest attempt's or the first rejection.
func (t *Turn) forward(latest *attempt, v *judge.Verdict) Step {
	a, end, status := latest, v.Reply.Ending, v.Reply.Stop.Status
	if v != latest.verdict {
		a = t.first
	}
	t.Record.GaveUp = v.Cause == judge.Unavailable && t.state.Multiplies()
	if status != 0 && latest.reader == nil && !t.stage.IsOpen() {
		t.Record.Outcome, t.Record.Message, t.Record.Attempts[a.last].Discarded = Failed, v.Blocking().Detail, false
		return Step{Action: Forward, Attempt: a.last}
	}
	if end.Document != nil && latest.reader != nil && !t.Request.Stream && !t.stage.IsOpen() {
		t.stage.PassDocument(end.Document)
		t.Record.Outcome, t.Record.Message = Failed, end.Reason
		return Step{Action: Finish}
	}
	if latest.staged != nil {
		latest.staged.OpenForError()
	}
	return t.fail(Failed, core.Failure{
		Message: end.Reason, Status: cmp.Or(status, end.Status, http.StatusBadRequest), Provider: end.Error, Retry: v.Cause == judge.Cut,
	})
}

// Abort ends the turn for a reason of the guard's own, such as a limit.
func (t *Turn) Abort(f core.Fault) Step {
	t.measure(t.current)
	record := t.last()
	record.Ending, record.Reason, record.Faults, record.Discarded = judge.EndCut, f.Detail, append(slices.Clip(record.Faults), f), true
	t.updateState()
	return t.refuse(f, isOverload(f))
}

// isOverload reports whether another replica, or this one a little later, could serve the turn.
func isOverload(f core.Fault) bool { return f.Limit == "memory" || f.Kind == core.Shutdown }

// refuse ends the turn with our own message.
func (t *Turn) refuse(f core.Fault, retry bool) Step {
	message := t.state.Refusal(f, retry, t.id)
	t.Record.GaveUp = t.state.Multiplies() && !isOverload(f)
	// A normal end would have the client store signed output that is incomplete.
	if t.Policy.OnSpent == policy.SpentNote && t.stage.CanNote() && !t.state.Signed() {
		t.stage.Note(message)
		t.current, t.Record.Outcome, t.Record.Message = nil, Refused, message
		return Step{Action: Finish}
	}
	status := http.StatusBadGateway
	switch {
	case isOverload(f):
		status = http.StatusServiceUnavailable
	case !retry && t.Request.Retries502: // a 502 would multiply our attempts by the client's
		status = http.StatusFailedDependency
		t.stage.OpenStream()
	}
	if t.stage.IsOpen() && (t.Request.Hides == core.HidesAll || t.Request.Hides == core.HidesRetryable && retry) {
		t.stage.Say(message)
	}
	return t.fail(Refused, core.Failure{Message: message, Status: status, Retry: retry})
}

// fail ends the turn with an error: in the stream if that is open, and otherwise as an HTTP status.
func (t *Turn) fail(outcome string, f core.Failure) Step {
	t.current, t.Record.Outcome, t.Record.Message = nil, outcome, f.Message
	if !t.stage.IsOpen() {
		return Step{Action: Refuse, Failure: f}
	}
	t.stage.Fail(f)
	return Step{Action: Finish}
}
