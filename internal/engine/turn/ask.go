package turn

import (
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/engine/judge"
	"github.com/wholecall/wholecall/internal/engine/plan"
)

// next asks the plan what follows the verdict on an attempt, and does that.
func (t *Turn) next(a *attempt, v *judge.Verdict) Step {
	a.verdict = v
	cure := t.findCure(v)
	t.updateState()
	t.state.CureFits = cure.changes != nil
	step, state := plan.Next(t.state, v)
	t.state = state
	if standby := state.Standby(); standby != nil && standby.Reply == v.Reply {
		t.standby = a
	}

	switch step.Action {
	case plan.Ask:
		if step.Cures {
			t.apply(a, cure)
		}
		return t.ask(step)
	case plan.Resume:
		t.current = a
		t.Record.Attempts = append(t.Record.Attempts, AttemptRecord{Change: ChangeResume, Cap: t.last().Cap})
		return Step{Action: Ask, Resume: new(a.reader.Resumption(t.sent)), Backoff: step.Backoff}
	case plan.Deliver:
		return t.deliver(a, step)
	case plan.Forward:
		return t.forward(a, step.Verdict)
	}
	return t.refuse(step.Fault, step.Retry)
}

func (t *Turn) updateState() {
	s := &t.state
	s.Open, s.Shown, s.Forgotten, s.BudgetSpent = t.stage.IsOpen(), t.stage.Shown(), t.stage.HasForgotten(), t.BudgetSpent
}

// ask makes the next attempt's request.
func (t *Turn) ask(step plan.Step) Step {
	next := Step{Action: Ask, NextUpstream: step.Fallback, Backoff: step.Backoff, Wait: step.Wait}
	record := AttemptRecord{Cap: max(step.Change.Cap, t.Request.Cap), Change: changeName(step.Change)}
	t.sent = t.cured
	switch {
	case record.Change != "":
		next.Body = t.Dialect.Rewrite(t.cured, step.Change)
		for _, cure := range t.cures { // what was added may need them too
			next.Body, _ = history.Cure(t.History, next.Body, cure)
		}
		t.sent = withBody(t.cured, next.Body)
	case t.cures != nil:
		next.Body, record.Change = t.cured.Body.JSON(), ChangeCure
	}
	t.Record.Attempts = append(t.Record.Attempts, record)
	return next
}

func changeName(c core.Change) string {
	switch {
	case c.Feedback != nil:
		return ChangeFeedback
	case c.Continue != nil:
		return ChangeContinue
	case c.Cap > 0:
		return ChangeCap
	}
	return ""
}

func withBody(r *core.Request, body []byte) *core.Request {
	changed := *r
	changed.Body = core.NewBody(body)
	return &changed
}

// A remedy is a cure, and what it makes of the request.
type remedy struct {
	cure    core.Cure
	body    []byte
	changes []history.Change
}

// findCure returns the first untried cure of a rejection that changes the request, if there is one.
func (t *Turn) findCure(v *judge.Verdict) remedy {
	if v.Cause != judge.Rejected || t.History == nil || t.Policy.KeepHistory || t.Request.BodySigned {
		return remedy{}
	}
	for _, cure := range v.Reply.Ending.Cures {
		if slices.Contains(t.cures, cure) {
			continue
		}
		if body, changes := history.Cure(t.History, t.cured.Body.JSON(), cure); len(changes) > 0 {
			return remedy{cure, body, changes}
		}
	}
	return remedy{}
}

// apply cures the request that a was rejected for.
func (t *Turn) apply(a *attempt, r remedy) {
	if t.first == nil {
		t.first = a
	}
	t.cured, t.cures, t.healed = withBody(t.cured, r.body), append(t.cures, r.cure), append(t.healed, r.changes...)
}
