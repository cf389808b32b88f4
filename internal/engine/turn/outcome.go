package turn

import (
	"github.com/wholecall/wholecall/internal/engine/judge"
	"github.com/wholecall/wholecall/internal/engine/plan"
)

// The outcomes of a Record, spelled as the public ones.
const (
	Clean     = "clean"
	Mended    = "mended"
	Retried   = "retried"
	Flagged   = "flagged"
	Repaired  = "repaired"
	Refused   = "refused"
	Failed    = "failed"
	Abandoned = "abandoned"
)

// Abandon records that the client has gone before it had all of its response.
func (t *Turn) Abandon() {
	if record := t.last(); record.Ending == "" {
		record.Ending, record.Reason = judge.EndCut, "the client hung up"
		t.measure(t.current)
	}
	t.settle(true)
}

// settle sets the outcome from the last step. Nothing else sets it.
func (t *Turn) settle(abandoned bool) {
	action, v, outcome := t.step.Action, t.step.Verdict, Clean
	switch {
	case action == plan.Refuse || action == plan.Deliver && v.Withholds() && !t.step.Unfinished:
		outcome = Refused
	case action == plan.Forward || action == plan.Pass && v.Cause == judge.Rejected:
		outcome = Failed
	case abandoned:
		outcome = Abandoned
	case v.IsRepaired():
		outcome = Repaired
	case v.Blocking() != nil || action == plan.Pass && len(v.Faults) > 0:
		outcome = Flagged
	case len(t.Record.Attempts) > 1:
		outcome = Retried
	case len(v.Faults) > 0 || len(t.Record.Healed) > 0:
		outcome = Mended
	}
	t.Record.Outcome = outcome
}
