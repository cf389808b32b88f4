package audit

import (
	"bytes"
	"slices"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/args"
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/judge"
	"github.com/wholecall/wholecall/internal/offline/inspect"
)

// checkSent holds what the client got against the attempts and the outcome.
func (a *auditor) checkSent() {
	if a.Wire.Sent.Clipped {
		a.gap(Clipped)
		return
	}
	sent, err := inspect.Sent(a.Report)
	if err != nil {
		a.find(DamagedRecord, "%v", err)
		return
	}
	gone := a.Status == wholecall.StatusClientGone
	if gone {
		a.gap(ClientGone)
	}
	switch {
	case a.Outcome == wholecall.Failed && a.Status/100 != 2 && !gone && a.forwarded() >= 0:
		a.checkPassage(a.forwarded(), gone)
	case a.deliversNothing():
		a.checkRefusal(&sent, gone)
	case a.Wire.Hold == wholecall.HoldNone || a.Status/100 != 2 && !gone:
		a.checkPassage(len(a.Attempts)-1, gone)
	case !gone || len(sent.Calls) > 0:
		a.checkDelivery(&sent)
	}
}

func (a *auditor) checkRefusal(sent *inspect.Result, gone bool) {
	for _, c := range sent.Calls {
		// Under hold ends the start of a call goes out, and the error after it tells the client to drop it.
		if a.Wire.Hold != wholecall.HoldEnds || sent.Ending == judge.EndClean || args.Classify(c.Raw).State == args.Whole {
			a.find(ForbiddenCall, "the turn is recorded as %s, but a call to %s was sent", a.Outcome, c.Name)
		}
	}
	if gone {
		return
	}
	if has(sent.Faults, wholecall.Fault{Kind: string(core.CutStream)}) && !a.Wire.Sent.Broken {
		a.find(MissingFinish, "the refusal ends with neither an error nor a finish")
	}
	last := len(a.Attempts) - 1
	v := a.verdicts[last]
	if !a.isCurrent() || v == nil || a.cutShort(last, v) || a.shownUnmended(last, v) {
		return
	}
	// An answer to a changed request that makes no call leaves the original fault standing.
	if v.Whole && (len(v.Calls) > 0 || a.Attempts[last].Change == "") {
		a.find(WrongOutcome, "the turn is recorded as %s, but its last attempt is whole", a.Outcome)
	}
}

// forwarded returns the attempt whose HTTP error went to the client, or -1.
func (a *auditor) forwarded() int {
	return slices.IndexFunc(a.Attempts, func(t wholecall.Attempt) bool { return !t.Discarded && t.Status/100 != 2 })
}

// checkPassage checks a response that was forwarded as it came: an HTTP error, or anything under hold none.
func (a *auditor) checkPassage(last int, gone bool) {
	v := a.verdicts[last]
	if v == nil {
		return
	}
	came, went := a.Wire.Responses[last].Bytes, a.Wire.Sent.Bytes
	if !bytes.HasPrefix(came, went) || !gone && (len(went) < len(came) || a.Status != a.Attempts[last].Status) {
		a.find(ChangedBytes, "the response should have passed through, but what was sent differs from it")
	}
	switch {
	case gone:
	case a.Status/100 != 2 || v.Ending == judge.EndFinal && has(v.Faults, wholecall.Fault{Kind: string(core.InBandError), Call: len(v.Calls)}):
		a.expect(wholecall.Failed)
	case len(v.Faults) > 0 || a.cutShort(last, v):
		a.gap(NotHeld)
		a.expect(wholecall.Flagged)
	default:
		a.expect(a.unspoiled(v))
	}
}

