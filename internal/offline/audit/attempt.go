package audit

import (
	"slices"
	"strings"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/judge"
	"github.com/wholecall/wholecall/internal/engine/turn"
	"github.com/wholecall/wholecall/internal/offline/inspect"
)

// checkAttempt judges attempt n, counted from 0, and compares the verdict with the record.
func (a *auditor) checkAttempt(n int) *inspect.Result {
	if a.Wire.Responses[n].Clipped {
		a.gap(Clipped)
		return nil
	}
	if a.Attempts[n].Change == turn.ChangeResume || a.Wire.ClientResumes && a.Attempts[n].Ending == judge.EndCapped {
		a.gap(Resumed)
		return nil
	}
	v, err := a.judgeAgain(n)
	if err != nil {
		a.find(DamagedRecord, "%v", err)
		return nil
	}
	recorded := a.Attempts[n]
	switch {
	case recorded.Status/100 != 2:
		if recorded.Ending == judge.EndClean {
			a.find(WrongVerdict, "attempt %d is recorded as ending clean, but its status is %d", n+1, recorded.Status)
		}
	case a.Status == wholecall.StatusClientGone && n == len(a.Attempts)-1 && recorded.Ending == judge.EndCut && len(a.faultsOf(n)) == 0:
		a.gap(ClientGone) // before the attempt was judged
	case a.cutShort(n, &v):
		a.gap(CutShort)
	case a.shownUnmended(n, &v):
		a.gap(Previewed)
	case !a.isCurrent():
	case recorded.Ending != v.Ending:
		a.find(WrongVerdict, "attempt %d is recorded as ending %s, but its bytes end %s", n+1, recorded.Ending, v.Ending)
	default:
		a.compareFaults(n, &v)
	}
	return &v
}

// judgeAgain reads an attempt's bytes. A leaked call is not promoted in a signed turn, and only
// the request may say that it is one. Such a leak stays text, which is always allowed.
func (a *auditor) judgeAgain(n int) (inspect.Result, error) {
	r, wire := *a.Report, *a.Wire
	leftAsText := func(f wholecall.Fault) bool { return f.Kind == string(core.TextLeak) && !f.Mended }
	if wire.Leaks == wholecall.LeaksPromote && slices.ContainsFunc(a.faultsOf(n), leftAsText) {
		wire.Leaks = wholecall.LeaksRetry
	}
	r.Wire = &wire
	return inspect.Attempt(&r, n)
}

func (a *auditor) faultsOf(n int) (faults []wholecall.Fault) {
	for _, f := range a.Faults {
		if f.Attempt == n+1 {
			faults = append(faults, f)
		}
	}
	return faults
}

// cutShort reports whether attempt n was discarded for the state of the proxy or
// of the client's response, neither of which its own bytes show.
func (a *auditor) cutShort(n int, v *inspect.Result) bool {
	if !a.Attempts[n].Discarded && a.Wire.Hold != wholecall.HoldNone {
		return false
	}
	for _, f := range a.faultsOf(n) {
		if has(v.Faults, f) {
			continue
		}
		switch core.FaultKind(f.Kind) {
		case core.OverLimit, core.Internal, core.SignedSplice, core.NotApproved, core.SchemaUnchecked, core.Shutdown:
			return true
		case core.CutStream: // a document cannot always go on from what came before
			if (n > 0 || a.Stream) && strings.HasPrefix(a.Wire.Responses[n].ContentType, "application/json") {
				return true
			}
		}
	}
	return false
}

// shownUnmended reports whether attempt n needs an edit for which it was too late, since hold ends had shown its call.
func (a *auditor) shownUnmended(n int, v *inspect.Result) bool {
	isMended := func(f wholecall.Fault) bool { return f.Mended }
	isOpen := func(f wholecall.Fault) bool {
		return !f.Mended && !slices.ContainsFunc(v.Faults, func(g wholecall.Fault) bool { return g.Kind == f.Kind && !g.Mended })
	}
	return a.Wire.Hold == wholecall.HoldEnds && slices.ContainsFunc(v.Faults, isMended) && slices.ContainsFunc(a.faultsOf(n), isOpen)
}

func (a *auditor) compareFaults(n int, v *inspect.Result) {
	recorded := a.faultsOf(n)
	for _, f := range v.Faults {
		switch {
		case has(recorded, f) || f.Kind == string(core.SchemaUnchecked): // how long a check takes is not in the bytes
		case f.Mended && a.Wire.Hold != wholecall.HoldNone:
			a.find(UnrecordedEdit, "attempt %d needs the edit %s, which is not recorded", n+1, f.Kind)
		default:
			a.find(WrongVerdict, "attempt %d has the fault %s, which is not recorded", n+1, f.Kind)
		}
	}
	repaired := a.Outcome == wholecall.Repaired && v.Repaired != nil && !a.Attempts[n].Discarded
	for _, f := range recorded {
		if !has(v.Faults, f) && f.Kind != string(core.SchemaUnchecked) && (!repaired || !f.Mended) {
			a.find(WrongVerdict, "attempt %d is recorded with the fault %s, which its bytes do not show", n+1, f.Kind)
		}
	}
}

// has reports whether faults holds one of f's kind in the same call. In the bytes, a stall is a cut.
func has(faults []wholecall.Fault, f wholecall.Fault) bool {
	cut := func(kind string) bool { return kind == string(core.CutStream) || kind == string(core.Stall) }
	return slices.ContainsFunc(faults, func(g wholecall.Fault) bool {
		return g.Call == f.Call && (g.Kind == f.Kind || cut(g.Kind) && cut(f.Kind))
	})
}
