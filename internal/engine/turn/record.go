package turn

import (
	"cmp"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/engine/judge"
	"github.com/wholecall/wholecall/internal/engine/plan"
)

// The ways in which an attempt's request can differ from the client's. A Record names the most telling one.
const (
	ChangeResume     = "resume"
	ChangeFeedback   = "feedback"
	ChangeContinue   = "continue"
	ChangeCap        = "cap"
	ChangeUnstreamed = "unstreamed"
	ChangeCure       = "cure"
)

// A Record is the story of a turn so far.
type Record struct {
	Outcome  string // empty until the turn has ended
	Message  string
	Attempts []AttemptRecord
	Calls    []core.Call
	Warnings []string

	Blamed core.Fault  // the one that Message tells of, if the turn was refused
	Habits plan.Habits // of the upstream that was asked last
	GaveUp bool        // the turn failed in a way that the client's own retries would multiply

	Cures  []core.Cure      // all that were applied
	Cured  []history.Change // what those changed that followed a rejection
	Healed []history.Change // what was changed before the first attempt, and Cured too once a reply is delivered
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
	if a == nil || a.reader == nil {
		return
	}
	r := t.last()
	r.Output, r.Held = a.reader.Output(), a.reader.Held()
	for _, earlier := range t.Record.Attempts[a.first : len(t.Record.Attempts)-1] {
		r.Output -= earlier.Output
	}
}

// addFaults adds faults that were found after an attempt was recorded.
func (t *Turn) addFaults(a *attempt, faults ...core.Fault) {
	record := &t.Record.Attempts[a.last]
	record.Faults = append(slices.Clip(record.Faults), faults...)
}

// keep records that an attempt is delivered, and what its resumptions have saved.
func (t *Turn) keep(a *attempt) {
	for n := a.first; n <= a.last; n++ {
		record := &t.Record.Attempts[n]
		record.Discarded = false
		if n > a.first {
			before := t.Record.Attempts[n-1]
			record.SavedTokens = cmp.Or(before.Usage.Output, (before.Output+3)/4)
		}
	}
}
