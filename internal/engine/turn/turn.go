// Package turn joins assemble, judge, plan and stage into one turn. It has no socket, no clock and no
// knowledge of any dialect. Every way in which an attempt can end leads to a verdict, and the plan then gives a Step:
//
//	Unreachable, HTTPError, Receipt ─┬─▶ Reply ─▶ Verdict ─▶ plan.Step
//	Begin, Feed…, End ───────────────┘
//
// The Turn does its own part of each Step. What is left for the caller is in Outgoing, Take and Answer.
package turn

import (
	"net/http"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/engine/assemble"
	"github.com/wholecall/wholecall/internal/engine/judge"
	"github.com/wholecall/wholecall/internal/engine/plan"
	"github.com/wholecall/wholecall/internal/engine/schema"
	"github.com/wholecall/wholecall/internal/engine/stage"
	"github.com/wholecall/wholecall/policy"
)

// A Setup is what a turn is run by.
type Setup struct {
	plan.Setup
	ID      string
	Dialect core.Dialect
	History history.Shape // nil where requests are not cured
	Schemas *schema.Cache
	Header  http.Header // the request's, to which the turn may add
}

// A Turn is one client request, across all its attempts. It is not safe for concurrent use.
type Turn struct {
	Setup
	Record Record

	// The caller sets these before an attempt ends: see plan.Facts.
	BudgetSpent, Stranded bool

	Outgoing core.Outgoing // the request to make, after a Step that asks
	Answer   Answer        // set by the last Step

	state plan.State
	step  plan.Step // the latest
	stage *stage.Stage

	base *core.Request // the client's request, with the changes that last for the whole turn
	cure cure          // the one that the plan was offered

	current  *attempt   // the one being read or resumed
	attempts []*attempt // those that have ended, and that the plan may still come back to
}

// An attempt is one reply, which several requests bring if it is resumed.
type attempt struct {
	first, last int           // their places in the Record
	sent        *core.Request // the first of them
	reader      *assemble.Reader
	staged      *stage.Attempt
	verdict     *judge.Verdict
}

// Start returns a new turn, and its first step.
func Start(s Setup) (*Turn, plan.Step) {
	t := &Turn{Setup: s, base: s.Request, stage: stage.New(s.Dialect, s.Request, s.Policy)}
	step, state := plan.Start(s.Setup)
	t.state = state
	return t, t.take(step)
}

// Begin starts reading a 2xx response.
func (t *Turn) Begin(contentType string) {
	a := t.current
	if a.reader != nil {
		a.reader.GoOn()
		return
	}
	a.reader = assemble.NewReader(t.Dialect, t.Request, t.Policy.Limits, contentType)
	a.reader.Forgets = !t.Request.MayCall()
	if t.Policy.Hold != policy.HoldNone {
		a.staged = t.stage.Begin(a.first, stage.Asked{Corrected: t.state.Followed || t.step.Change.Feedback != nil, WantsCall: t.state.WantsCall, Follows: t.state.Followed})
		a.reader.Listener = a.staged
		if a.staged.MayPreview() {
			a.reader.Frames = a.staged.Frame
		}
	}
}

// Feed takes the next bytes of the response, and reports whether no more are needed.
func (t *Turn) Feed(data []byte) (done bool) { return t.current.reader.Feed(data) }

// ErrStall is the error to end an attempt with if the upstream fell silent.
var ErrStall = judge.ErrStall

// End follows the response that Begin started. err is nil if Feed needed no more, and io.EOF if the body ended in good order.
func (t *Turn) End(err error) plan.Step {
	reply := t.current.reader.End(err)
	// A document of an unknown kind is passed on, but it cannot end a turn that has begun as something else.
	isUnknown := reply.Ending.Class == core.Unknown && reply.Ending.Reason == "" && reply.Output == 0
	if isUnknown && (t.stage.IsOpen() || t.state.Accepted()) {
		reply.Stop.Fault = &core.Fault{Kind: core.CutStream, Detail: "the reply is a document of an unknown kind"}
	}
	t.current.last = len(t.Record.Attempts) - 1
	return t.conclude(reply)
}

// Unreachable follows a request that got no response. mayHaveArrived is false if it surely was not sent.
func (t *Turn) Unreachable(err error, mayHaveArrived bool) plan.Step {
	return t.conclude(&core.Reply{Stop: core.Stop{Err: err, NoResponse: true, Unsent: !mayHaveArrived}})
}

// HTTPError follows a response whose status is not 2xx. body is its start, decompressed.
func (t *Turn) HTTPError(stop core.Stop, body []byte) plan.Step {
	end := t.Dialect.ReadError(stop.Status, body)
	// A header that invites a retry outweighs an unknown code, as a gateway's status does.
	invites := stop.Retry || stop.RetryAfter > 0 && core.Transient(stop.Status)
	if end.Class == core.Rejected && invites && t.Dialect.ReadError(http.StatusServiceUnavailable, body).Class != core.Rejected {
		end.Class = core.Cut
	}
	return t.conclude(&core.Reply{Ending: end, Stop: stop})
}

// Receipt follows a 2xx response that only acknowledges the request.
func (t *Turn) Receipt() plan.Step {
	return t.conclude(&core.Reply{Ending: core.Ending{Class: core.Unknown}, Stop: core.Stop{Receipt: true}})
}

