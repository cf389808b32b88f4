package turn

import (
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/engine/judge"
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

// The ways in which an attempt's request can differ from the client's. A Record names the most telling one.
const (
	ChangeResume   = "resume"
	ChangeFeedback = "feedback"
	ChangeContinue = "continue"
	ChangeCap      = "cap"
	ChangeCure     = "cure"
)

// A Record is the story of a turn so far.
type Record struct {
	Outcome  string // empty until the turn has ended
	Message  string
	Attempts []AttemptRecord
	Calls    []core.Call
	Warnings []string

	// Cures are those in the request that was accepted, and Healed what they changed.
	Cures  []core.Cure
	Healed []history.Change
	GaveUp bool // the turn failed in a way that the client's own retries would multiply
}

// An AttemptRecord is the story of one upstream request.
type AttemptRecord struct {
	Change         string
	Cap            int
	Ending, Reason string
	Faults         []core.Fault
	Usage          core.Usage
	Output, Held   int // bytes
	Discarded      bool
	SavedTokens    int // output that a resumption did not have to write again
}

func (t *Turn) last() *AttemptRecord { return &t.Record.Attempts[len(t.Record.Attempts)-1] }

// record notes how the latest request ended. It counts as discarded until it is delivered.
func (t *Turn) record(a *attempt, v *judge.Verdict) {
	r, end := t.last(), v.Reply.Ending
	r.Ending, r.Reason, r.Faults, r.Usage, r.Discarded = v.Ending, end.Reason, v.Faults, end.Usage, true
	if v.Reply.Stop.NoResponse {
		r.Reason = v.Reply.Stop.Err.Error()
	}
	t.measure(a)
	t.Record.Warnings = append(t.Record.Warnings, v.Warnings...)
}

// measure notes how much the latest request brought of an attempt, if there is one.
func (t *Turn) measure(a *attempt) {
	if a == nil {
		return
	}
	r := t.last()
	r.Output, r.Held = a.reader.Output(), a.reader.Held()
	for _, earlier := range t.Record.Attempts[a.first : len(t.Record.Attempts)-1] {
		r.Output -= earlier.Output
	}
}

// observe ends a turn whose bytes were all forwarded.
func (t *Turn) observe(v *judge.Verdict) Step {
	record := t.last()
	record.Discarded, t.Record.Outcome = false, Clean
	for i := range record.Faults {
		record.Faults[i].Mended, t.Record.Outcome = false, Flagged
	}
	if v.Cause == judge.Rejected {
		t.Record.Outcome = Failed
	}
	for _, c := range v.Calls {
		if !v.Promoted {
			t.Record.Calls = append(t.Record.Calls, core.Call{ID: c.Draft.ID, Name: c.Name, Args: c.Raw})
		}
	}
	return Step{Action: Finish}
}

// Abandon records that the client has gone, unless the turn has ended.
func (t *Turn) Abandon() {
	if t.Record.Outcome != "" {
		return
	}
	t.Record.Outcome = Abandoned
	if record := t.last(); record.Ending == "" {
		record.Ending, record.Reason = judge.EndCut, "the client hung up"
		t.measure(t.current)
	}
}
