// Package plan chooses every step of a turn: its first request, and what follows each attempt.
// The choice is made by a table of rows, of which the first that fits decides.
package plan

import (
	"slices"
	"time"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/judge"
	"github.com/wholecall/wholecall/policy"
)

// An Action is what is to be done next.
type Action uint8

// The actions.
const (
	Ask     Action = iota // send the request, with Step.Change
	Resume                // ask the same upstream for the rest of its reply
	Approve               // put the calls of Step.Verdict to the program's hook
	Deliver               // release Step.Verdict
	Pass                  // let the reply of Step.Verdict stand as it came
	Forward               // pass on the provider's error in Step.Verdict
	Refuse                // end with our own message about Step.Fault
)

// A Step is one move of a turn.
type Step struct {
	Action Action

	Upstream int            // which one is asked, counted from 0
	Prepare  bool           // the request first gets the changes that the policy asks for
	Cures    []core.Cure    // they apply to this request and to all later ones
	Change   core.Change    // all else that the request differs by so far
	Follow   *core.Feedback // if set, the request is the turn after the reply of Verdict, and answers that with this
	Backoff  int            // how many times the pause has doubled; 0 for no pause
	Wait     time.Duration  // the least pause, which the upstream asked for

	Verdict    *judge.Verdict
	Unfinished bool // it is delivered as it came, for the client to resume

	Fault  core.Fault
	Retry  bool // the client should try again
	Replay bool // by replaying its thread
}

// Asks reports whether the step is a request to an upstream.
func (s Step) Asks() bool { return s.Action < Approve }

// Lessons are what a client's earlier turns have taught. They only save requests.
type Lessons struct {
	Cures   []core.Cure // those that the history needed when it was last sent
	IsRetry bool        // this is the client's own retry of a turn that we gave up on, so it gets one attempt
}

// A Setup is what a turn begins with.
type Setup struct {
	Request   *core.Request
	Policy    *policy.Policy
	Upstreams []Upstream // the first, and then its fallbacks
	Lessons   Lessons
}

// Facts are what the plan needs to know beside a verdict. The caller finds them anew for each step.
type Facts struct {
	Open      bool        // bytes have gone to the client
	Shown     *core.Reply // the output among them
	Previewed bool        // it has been shown part of a call
	Forgotten bool        // its text was not kept, so no retry could be compared with it

	// Fits and StandbyFits say whether the latest reply, and the standby, can be joined to what was shown.
	Fits, StandbyFits bool

	CanFollow    func(*judge.Verdict, *core.Feedback) bool // whether the dialect can write the turn after a reply
	Cure         *core.Cure                                // the first untried one that would change the request which was rejected
	BudgetSpent  bool                                      // the upstream's retry budget has no room
	Stranded     bool                                      // the connection to the upstream allows no further request
	ResumeFailed bool                                      // the verdict is on a reply whose rest could not be had
}

// Start returns the first step of a turn, and the state after it.
func Start(setup Setup) (Step, State) {
	s := State{Setup: setup, Facts: Facts{Shown: new(core.Reply)}}
	s.meet(0)
	s.opaque = s.isOpaque(s.Request.Binding)
	step := Step{Prepare: s.Policy.Hold != policy.HoldNone && !s.Request.BodySigned}
	if step.Prepare && !s.Policy.KeepHistory {
		step.Cures = s.Lessons.Cures
	}
	step = s.ask(step)
	return step, s
}

// A row is one line of the plan. A nil If always holds.
type row struct {
	Name string
	On   []judge.Cause
	If   condition
	Do   func(*State, *judge.Verdict) Step
}

// Next returns the step that follows a verdict, and the state after it.
func Next(s State, v *judge.Verdict, facts Facts) (Step, State) {
	s.Facts = facts
	s.learn(v)
	fits := func(r row) bool {
		return (r.On == nil || slices.Contains(r.On, v.Cause)) && (r.If == nil || r.If(s, v))
	}
	step := rows[slices.IndexFunc(rows, fits)].Do(&s, v)
	return step, s
}