// conclude judges the latest request's reply, and takes the next step.
func (t *Turn) conclude(reply *core.Reply) plan.Step {
	a := t.current
	v := judge.Reply(reply, t.state.Rules(t.Schemas))
	if misfit := a.misfit(v); misfit != nil && (v.Cause == judge.Whole || v.Cause == judge.Filtered && !t.stage.Previewed()) {
		v = judge.Spoiled(v, *misfit)
	}
	t.record(a, v)

	resumeFailed := t.step.Action == plan.Resume && !reply.Stop.Accepted()
	if !resumeFailed { // or else the reply stands as it was
		a.verdict = v
	}
	t.current, t.attempts = nil, append(t.attempts, a)
	return t.next(a, resumeFailed)
}

// Approved follows the action Approve. A denial is the hook's error, or nil.
func (t *Turn) Approved(denial error) plan.Step {
	step := t.step
	if denial == nil {
		step.Action = plan.Deliver
		return t.take(step)
	}
	a := t.attemptOf(step.Verdict)
	a.verdict = judge.TurnedDown(step.Verdict, denial)
	t.addFaults(a, a.verdict.Faults[len(a.verdict.Faults)-len(step.Verdict.Released()):]...)
	return t.next(a, false)
}

// next gives the plan an attempt's verdict and the facts around it, and takes the step that it chooses.
func (t *Turn) next(a *attempt, resumeFailed bool) plan.Step {
	facts := t.facts()
	facts.ResumeFailed, facts.Fits = resumeFailed, a.misfit(a.verdict) == nil
	if standby := t.state.Standby(); standby != nil {
		facts.StandbyFits = t.attemptOf(standby).misfit(standby) == nil
	}
	t.cure = t.findCure(a.verdict)
	if t.cure.changes != nil {
		facts.Cure = &t.cure.Cure
	}
	step, state := plan.Next(t.state, a.verdict, facts)
	t.state = state
	return t.take(step)
}

func (t *Turn) facts() plan.Facts {
	return plan.Facts{
		Open: t.stage.IsOpen(), Shown: t.stage.Shown(), Forgotten: t.stage.HasForgotten(), Previewed: t.stage.Previewed(),
		BudgetSpent: t.BudgetSpent, Stranded: t.Stranded,
		CanFollow: func(v *judge.Verdict, f *core.Feedback) bool { return t.attemptOf(v).followedBy(f) != nil },
	}
}

// take does the turn's part of a step. It returns another only if the guard itself has failed.
func (t *Turn) take(step plan.Step) plan.Step {
	t.step = step
	switch step.Action {
	case plan.Ask:
		t.ask(step)
	case plan.Resume:
		t.resume(step)
	case plan.Deliver:
		if !t.deliver(step) {
			return t.Abort(core.Fault{Kind: core.Internal, Detail: "the outgoing bytes do not give the calls that were judged"})
		}
	case plan.Pass:
		t.pass(step.Verdict)
	case plan.Forward:
		t.forward(step.Verdict)
	case plan.Refuse:
		t.refuse(step)
	}
	if step.Asks() {
		t.attempts = slices.DeleteFunc(t.attempts, func(a *attempt) bool { return a == t.current || !t.state.Keeps(a.verdict.Reply) })
	} else if step.Action != plan.Approve {
		t.Record.Habits = t.state.Habits()
		t.settle(false)
	}
	return step
}

// attemptOf returns the attempt that a verdict is on.
func (t *Turn) attemptOf(v *judge.Verdict) *attempt {
	return t.attempts[slices.IndexFunc(t.attempts, func(a *attempt) bool { return a.verdict.Reply == v.Reply })]
}

// misfit says why a verdict on the attempt could not be delivered after what the client has been shown, or is nil.
func (a *attempt) misfit(v *judge.Verdict) *core.Fault {
	if a.staged == nil {
		return nil
	}
	return a.staged.Misfit(v)
}

// KeepAlive opens the response if need be, and writes something harmless to it.
func (t *Turn) KeepAlive() {
	switch {
	case t.Record.Outcome != "" || t.Policy.Hold == policy.HoldNone: // bytes that are forwarded may stop inside a frame
	case t.step.Action == plan.Approve:
		t.stage.KeepAlive(t.attemptOf(t.step.Verdict).staged)
	default:
		t.stage.KeepAlive(t.current.staged)
	}
}

// Take returns the bytes that are ready for the client. They are valid until the Turn is next used.
func (t *Turn) Take() []byte { return t.stage.Take() }

// Rest returns what follows the last bytes that Take returns. Only a stream that repeats a long call has any.
func (t *Turn) Rest() [][]byte { return t.stage.Rest }

// Output returns the media type of the client's response, and whether it is a stream.
func (t *Turn) Output() (contentType string, streams bool) { return t.stage.Output() }

// Footprint returns roughly how many bytes the turn keeps.
func (t *Turn) Footprint() int {
	n := t.stage.Kept() + t.current.reader.Footprint()
	for _, a := range t.attempts {
		if a.reader != nil {
			n += a.reader.Footprint()
		}
	}
	return n
}

// Progress returns a number that changes whenever the response that is being read brings more than keep-alives.
func (t *Turn) Progress() int { return t.current.reader.Progress() }

// Holding returns the calls that are being held back.
func (t *Turn) Holding() []assemble.HeldCall {
	if t.current == nil || t.current.staged == nil {
		return nil
	}
	return t.current.reader.Calls()
}