func (a *auditor) checkDelivery(sent *inspect.Result) {
	if a.Wire.ClientResumes && a.Attempts[len(a.Attempts)-1].Ending == judge.EndCapped {
		return
	}
	last := len(a.Attempts) - 1
	if v := a.verdicts[last]; v != nil && a.shownUnmended(last, v) {
		a.compareCalls(last, v.Calls, sent.Calls)
		a.expect(wholecall.Flagged)
		return
	}
	a.checkWhole(sent)
	a.checkListed(sent.Calls)
	if slices.Contains(a.result.Gaps, Resumed) {
		return
	}

	n := slices.IndexFunc(a.Attempts, func(t wholecall.Attempt) bool { return !t.Discarded })
	if n < 0 || slices.ContainsFunc(a.Attempts[n+1:], func(t wholecall.Attempt) bool { return !t.Discarded }) {
		a.find(WrongOutcome, "the turn is recorded as %s, but not as delivering exactly one attempt", a.Outcome)
		n = len(a.Attempts) - 1
	}
	v := a.verdicts[n]
	switch {
	case v == nil:
	case v.Whole:
		a.compareCalls(n, v.Calls, sent.Calls)
		a.expect(a.unspoiled(v))
	case v.Repaired != nil:
		a.checkRepairs(n, v)
		a.compareCalls(n, v.Repaired, sent.Calls)
		a.expect(wholecall.Repaired)
	case v.Doubted && !slices.Contains(v.Doubts, core.StartedOver), v.Ending == judge.EndClean && !slices.ContainsFunc(v.Faults, a.spoils):
		a.compareCalls(n, v.Calls, sent.Calls)
		a.expect(wholecall.Flagged)
	case len(sent.Calls) > 0:
		a.find(ForbiddenCall, "calls were sent from attempt %d, whose bytes do not allow that", n+1)
	default:
		a.expect(wholecall.Refused)
	}
}

// checkWhole requires a response that a client can use as it stands.
func (a *auditor) checkWhole(sent *inspect.Result) {
	if sent.Ending != judge.EndClean {
		a.find(MissingFinish, "the response that was sent ends %s", sent.Ending)
		return
	}
	for _, f := range sent.Faults {
		switch {
		case f.Kind == string(core.FinishMismatch) && a.Outcome == wholecall.Flagged: // it is the known fault
		case f.Kind == string(core.TerminatorMissing) || f.Kind == string(core.FinishMismatch):
			a.find(MissingFinish, "the response that was sent has the fault %s", f.Kind)
		case f.Kind == string(core.NameSpace) && !a.isCurrent():
		case f.Call > 0:
			a.find(BrokenCall, "call %d, to %s, was sent with the fault %s", f.Call, f.Tool, f.Kind)
		case len(sent.Calls) > 0:
			a.find(BrokenCall, "calls were sent in a response with the fault %s", f.Kind)
		}
	}
}

// checkRepairs requires a lossy edit on record for each call that was closed.
func (a *auditor) checkRepairs(n int, v *inspect.Result) {
	for i, c := range v.Calls {
		if c.Args == nil && !slices.ContainsFunc(a.faultsOf(n), func(f wholecall.Fault) bool { return f.Lossy && f.Call == i+1 }) {
			a.find(UnrecordedEdit, "call %d, to %s, needs a repair, which is not recorded", i+1, c.Name)
		}
	}
}

// spoils reports whether f rules out even a flagged delivery.
func (a *auditor) spoils(f wholecall.Fault) bool {
	switch kind := core.FaultKind(f.Kind); {
	case f.Mended || kind == core.TextLeak || kind == core.EmptyTurn:
		return false
	case !a.isCurrent() && kind.Slip():
		return kind == core.DeniedTool
	}
	slip := core.Fault{Kind: core.FaultKind(f.Kind), Tool: f.Tool}
	return !slip.Kind.Slip() || slip.IsForbidden(inspect.Rules(a.Wire).Policy)
}

// unspoiled returns the outcome of a turn that ended with v, which has no open fault.
func (a *auditor) unspoiled(v *inspect.Result) wholecall.Outcome {
	healed := slices.ContainsFunc(a.Faults, func(f wholecall.Fault) bool { return f.Attempt == 0 && f.Mended })
	unchecked := slices.ContainsFunc(a.faultsOf(len(a.Attempts)-1), func(f wholecall.Fault) bool { return f.Kind == string(core.SchemaUnchecked) })
	switch {
	case unchecked:
		return wholecall.Flagged
	case len(a.Attempts) > 1:
		return wholecall.Retried
	case len(v.Faults) > 0 || healed:
		return wholecall.Mended
	}
	return wholecall.Clean
}

func (a *auditor) expect(outcome wholecall.Outcome) {
	if a.Outcome != outcome && a.isCurrent() && (a.Outcome != wholecall.Abandoned || a.Status != wholecall.StatusClientGone) {
		a.find(WrongOutcome, "the turn is recorded as %s, but its bytes make it %s", a.Outcome, outcome)
	}
}
