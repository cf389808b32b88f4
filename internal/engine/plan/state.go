package plan

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/judge"
	"github.com/wholecall/wholecall/internal/engine/schema"
	"github.com/wholecall/wholecall/policy"
)

// A State is all that a turn has been through. It is plain data, and is passed by value.
type State struct {
	Setup
	Facts

	WantsCall  bool // the request has feedback that asks for a call
	Followed   bool // the request is no longer the client's turn, but the one after a faulty reply
	wroteEmpty bool // an earlier attempt wrote {} for a tool that requires more

	upstream                      int // the one in use
	attempts, cures               int
	freeRequests                  int // those for a thread, which cost no attempt
	resumes, idleResumes          int
	contentFaults, pauses         int
	cuts, silentEnds              int // on this upstream; a silent end is a cut after whole calls, which may be a habit
	failures                      int // cuts and content faults on this upstream
	resumedAt, cutAt              int // in the latest reply's output, and in its arguments
	pausedForGateway, neverResume bool
	accepted, serverActed, opaque bool // by any attempt so far
	threadMovedOn                 bool // see follow.go
	unanswered                    []string
	onlyStreams, capRejected      bool // as a rejection has shown
	endedSilently                 bool // the latest reply ended in good order, and without a finish
	habits                        Habits
	doubted                       []string // the tools that the latest reply with a doubt called
	asked                         [judge.Hopeless]bool

	change    core.Change
	original  core.Fault     // what the latest attempt was to set right
	faulty    *judge.Verdict // the latest reply, if a rejection of the next request may lead back to it
	standby   *judge.Verdict
	rejection *judge.Verdict // the first that a cure followed
}

// Rules returns what the reply to the latest request is to be judged by.
func (s State) Rules(schemas *schema.Cache) judge.Rules {
	return judge.Rules{
		Request: s.Request, Policy: s.Policy, Schemas: schemas, NewID: core.NewCallID,
		Cap: cmp.Or(s.change.Cap, s.Request.Cap), TrustsEmpty: s.wroteEmpty, Habits: s.trusted(),
		EOFIsClean: s.Upstreams[s.upstream].EOFIsClean || s.habits.EndsSilently,
	}
}

// Standby returns the verdict that would be delivered for want of a better one, or nil.
func (s State) Standby() *judge.Verdict { return s.standby }

// Keeps reports whether a later step may come back to a reply.
func (s State) Keeps(reply *core.Reply) bool {
	return slices.ContainsFunc([]*judge.Verdict{s.standby, s.rejection, s.faulty}, func(v *judge.Verdict) bool { return v != nil && v.Reply == reply })
}

// Accepted reports whether an upstream has begun to answer an earlier attempt.
func (s State) Accepted() bool { return s.accepted }

// HasRetried reports whether the turn has had its retries, so that the client's own would multiply them.
func (s State) HasRetried() bool { return s.attempts > 1 || !s.attemptsLeft() }

// learn takes from a verdict what holds for the rest of the turn.
func (s *State) learn(v *judge.Verdict) {
	reply := v.Reply
	s.accepted = s.accepted || reply.Stop.Accepted() || reply.Ending.Fault == core.ServerParseError
	s.serverActed = s.serverActed || reply.Ending.ServerActed
	s.opaque = s.opaque || s.isOpaque(reply.Binding)
	s.endedSilently = reply.Ending.Class == core.Silent && errors.Is(reply.Stop.Err, io.EOF)
	s.threadMovedOn = s.threadMovedOn || s.accepted && reply.Ending.AlreadyStored
	if reply.Stop.Accepted() {
		s.faulty, s.unanswered = nil, nil
		if v.Cause == judge.Capped || s.Request.Storage == core.InThread {
			s.faulty = v
		}
	}
	s.unanswered = slices.Concat(s.unanswered, reply.Ending.Unanswered)
	s.learnHabits(v)
	s.neverResume = s.neverResume || s.ResumeFailed
	if !s.StandbyFits || v.Cause == judge.Denied { // what was wrong before a denial must not come back after it
		s.standby = nil
	}
	if candidate := cmp.Or(v.Repaired, v); s.Fits && s.rank(candidate) > 0 && !continuesWithNothing(*s, v) && !canResume(*s, v) {
		if s.standby == nil || s.rank(candidate) >= s.rank(s.standby) {
			s.standby = candidate
		}
	}
}

