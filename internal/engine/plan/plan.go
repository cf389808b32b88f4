// Package plan chooses what follows an attempt. It is a table of rows, of which the first that fits decides.
package plan

import (
	"slices"
	"time"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/judge"
)

// An Action is what is to be done next.
type Action uint8

// The actions.
const (
	Ask     Action = iota // send the request again, with Step.Change
	Resume                // ask the same upstream for the rest of its reply
	Deliver               // release Step.Verdict
	Forward               // pass on the provider's error in Step.Verdict
	Refuse                // end with our own message about Step.Fault
)

// A Step follows each attempt.
type Step struct {
	Action Action

	Change   core.Change   // all that the request differs by so far, cures aside
	Cures    bool          // the cure that fits is applied as well
	Fallback bool          // ask the next upstream
	Backoff  int           // how many times the pause has doubled; 0 for no pause
	Wait     time.Duration // the least pause, which the upstream asked for

	Verdict    *judge.Verdict
	Unfinished bool // it is delivered as it came, for the client to resume

	Fault core.Fault
	Retry bool // the client should try again
}

// A row is one line of the plan. A nil If always holds.
type row struct {
	Name string
	On   []judge.Cause
	If   func(State, *judge.Verdict) bool
	Do   func(*State, *judge.Verdict) Step
}

// Next returns the step that follows a verdict, and the state after it.
func Next(s State, v *judge.Verdict) (Step, State) {
	s.learn(v)
	fits := func(r row) bool {
		return (r.On == nil || slices.Contains(r.On, v.Cause)) && (r.If == nil || r.If(s, v))
	}
	step := rows[slices.IndexFunc(rows, fits)].Do(&s, v)
	return step, s
}
