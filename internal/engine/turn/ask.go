package turn

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/engine/judge"
	"github.com/wholecall/wholecall/internal/engine/plan"
)

// ask writes the request for a new attempt.
func (t *Turn) ask(step plan.Step) {
	switch {
	case len(t.Record.Attempts) == 0:
		t.prepare(step)
	case step.Follow != nil:
		a := t.attemptOf(step.Verdict)
		t.base = withBody(t.base, a.followedBy(step.Follow))
		if end := step.Verdict.Reply.Ending; end.ServerActed || end.ServerCalls {
			a.staged.ShowAllButCalls()
		}
	case step.Cures != nil:
		t.base, t.Record.Cures = withBody(t.base, t.cure.body), append(t.Record.Cures, step.Cures...)
		t.Record.Cured = append(t.Record.Cured, t.cure.changes...)
	}

	sent, change := t.base, changeName(step.Change)
	if change != "" {
		body := t.Dialect.Rewrite(t.base, step.Change)
		for _, cure := range t.Record.Cures { // what was added may need them too
			body, _ = history.Cure(t.History, body, cure)
		}
		sent = withBody(t.base, body)
	}
	switch {
	case t.state.Followed:
		change = ChangeFeedback
	case t.Record.Cured != nil:
		change = cmp.Or(change, ChangeCure)
	}
	t.Outgoing = core.Outgoing{Method: http.MethodPost}
	if d, ok := t.Dialect.(core.PathUnstreamer); ok && step.Change.Unstreamed {
		t.Outgoing.Path, t.Outgoing.Query = d.UnstreamedPath(t.Request.Path, t.Request.Query)
	}
	if sent != t.Request {
		t.Outgoing.Body = sent.Body.JSON()
	}
	n := len(t.Record.Attempts)
	t.current = &attempt{first: n, last: n, sent: sent}
	t.Record.Attempts = append(t.Record.Attempts, AttemptRecord{Change: change, Cap: cmp.Or(step.Change.Cap, t.Request.Cap)})
}

// prepare makes the changes that a request gets before any upstream has seen it.
func (t *Turn) prepare(step plan.Step) {
	if restorer, ok := t.Dialect.(core.Restorer); ok && !t.Request.BodySigned {
		if body := restorer.Restore(t.base.Body.JSON()); body != nil {
			t.base = withBody(t.base, body)
		}
	}
	if !step.Prepare {
		return
	}
	if !t.Policy.KeepHistory && t.History != nil {
		body, changes := t.base.Body.JSON(), []history.Change(nil)
		if t.Policy.HealFirst {
			body, changes = history.Heal(t.History, body, history.Options{DropErrors: t.Policy.DropErrors})
		} else {
			body, changes = history.DropErrors(t.History, body, t.Policy.DropErrors)
		}
		for _, cure := range step.Cures {
			cured, more := history.Cure(t.History, body, cure)
			body, changes = cured, append(changes, more...)
		}
		t.Record.Cures, t.Record.Healed = slices.Clip(step.Cures), changes
		if len(changes) > 0 {
			t.base = withBody(t.base, body)
		}
	}
	if asker, ok := t.Dialect.(core.ResumeAsker); ok && t.Policy.Resume {
		if body := asker.AskToResume(t.base, t.Header); body != nil {
			t.Request.Resumes = true
			t.base = withBody(t.base, body)
		}
	}
}

func (a *attempt) followedBy(f *core.Feedback) []byte { return a.reader.Follow(a.sent, f) }

// resume writes the request for the rest of a reply.
func (t *Turn) resume(step plan.Step) {
	t.current = t.attemptOf(step.Verdict)
	t.Outgoing = t.current.reader.Resumption(t.current.sent)
	t.Record.Attempts = append(t.Record.Attempts, AttemptRecord{Change: ChangeResume, Cap: t.last().Cap})
}

func changeName(c core.Change) string {
	switch {
	case c.Feedback != nil:
		return ChangeFeedback
	case c.Continue != nil:
		return ChangeContinue
	case c.Cap > 0:
		return ChangeCap
	case c.Unstreamed:
		return ChangeUnstreamed
	}
	return ""
}

func withBody(r *core.Request, body []byte) *core.Request {
	changed := *r
	changed.Body = core.NewBody(body)
	return &changed
}

// A cure is a core.Cure, and what it makes of the request.
type cure struct {
	core.Cure
	body    []byte
	changes []history.Change
}

// findCure returns the first untried cure of a rejection that changes the request, if there is one.
func (t *Turn) findCure(v *judge.Verdict) cure {
	if v.Cause != judge.Rejected || t.History == nil {
		return cure{}
	}
	for _, c := range v.Reply.Ending.Cures {
		c = history.Aim(t.History, t.base.Body.JSON(), c)
		if slices.Contains(t.Request.NoCures, c.Kind) {
			break // the client wants this rejection, so no lesser cure may hide it
		}
		if slices.Contains(t.Record.Cures, c) {
			continue
		}
		if body, changes := history.Cure(t.History, t.base.Body.JSON(), c); len(changes) > 0 {
			return cure{c, body, changes}
		}
	}
	return cure{}
}