// rank says how good a verdict is as a standby. At 0 it cannot be delivered.
func (s State) rank(v *judge.Verdict) int {
	switch {
	case v.Cause == judge.Slip && s.forbidding(v) != nil:
		return 0
	case v.Cause == judge.Whole && !v.IsRepaired(), v.Cause == judge.Doubted && slices.Contains(v.Doubts, core.StartedOver):
		return 0
	}
	return 1 + slices.Index([]judge.Cause{judge.Empty, judge.Capped, judge.Leak, judge.Whole, judge.Slip, judge.Doubted}, v.Cause)
}

func (s State) isOpaque(b core.Binding) bool {
	return b == core.BindOpaque || b >= core.BindItem && s.Policy.NoContinueSigned
}

// Signed reports whether the client has been shown part of an output that has to stay as one attempt wrote it.
func (s State) Signed() bool { return s.Shown.Output > 0 && (s.opaque || s.isOpaque(s.Shown.Binding)) }

// bound reports whether what has been shown, or the connection, rules out another attempt.
func (s State) bound() bool { return s.Signed() || s.Forgotten || s.Previewed || s.Stranded }

// actedOn reports whether the server may have acted on the request.
func (s State) actedOn() bool {
	return s.serverActed || s.accepted && (s.Request.ServerMayAct || s.Request.Storage == core.InConversation)
}

// mayRepeat reports whether the request can be sent again at all.
func (s State) mayRepeat() bool {
	return !s.bound() && !s.actedOn() && s.Policy.Hold != policy.HoldNone
}

// mayUnstream reports whether a request for a stream can be changed into one for a document.
func (s State) mayUnstream() bool {
	r := s.Request
	return r.Stream && r.MayCall() && !r.OnlyStreams && !s.onlyStreams && !r.BodySigned && s.Policy.Hold != policy.HoldNone
}

func (s State) attemptsLeft() bool { return s.attempts < s.Policy.Attempts && !s.Lessons.IsRetry }

func (s State) hasFallback() bool { return s.upstream+1 < len(s.Upstreams) }

// changed reports whether the request that was last sent asks for something other than the client's does.
func (s State) changed() bool {
	return s.change.Feedback != nil || s.change.Cap > 0 || s.change.Continue != nil || s.Followed
}

// culprit returns the fault that the model or the client is told of.
func (s State) culprit(v *judge.Verdict) core.Fault {
	switch {
	case v.Cause == judge.Slip || v.Cause == judge.Denied:
		return *cmp.Or(s.forbidding(v), s.correctable(v), v.Blocking())
	case v.Cause == judge.Whole || continuesWithNothing(s, v) && v.Cause == judge.Empty || v.Cause == judge.Rejected && s.changed():
		return s.original
	}
	return *cmp.Or(find(v, func(f core.Fault) bool { return f.Kind == core.OverLimit }), v.Blocking())
}

// forbidding returns the first slip that rules out even a flagged delivery.
func (s State) forbidding(v *judge.Verdict) *core.Fault {
	return find(v, func(f core.Fault) bool { return f.IsForbidden(s.Policy) })
}

// correctable returns the first slip that the policy would have the model correct.
func (s State) correctable(v *judge.Verdict) *core.Fault {
	return find(v, func(f core.Fault) bool {
		return f.Kind != core.SchemaUnchecked && s.Policy.Rule(f.Tool).Schema == policy.SchemaRetry
	})
}

// find returns the first fault that matches and is not mended.
func find(v *judge.Verdict, matches func(core.Fault) bool) *core.Fault {
	if i := slices.IndexFunc(v.Faults, func(f core.Fault) bool { return !f.Mended && matches(f) }); i >= 0 {
		return &v.Faults[i]
	}
	return nil
}
