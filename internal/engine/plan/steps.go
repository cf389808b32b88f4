package plan

import (
	"cmp"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/judge"
)

// What the rows do. Each works on the copy of the State that Next returns.

func pass(_ *State, v *judge.Verdict) Step { return Step{Action: Pass, Verdict: v} }

func deliver(s *State, v *judge.Verdict) Step {
	if s.Policy.Approve != nil && len(v.Released()) > 0 {
		return Step{Action: Approve, Verdict: v}
	}
	return Step{Action: Deliver, Verdict: v}
}

func deliverRepaired(s *State, v *judge.Verdict) Step { return deliver(s, v.Repaired) }

func deliverStandby(s *State, _ *judge.Verdict) Step { return deliver(s, s.standby) }

func deliverUnfinished(_ *State, v *judge.Verdict) Step {
	return Step{Action: Deliver, Verdict: v, Unfinished: true}
}

// forward passes on the provider's error. If cures have not helped, that is the first.
func forward(s *State, v *judge.Verdict) Step {
	if v.Cause == judge.Rejected {
		v = cmp.Or(s.rejection, v)
	}
	return Step{Action: Forward, Verdict: v}
}

func refuse(s *State, v *judge.Verdict) Step {
	fault := s.culprit(v)
	// Clients retry what they would have retried without us, and what only they can retry.
	final := fault.Kind == core.OverLimit || fault.Kind == core.DeniedTool || fault.Kind == core.NotApproved || fault.Kind == core.NotTheAPI
	onlyClient := (s.bound() || s.outOfBudget(v)) && s.attemptsLeft() && !final && !s.actedOn()
	return Step{Action: Refuse, Fault: fault, Retry: fault.Kind.Transport() || fault.Kind == core.SchemaUnchecked || v.Cause == judge.Doubted || onlyClient}
}

func resume(s *State, v *judge.Verdict) Step {
	s.resumes++
	s.idleResumes++
	if v.Reply.Output > s.resumedAt {
		s.idleResumes, s.resumedAt = 0, v.Reply.Output
	}
	return Step{Action: Resume, Upstream: s.upstream, Verdict: v, Backoff: max(s.idleResumes-1, 0)}
}

// ask completes a step that makes another attempt. What the client was shown decides whether that is a continuation.
func (s *State) ask(step Step) Step {
	s.attempts++
	s.resumedAt, s.idleResumes = 0, 0
	if s.Shown.Binding >= core.BindItem && !s.Followed {
		s.change.Continue = slices.Clone(s.Shown.Blocks)
	}
	return s.request(step)
}

// request completes a step that sends the request with all its changes so far.
func (s *State) request(step Step) Step {
	step.Action, step.Upstream, step.Change = Ask, s.upstream, s.change
	step.Change.Unstreamed = s.unstreamed()
	if step.Change.Continue != nil && step.Change.Feedback != nil { // the shown blocks have its text
		feedback := *step.Change.Feedback
		feedback.Text, feedback.Reasoning, step.Change.Feedback = "", "", &feedback
	}
	return step
}

// unstreamed reports whether the request asks for a document where the client asked for a stream.
func (s State) unstreamed() bool {
	return (s.change.Unstreamed || s.Upstreams[s.upstream].Unstreamed) && s.mayUnstream()
}

func (s *State) pause() int {
	s.pauses++
	return s.pauses
}

func askCured(s *State, v *judge.Verdict) Step {
	s.cures++
	s.rejection = cmp.Or(s.rejection, v)
	return s.request(Step{Cures: []core.Cure{*s.Cure}})
}

// askStreamed takes the place of the request that was rejected, and so costs no attempt.
func askStreamed(s *State, _ *judge.Verdict) Step {
	s.onlyStreams = true
	return s.request(Step{})
}

// askWithinCap tries the highest cap that the rejection states, or else asks for smaller calls.
func askWithinCap(s *State, v *judge.Verdict) Step {
	s.capRejected = true
	if s.statesUsableCap(v) {
		s.change.Cap = v.Reply.Ending.MaxCap
		return s.ask(Step{})
	}
	s.change.Cap = 0
	return askOnce(s, s.faulty)
}

func askFallback(s *State, _ *judge.Verdict) Step {
	s.meet(s.upstream + 1)
	return s.ask(Step{})
}

func askAfterPause(s *State, v *judge.Verdict) Step {
	s.pausedForGateway = true
	return s.ask(Step{Backoff: s.pause(), Wait: waitOf(v)})
}

// askUnchanged follows a cut or a content fault, and adds no change of its own. The first retry is immediate.
func askUnchanged(s *State, v *judge.Verdict) Step {
	s.original, s.cutAt = s.culprit(v), cutAt(v)
	s.failures++
	movesOn := s.hasFallback() && (s.failures > 1 || s.outOfBudget(v) || waitOf(v) > maxRetryAfter)
	step := Step{Wait: waitOf(v)}
	if v.Cause == judge.Broken {
		s.contentFaults++
		s.wroteEmpty = s.wroteEmpty || v.WroteEmpty()
	} else {
		s.cuts++
	}
	switch {
	case movesOn:
		s.meet(s.upstream + 1)
		step.Wait = 0
	case v.Cause == judge.Cut && s.cuts > 1:
		step.Backoff = s.pause()
	}
	return s.ask(step)
}

// askAsLastResort tells the model what was wrong, and keeps the server's streaming parser out of the way.
func askAsLastResort(s *State, v *judge.Verdict) Step {
	if mayCorrect(*s, v) {
		s.correct(v, results)
	}
	return askUnstreamed(s, v)
}

func askUnstreamed(s *State, v *judge.Verdict) Step {
	s.change.Unstreamed = true
	return askUnchanged(s, v)
}

func askForSmallerCalls(s *State, v *judge.Verdict) Step {
	s.correct(v, smallerResults)
	return askUnchanged(s, v)
}

func askWithHigherCap(s *State, v *judge.Verdict) Step {
	s.change.Cap = s.higherCap()
	return askOnceUnchanged(s, v)
}

// askPastTheParser asks once more, and for a document where a streaming parser may have caused the fault. Only a slip gets feedback.
func askPastTheParser(s *State, v *judge.Verdict) Step {
	s.change.Unstreamed = s.change.Unstreamed || s.Request.ParserMaySlip
	if v.Cause == judge.Slip {
		return askOnce(s, v)
	}
	return askOnceUnchanged(s, v)
}

// askOnce puts a fault to the model, with feedback where that can be given.
func askOnce(s *State, v *judge.Verdict) Step {
	if mayCorrect(*s, v) {
		s.correct(v, results)
	}
	return askOnceUnchanged(s, v)
}

func askOnceUnchanged(s *State, v *judge.Verdict) Step {
	s.asked[v.Cause], s.original = true, s.culprit(v)
	return s.ask(Step{})
}

// correct adds feedback to the request.
func (s *State) correct(v *judge.Verdict, result func(*judge.Verdict, int) string) {
	fault := s.culprit(v)
	s.change.Feedback = feedback(v, fault, result, false)
	s.WantsCall = fault.Kind != core.DeniedTool && fault.Kind != core.NotApproved && !s.Request.NoCalls
}
