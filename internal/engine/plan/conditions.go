package plan

import (
	"cmp"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/judge"
	"github.com/wholecall/wholecall/policy"
)

// The conditions. None changes anything.

type condition func(State, *judge.Verdict) bool

func both(one, other condition) condition {
	return func(s State, v *judge.Verdict) bool { return one(s, v) && other(s, v) }
}

// passesUntouched holds for a receipt, and for any reply under a policy that forwards every byte.
func passesUntouched(s State, v *judge.Verdict) bool {
	return v.Reply.Stop.Receipt || s.Policy.Hold == policy.HoldNone && v.Reply.Stop.Accepted()
}

func fitsWhatWasShown(s State, _ *judge.Verdict) bool { return s.Fits }

// previewCanEnd holds if the rest of a call that is partly shown can follow as it came.
func previewCanEnd(s State, v *judge.Verdict) bool {
	return s.Previewed && s.Fits && (v.Cause == judge.Whole || s.rank(v) > 0)
}

// mayAsk is the gate that every further attempt passes.
func mayAsk(s State, v *judge.Verdict) bool {
	isStored := s.Request.Storage == core.InThread && s.Request.NamesState && v.Ending == judge.EndClean
	return s.attemptsLeft() && s.mayRepeat() && !isStored && (!s.outOfBudget(v) || s.hasFallback())
}

// outOfBudget reports whether the retry budget rules out this upstream. One whose reply has arrived whole is not failing.
func (s State) outOfBudget(v *judge.Verdict) bool {
	return s.BudgetSpent && (v.Cause == judge.Cut || v.Cause == judge.Unavailable)
}

// mayCorrect reports whether feedback can be given. Opaque output would be tied to
// a request that the client never made, and several choices have no one turn to answer.
func mayCorrect(s State, v *judge.Verdict) bool {
	return mayAsk(s, v) && !s.opaque && s.Request.Choices <= 1 && !s.Request.BodySigned
}

// answersOnlyFeedback holds for a reply that talks about feedback which the client never saw, in place of the call that it asked for.
func answersOnlyFeedback(s State, v *judge.Verdict) bool {
	return len(v.Calls) == 0 && s.WantsCall && standbyCanFollow(s, v) && v.Reply.Binding != core.BindOpaque
}

// continuesWithNothing holds for a continuation that adds nothing to a turn which had begun a call.
func continuesWithNothing(s State, v *judge.Verdict) bool {
	return s.change.Continue != nil && s.original.Call > 0 && s.change.Feedback == nil && len(v.Calls) == 0 && !v.Reply.Answered
}

// wantsAStream holds if a request for a document was rejected for being one.
func wantsAStream(s State, v *judge.Verdict) bool {
	return s.unstreamed() && strings.Contains(strings.ToLower(v.Reply.Ending.Reason), "stream") && s.mayRepeat()
}

// capWasTooHigh holds if the request that was rejected had a raised cap, and something else can be tried.
func capWasTooHigh(s State, v *judge.Verdict) bool {
	return s.change.Cap > 0 && s.faulty != nil && !s.threadMovedOn && !s.capRejected && (s.statesUsableCap(v) || mayCorrect(s, s.faulty))
}

// statesUsableCap reports whether a rejection states a highest cap that lies between the client's and the raised one.
func (s State) statesUsableCap(v *judge.Verdict) bool {
	return v.Reply.Ending.MaxCap > s.Request.Cap && v.Reply.Ending.MaxCap < s.change.Cap
}

// maxCures is how many cures are tried in one turn.
const maxCures = 3

func cureFits(s State, _ *judge.Verdict) bool {
	return s.Cure != nil && !s.Policy.KeepHistory && !s.Request.BodySigned && s.cures < maxCures &&
		s.mayRepeat() && !s.changed() && s.Shown.Output == 0
}

// maySendAgain is mayAsk for a request that got no 2xx. One that lets the server act must surely have been turned away.
func maySendAgain(s State, v *judge.Verdict) bool {
	stop := v.Reply.Stop
	turnedAway := stop.Unsent || stop.Status == http.StatusServiceUnavailable || stop.Status == http.StatusTooManyRequests
	return mayAsk(s, v) && (!s.Request.ServerMayAct || turnedAway)
}

func hasFallback(s State, _ *judge.Verdict) bool { return s.hasFallback() }

// maxRetryAfter is the longest that a turn waits at an upstream's request.
const maxRetryAfter = 10 * time.Second

// waitOf returns how long the upstream has asked us to wait, in a header or in its error.
func waitOf(v *judge.Verdict) time.Duration { return max(v.Reply.Stop.RetryAfter, v.Reply.Ending.Wait) }

func worthTheWait(s State, v *judge.Verdict) bool {
	return waitOf(v) <= maxRetryAfter || v.Cause != judge.Unavailable && s.hasFallback()
}

