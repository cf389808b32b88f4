package turn

import (
	"slices"

	"github.com/wholecall/wholecall/internal/core"
)

// A tally counts what the choice of the next step depends on.
type tally struct {
	accepted bool // some upstream has answered 2xx

	failures    int // cuts and content faults on this upstream
	httpRetried bool

	cuts, contentFaults int
	pauses              int
	asked               []core.FaultKind // the kinds that are asked about only once

	original core.Fault // what a changed request was meant to cure
}

// End judges the response that Begin started.
func (t *Turn) End(err error, eofIsClean bool) Step {
	a := t.current
	v := a.Verdict(Stop{Err: err, EOFIsClean: eofIsClean, Cap: t.last().Cap})
	t.current, t.signed = nil, t.signed || a.signed
	t.note(v.Ending, v.End.Reason, v.Faults...)
	record := t.last()
	record.Usage, record.Output, record.Held = v.End.Usage, a.output, a.held
	t.Record.Warnings = append(t.Record.Warnings, v.Warnings...)

	fault := v.Blocking()
	switch {
	case t.Policy.Hold == core.HoldNone:
		return t.observe(v)
	case fault == nil && len(v.Calls) == 0 && a.corrected && t.tally.original.Kind != core.DeniedTool && t.standby != nil && !a.signed && !t.bound():
		record.Discarded = true // it only talks about feedback that the client never saw
		return t.giveUp(t.tally.original)
	case fault == nil:
		return t.deliver(a, v)
	case v.End.Class == core.Rejected:
		return t.rejected(a, v.End)
	case v.Ending == EndFinal:
		return t.deliver(a, v)
	case v.Ending == EndCapped:
		return t.capped(a, v, *fault)
	case fault.Kind.Slip():
		return t.slipped(a, v)
	case fault.Kind == core.TextLeak:
		return t.leaked(a, v, *fault)
	case fault.Kind == core.SignedSplice:
		return t.giveUp(*fault)
	}
	return t.broken(a, v, *fault)
}

// observe ends a turn whose bytes were all forwarded.
func (t *Turn) observe(v *Verdict) Step {
	record := t.last()
	record.Discarded, t.Record.Outcome = false, Clean
	for i := range record.Faults {
		record.Faults[i].Mended, t.Record.Outcome = false, Flagged
	}
	for _, c := range v.Calls {
		if c.draft != nil {
			t.Record.Calls = append(t.Record.Calls, core.Call{ID: c.draft.id, Name: c.Name, Args: c.Raw})
		}
	}
	return Step{Action: Finish}
}

// broken follows a cut, or a call that cannot be used.
func (t *Turn) broken(a *attempt, v *Verdict, fault core.Fault) Step {
	for _, f := range v.Faults {
		if f.Kind == core.OverLimit {
			return t.giveUp(f)
		}
	}
	if repaired := a.Repair(v, false); repaired != nil {
		return t.deliver(a, repaired)
	}
	if repaired := a.Repair(v, true); repaired != nil {
		t.keep(standby{a, repaired, rankRepaired})
	}
	return t.again(fault, func() *core.Feedback { return feedback(a.Reader, v, fault) })
}

// again asks once more after a cut or a content fault.
func (t *Turn) again(fault core.Fault, explain func() *core.Feedback) Step {
	if !t.mayRetry() {
		return t.giveUp(fault)
	}
	var step Step
	if t.tally.failures++; t.tally.failures >= 2 && t.fallbacks > 0 {
		step.NextUpstream = true
	}
	if fault.Kind.Transport() {
		if t.tally.cuts++; t.tally.cuts > 1 && !step.NextUpstream {
			step.Backoff = t.pause()
		}
	} else if t.tally.contentFaults++; t.tally.contentFaults > 1 && len(t.Record.Attempts)+1 == t.Policy.Attempts {
		if t.mayCorrect() {
			t.tally.original, t.change.Feedback, t.change.Careful = fault, explain(), true
		}
	}
	return t.retry(step)
}

