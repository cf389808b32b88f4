package plan

import (
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/judge"
)

// Some requests cannot be sent again, because the server has acted on them or has stored their reply.
// A faulty reply is then followed: it is answered with error results in a further turn, as the client would do.

func canFollow(s State, v *judge.Verdict) bool {
	mustFollow := s.actedOn() || s.Request.Storage >= core.InThread
	worthIt := v.Cause == judge.Broken || !s.asked[v.Cause] && (s.forbidding(v) != nil || s.correctable(v) != nil)
	return mustFollow && worthIt && v.Ending == judge.EndClean && len(v.Calls) > 0 && s.attemptsLeft() && s.mayFollow(v)
}

func (s State) mayFollow(v *judge.Verdict) bool {
	return !s.Forgotten && !s.Stranded && !s.Request.BodySigned && s.Request.Choices <= 1 && s.CanFollow(v, s.answers(v))
}

// answers returns the feedback with which a reply is followed.
func (s State) answers(v *judge.Verdict) *core.Feedback {
	f := feedback(v, *v.Blocking(), results, true)
	for _, id := range s.unanswered {
		if !slices.ContainsFunc(f.Calls, func(c core.Call) bool { return c.ID == id }) {
			f.Calls, f.Results, f.Note = append(f.Calls, core.Call{ID: id}), append(f.Results, core.Mark+lostResult), ""
		}
	}
	return f
}

func follow(s *State, v *judge.Verdict) Step {
	s.asked[v.Cause], s.original, s.Followed = true, s.culprit(v), true
	s.wroteEmpty = s.wroteEmpty || v.WroteEmpty()
	s.WantsCall = v.Cause != judge.Denied && !s.Request.NoCalls && len(v.Calls) > 0
	s.change = core.Change{Cap: s.change.Cap, Unstreamed: s.change.Unstreamed}
	return s.ask(Step{Verdict: v, Follow: s.answers(v)})
}

// canFollowStored holds if a thread turns out to have the reply that was cut on its way here, or more of it than we saw.
func canFollowStored(s State, v *judge.Verdict) bool {
	end := v.Reply.Ending
	return (end.AlreadyStored || s.Followed && end.Unanswered != nil) && s.faulty != nil && s.freeRequests < maxCures && s.mayFollow(s.faulty)
}

// followStored takes the place of the request that was rejected, and so costs no attempt.
func followStored(s *State, _ *judge.Verdict) Step {
	s.freeRequests++
	s.attempts--
	return follow(s, s.faulty)
}

// threadIsStale holds if the thread no longer matches what the client has, which its SDK mends by replaying the history.
func threadIsStale(s State, v *judge.Verdict) bool {
	return s.Request.Storage == core.InThread && (s.threadMovedOn || s.Request.NamesState && v.Reply.Ending.Unanswered != nil)
}

func replay(s *State, v *judge.Verdict) Step {
	fault := s.original
	if fault.Kind == "" {
		fault = *v.Blocking()
	}
	return Step{Action: Refuse, Fault: fault, Retry: true, Replay: true}
}