// worthAPause holds for a first gateway failure, and in an open stream, where the client can no longer be given the status.
func worthAPause(s State, v *judge.Verdict) bool {
	stop := v.Reply.Stop
	gateway := stop.NoResponse || stop.Status >= http.StatusBadGateway && stop.Status <= http.StatusGatewayTimeout
	return !stop.NoRetry && worthTheWait(s, v) && (s.Open || gateway && !s.pausedForGateway)
}

// clientResumes holds if the cut block is marked as such, for a client that asked for that. Policy still rules out tools.
func clientResumes(s State, v *judge.Verdict) bool {
	for _, c := range v.Calls {
		if rule := s.Policy.Rule(c.Name); rule.Deny || rule.Schema == policy.SchemaEnforce {
			return false
		}
	}
	return s.Request.ClientResumes && v.Reply.Ending.Resumable && !s.changed() && s.Policy.Approve == nil
}

// The most resumptions in a turn, and the most in a row that bring no output.
const (
	maxResumes     = 16
	maxIdleResumes = 2
)

func canResume(s State, v *judge.Verdict) bool {
	return v.Reply.Ending.Resumable && v.Reply.Stop.Fault == nil && !s.Request.ClientResumes && !s.neverResume && !s.Previewed &&
		s.resumes < maxResumes && s.idleResumes < maxIdleResumes
}

func repairsFirst(_ State, v *judge.Verdict) bool { return v.RepairsFirst }

// longCall is the least length at which a relay's limit is suspected.
const longCall = 2 << 10

// cutAtOnePlace holds if a long call has stopped within a tenth of where the one before did.
func cutAtOnePlace(s State, v *judge.Verdict) bool {
	at := cutAt(v)
	return min(at, s.cutAt) >= longCall && max(at, s.cutAt)-min(at, s.cutAt) <= at/10 && !s.hasFallback()
}

// cutAt returns how many bytes of arguments had come when they stopped short, or 0 if they did not.
func cutAt(v *judge.Verdict) (n int) {
	if last := len(v.Calls) - 1; last < 0 || v.Calls[last].Broken == nil || v.Calls[last].Broken.Kind != core.Truncated && v.Cause != judge.Cut {
		return 0
	}
	for _, c := range v.Calls {
		n += len(c.Raw)
	}
	return n
}

// brokenAgain holds before the last attempt if a content fault has come before, and at once where that step has helped.
func brokenAgain(s State, _ *judge.Verdict) bool {
	return s.contentFaults > 0 && s.attempts+1 == s.Policy.Attempts || s.habits.UnstreamedHelps && s.mayUnstream()
}

// parserThrew holds if a server reports inside a stream that it could not parse the call.
func parserThrew(s State, v *judge.Verdict) bool {
	return v.Reply.Ending.Fault == core.ServerParseError && v.Reply.Stop.Accepted() && s.Request.ParserMaySlip && s.mayUnstream()
}

func firstTime(s State, v *judge.Verdict) bool { return mayAsk(s, v) && !s.asked[v.Cause] }

func capCanRise(s State, _ *judge.Verdict) bool {
	return s.higherCap() > s.Request.Cap && !s.Request.BodySigned
}

// higherCap is twice the request's, so that both attempts together spend no more than three would.
func (s State) higherCap() int {
	if s.Policy.KeepMaxTokens {
		return s.Request.Cap
	}
	return min(2*s.Request.Cap, cmp.Or(s.Policy.MaxTokensCeiling, math.MaxInt))
}

// worthCorrecting holds if the policy asks about a slip. Without feedback the same request is worth
// sending only for a call that cannot be delivered, or for markup, which comes by chance.
func worthCorrecting(s State, v *judge.Verdict) bool {
	if forbidding := s.forbidding(v); forbidding != nil {
		return forbidding.Kind != core.SchemaUnchecked
	}
	f := s.correctable(v)
	return f != nil && (mayCorrect(s, v) || f.Kind == core.ParameterSwallowed || f.Kind == core.TokenEndsValue)
}

// standbyCanFollow rules out one from an earlier attempt after output that is tied to a later one.
func standbyCanFollow(s State, v *judge.Verdict) bool {
	return s.standby != nil && (s.standby.Reply == v.Reply || !s.bound() || s.Followed && !s.Forgotten)
}

// providersErrorStands holds if the provider's own error says more than ours would, and is not about a request that we changed.
func providersErrorStands(s State, v *judge.Verdict) bool {
	end := v.Reply.Ending
	switch v.Cause {
	case judge.Rejected:
		return !s.changed()
	case judge.Unavailable:
		return !s.Open && !v.Reply.Stop.NoResponse
	case judge.Cut:
		return end.Error != nil && (s.Open && s.attempts == 1 && len(v.Calls) == 0 || end.Wait > maxRetryAfter)
	case judge.Broken: // clients read such an error, and do not retry it
		return end.Fault == core.ServerParseError && end.Status != 0 && !core.Transient(end.Status)
	}
	return false
}
