package turn

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/judge"
	"github.com/wholecall/wholecall/internal/engine/plan"
	"github.com/wholecall/wholecall/policy"
)

// An Answer is the client's response, where that is not the bytes from Take. The zero Answer says that it is.
type Answer struct {
	Attempt int           // the attempt whose HTTP response goes out as it came, counted from 1
	Failure *core.Failure // an HTTP error of our own
}

// deliver ends the turn with the step's verdict, and reports false if its calls could not be written as they were judged.
func (t *Turn) deliver(step plan.Step) bool {
	v, a := step.Verdict, t.attemptOf(step.Verdict)
	switch {
	case step.Unfinished:
		a.staged.ReleaseUnfinished(v)
		t.keep(a)
		return true
	case v.Cause == judge.Capped:
		t.Record.Blamed, t.Record.Message = *v.Blocking(), t.state.CappedNote(*v.Blocking(), t.ID)
	case v.Cause == judge.Filtered:
		t.Record.Blamed, t.Record.Message = *v.Blocking(), v.Blocking().Detail
	}
	if !a.staged.Release(v, t.Record.Message) {
		return false
	}
	t.Record.Calls, t.Record.Healed = v.Released(), append(t.Record.Healed, t.Record.Cured...)
	if !v.Withholds() {
		t.keep(a)
	}
	if v.IsRepaired() {
		t.addFaults(a, v.Faults...)
	}
	return true
}

// pass ends a turn whose reply goes out untouched, so that nothing in it is mended.
func (t *Turn) pass(v *judge.Verdict) {
	record := t.last()
	record.Discarded, record.Faults = false, slices.Clone(record.Faults)
	for i := range record.Faults {
		record.Faults[i].Mended = false
	}
	for _, c := range v.Calls {
		if c.Draft.Name != "" || !v.Promoted {
			t.Record.Calls = append(t.Record.Calls, core.Call{ID: c.Draft.ID, Name: c.Name, Args: c.Raw})
		}
	}
	if t.stage.Previewed() {
		t.attemptOf(v).staged.EndPreview()
	}
	if v.Reply.Stop.Receipt {
		t.Answer.Attempt = len(t.Record.Attempts)
	}
}

// forward ends the turn with the provider's error, which is the latest attempt's or the first rejection.
func (t *Turn) forward(v *judge.Verdict) {
	latest, end, status := t.attempts[len(t.attempts)-1], v.Reply.Ending, v.Reply.Stop.Status
	t.Record.GaveUp = v.Cause == judge.Unavailable && t.state.HasRetried()
	switch isOpen := t.stage.IsOpen(); {
	case status != 0 && latest.reader == nil && !isOpen:
		n := t.attemptOf(v).last
		t.Record.Message, t.Record.Attempts[n].Discarded, t.Answer.Attempt = v.Blocking().Detail, false, n+1
	case end.Document != nil && latest.reader != nil && !t.Request.Stream && !isOpen:
		t.stage.PassDocument(end.Document)
		t.Record.Message = end.Reason
	default:
		if latest.staged != nil {
			latest.staged.OpenForError()
		}
		t.fail(core.Failure{Message: end.Reason, Status: cmp.Or(status, end.Status, http.StatusBadRequest), Provider: end.Error, Retry: v.Cause == judge.Cut})
	}
}

// Abort ends the turn for a reason of the guard's own, such as a limit.
func (t *Turn) Abort(f core.Fault) plan.Step {
	t.measure(t.current)
	record := t.last()
	record.Ending, record.Reason, record.Faults, record.Discarded = judge.EndCut, f.Detail, append(slices.Clip(record.Faults), f), true
	t.current, t.state.Facts = nil, t.facts()
	return t.take(plan.Step{Action: plan.Refuse, Fault: f, Retry: isOverload(f)})
}

// isOverload reports whether another replica, or this one a little later, could serve the turn.
func isOverload(f core.Fault) bool { return f.Limit == "memory" || f.Kind == core.Shutdown }

// refuse ends the turn with our own message.
func (t *Turn) refuse(step plan.Step) {
	message, client := t.state.Refusal(step.Fault, step.Retry, t.ID), t.Request.Client
	t.Record.Blamed, t.Record.Message = step.Fault, message
	t.Record.GaveUp = t.state.HasRetried() && !isOverload(step.Fault) && !step.Replay
	failure := core.Failure{Message: message, Status: http.StatusBadGateway, Retry: step.Retry}
	switch {
	case step.Replay && t.stage.IsOpen():
		t.stage.Pause()
		return
	case step.Replay:
		failure = core.Failure{Message: message, Status: http.StatusNotFound, Replay: true}
	case t.Policy.OnSpent == policy.SpentNote && t.stage.CanNote() && !t.state.Signed(): // the client would store signed output that is incomplete
		t.stage.Note(message)
		return
	case isOverload(step.Fault):
		failure.Status = http.StatusServiceUnavailable
	case step.Retry: // a stream that broke ends as one, so that the client recovers as it would alone
		t.stage.OpenStream()
	case client.Retries502: // a 502 would multiply our attempts by the client's
		failure.Status = http.StatusFailedDependency
		t.stage.OpenStream()
	}
	// Text of ours must not be the turn's first, since a client does not retry a turn that has some.
	hides := client.HidesErrors || client.HidesPassingErrors && step.Retry && t.state.Shown.Answered
	if hides && t.stage.IsOpen() && !t.stage.Previewed() {
		t.stage.Say(message)
	}
	t.fail(failure)
}

// fail ends the turn with an error: in the stream if that is open, and otherwise as an HTTP status.
func (t *Turn) fail(f core.Failure) {
	t.Record.Message = f.Message
	if t.stage.IsOpen() {
		t.stage.Fail(f)
	} else {
		t.Answer.Failure = &f
	}
}
