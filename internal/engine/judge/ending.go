package judge

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/wholecall/wholecall/args"
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/policy"
)

// ErrStall is a Stop's Err if the upstream fell silent.
var ErrStall = errors.New("the upstream fell silent")

// soundsAbnormal matches a finish that says by its words that it is no ordinary end, so that it is never taken for a habit.
var soundsAbnormal = regexp.MustCompile(`(?i)other|unknown|unspecified|err|fail|abort|cancel|interrupt|time|incomplete|limit|max|exceed|resource|invalid|malform|block|load`)

// judgeEnding returns the fault, and the ending, if the way in which the reply ended spoils it.
func (r Rules) judgeEnding(v *Verdict) (*core.Fault, string) {
	end, stop := v.Reply.Ending, v.Reply.Stop
	switch {
	case stop.Fault != nil:
		return stop.Fault, EndCut
	case stop.NoResponse && errors.Is(stop.Err, ErrStall):
		return fault(core.Stall, stop.Err.Error()), EndCut
	case stop.NoResponse:
		return fault(core.ConnectFailed, stop.Err.Error()), EndCut
	case stop.Status != 0:
		return r.judgeStatus(end, stop)
	case end.Class == core.Rejected:
		return fault(core.InBandError, end.Reason), EndFinal
	case end.Class == core.Cut && end.Fault != "":
		return fault(end.Fault, end.Reason), EndCut
	}

	hasCalls := len(v.Calls) > 0
	atCap := hasCalls && r.Cap > 0 && end.Usage.Output == r.Cap && r.Request.Choices <= 1
	r.doubtEnding(v)
	switch {
	case end.Class == core.Cut || !r.finished(v) && !atCap:
		return cutFault(end, stop.Err), EndCut
	case !hasCalls:
		return nil, EndClean
	case end.Class == core.Filtered:
		return fault(core.ContentFilter, finishIs(end)), EndFinal
	case end.Class == core.Capped:
		return fault(core.TokenCap, finishIs(end)), EndCapped
	case atCap:
		return fault(core.TokenCap, fmt.Sprintf("the output took all %d tokens that the request allows", r.Cap)), EndCapped
	case end.Class == core.Unknown && !r.isHabit(v, core.AbnormalFinish):
		return fault(core.AbnormalFinish, fmt.Sprintf("the finish reason %q is not known to be clean", end.Reason)), EndCut
	case broke(stop.Err): // some servers send a finish after each call, so more may have been on the way
		return cutFault(end, stop.Err), EndCut
	}
	return nil, EndClean
}

// doubtEnding notes a finish that is missing or unknown, after calls that are whole as they stand.
func (r Rules) doubtEnding(v *Verdict) {
	end, err := v.Reply.Ending, v.Reply.Stop.Err
	switch {
	case len(v.Calls) == 0 || broke(err):
	case end.Class == core.Silent && err != nil && !r.EOFIsClean && standWhole(v.Calls):
		v.Doubts.Add(core.CutStream)
	case end.Class == core.Unknown && !soundsAbnormal.MatchString(end.Reason) && standWhole(v.Calls):
		v.Doubts.Add(core.AbnormalFinish)
	}
}

func (r Rules) judgeStatus(end core.Ending, stop core.Stop) (*core.Fault, string) {
	httpError := fault(core.HTTPError, fmt.Sprintf("HTTP %d: %s", stop.Status, end.Reason))
	switch {
	case end.Fault == core.ServerParseError && r.Policy.Hold != policy.HoldNone:
		return fault(core.ServerParseError, httpError.Detail), EndCut
	case end.Class == core.Rejected || !core.Transient(stop.Status) && !stop.Retry:
		return httpError, EndFinal
	}
	return httpError, EndCut
}

func fault(kind core.FaultKind, detail string) *core.Fault {
	return &core.Fault{Kind: kind, Detail: detail}
}

func finishIs(end core.Ending) string { return fmt.Sprintf("the finish reason is %q", end.Reason) }

func broke(err error) bool { return err != nil && !errors.Is(err, io.EOF) }

// finished reports whether a response that may lack its finish still counts as ended.
func (r Rules) finished(v *Verdict) bool {
	class := v.Reply.Ending.Class
	switch {
	case class != core.NoFinish && class != core.Silent:
		return true
	case v.Reply.Output == 0 || class == core.Silent && (!r.EOFIsClean && !r.isHabit(v, core.CutStream) || !errors.Is(v.Reply.Stop.Err, io.EOF)):
		return false
	}
	return standWhole(v.Calls)
}

// isHabit reports whether a reply raises a doubt that this server has raised before.
func (r Rules) isHabit(v *Verdict, doubt core.FaultKind) bool {
	return slices.Contains(v.Doubts, doubt) && !r.isNoHabit(doubt)
}

// standWhole reports whether calls show for themselves that they are whole, which free-form input cannot.
func standWhole(calls []Judged) bool {
	return !slices.ContainsFunc(calls, func(c Judged) bool {
		return c.Draft.Unfinished || c.FreeForm || args.Classify(c.Raw).State != args.Whole
	})
}

func cutFault(end core.Ending, err error) *core.Fault {
	switch {
	case errors.Is(err, ErrStall):
		return fault(core.Stall, err.Error())
	case broke(err):
		return fault(core.CutStream, "the connection broke: "+err.Error())
	case end.Class == core.Cut && end.Reason != "":
		return fault(core.CutStream, end.Reason)
	}
	return fault(core.CutStream, "the response ended without a finish")
}