func (t *Turn) capped(a *attempt, v *Verdict, fault core.Fault) Step {
	t.keep(standby{a, v, rankCapped})
	if !t.mayRetry() || !t.askOnce(fault) {
		return t.giveUp(fault)
	}
	switch limit := t.Request.Cap; {
	case limit > 0 && limit < t.Policy.Ceiling && !t.Request.BodySigned:
		t.change.Cap = min(2*limit, t.Policy.Ceiling)
	case t.mayCorrect():
		t.change.Feedback = feedback(a.Reader, v, fault)
	default:
		return t.giveUp(fault)
	}
	return t.retry(Step{})
}

// slipped follows whole calls that do not fit the declared tools.
func (t *Turn) slipped(a *attempt, v *Verdict) Step {
	var correct, forbid *core.Fault
	for i, f := range v.Faults {
		mode := t.Policy.Rule(f.Tool).Schema
		switch {
		case f.Mended:
		case forbid == nil && (f.Kind == core.DeniedTool || mode == core.SchemaEnforce):
			forbid = &v.Faults[i]
		case correct == nil && mode == core.SchemaRetry:
			correct = &v.Faults[i]
		}
	}
	switch {
	case forbid != nil:
		correct = forbid
	case correct == nil:
		return t.deliver(a, v)
	default:
		t.keep(standby{a, v, rankFlagged})
	}
	if !t.mayRetry() || forbid == nil && !t.mayCorrect() || !t.askOnce(*correct) {
		return t.giveUp(*correct)
	}
	if t.mayCorrect() {
		t.change.Feedback = feedback(a.Reader, v, *correct)
	}
	return t.retry(Step{})
}

func (t *Turn) leaked(a *attempt, v *Verdict, fault core.Fault) Step {
	if t.keep(standby{a, v, rankLeaked}); !t.mayRetry() || !t.askOnce(fault) {
		return t.giveUp(fault)
	}
	return t.retry(Step{})
}

// rejected follows a permanent error inside a 2xx response.
func (t *Turn) rejected(a *attempt, end core.Ending) Step {
	if t.changed() || t.canStandIn() {
		return t.giveUp(t.tally.original)
	}
	if t.encoder.Streams() {
		t.sendOpening(a)
		t.open = true
	}
	status := end.Status
	if status == 0 {
		status = 400
	}
	return t.fail(core.Failure{Message: end.Reason, Status: status, Provider: end.Error})
}

// askOnce reports whether this is the first time that a fault of its sort is put to the model.
func (t *Turn) askOnce(fault core.Fault) bool {
	kind := fault.Kind
	if kind.Slip() {
		kind = core.SchemaViolation
	}
	if slices.Contains(t.tally.asked, kind) {
		return false
	}
	t.tally.asked, t.tally.original = append(t.tally.asked, kind), fault
	return true
}

func (t *Turn) attemptsLeft() bool { return len(t.Record.Attempts) < t.Policy.Attempts }

// bound reports whether what has been shown rules out another attempt.
func (t *Turn) bound() bool { return t.shown && (t.signed || !t.remembers) }

func (t *Turn) mayRetry() bool {
	return t.attemptsLeft() && !t.bound() && (!t.Request.ServerMayAct || !t.tally.accepted) && t.Policy.Hold != core.HoldNone
}

// mayCorrect reports whether feedback can be given. Signed output would be tied to
// a request that the client never made, and several choices have no one turn to answer.
func (t *Turn) mayCorrect() bool { return !t.signed && t.Request.Choices <= 1 && !t.Request.BodySigned }

func (t *Turn) changed() bool { return t.last().Change != "" }

func (t *Turn) pause() int {
	t.tally.pauses++
	return t.tally.pauses
}

// retry completes a step that asks again.
func (t *Turn) retry(step Step) Step {
	record := AttemptRecord{Cap: max(t.change.Cap, t.Request.Cap)}
	step.Action = Ask
	if t.change.Feedback != nil || t.change.Cap > 0 {
		step.Body = t.Dialect.Rewrite(t.Request, t.change)
	}
	switch {
	case t.change.Feedback != nil:
		record.Change = "feedback"
	case t.change.Cap > 0:
		record.Change = "cap"
	}
	if step.NextUpstream {
		t.fallbacks--
		t.tally.failures, t.tally.httpRetried = 0, false
	}
	t.Record.Attempts = append(t.Record.Attempts, record)
	return step
}
