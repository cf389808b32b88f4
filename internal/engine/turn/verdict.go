package turn

import (
	"errors"
	"fmt"
	"io"

	"github.com/wholecall/wholecall/internal/core"
)

// The endings of a Verdict.
const (
	EndClean  = "clean"
	EndCut    = "cut"
	EndCapped = "capped"
	EndFinal  = "final"
)

// A Verdict is what one attempt amounts to.
type Verdict struct {
	Ending string
	End    core.Ending // as the decoder saw it
	Calls  []Judged
	Text   []byte // the first choice's

	// Faults lists all that was found, mended or not.
	Faults   []core.Fault
	Warnings []string

	promotedAt int // where in the text the calls were spelled out, or -1
}

// A Judged call has Args only if it has one sure reading.
type Judged struct {
	core.Call
	Raw      []byte // the arguments as they arrived
	Repeated bool   // a second copy of an earlier call, which is dropped

	draft *draft
	fault *core.Fault // why it has no Args
}

// SentID returns the id that the upstream gave the call, before any was minted.
func (c *Judged) SentID() string {
	if c.draft == nil {
		return ""
	}
	return c.draft.id
}

// Blocking returns the first fault that was not mended, or nil if the turn can go out as whole.
func (v *Verdict) Blocking() *core.Fault {
	for i := range v.Faults {
		if !v.Faults[i].Mended {
			return &v.Faults[i]
		}
	}
	return nil
}

func (v *Verdict) mend(kind core.FaultKind) {
	v.Faults = append(v.Faults, core.Fault{Kind: kind, Mended: true})
}

// A Stop says how the reading of a response came to an end.
type Stop struct {
	// Err is nil if the Reader needed no more, and io.EOF if the body ended in good order.
	Err error

	EOFIsClean bool // the upstream is known to end healthy streams without a finish
	Cap        int  // the output token limit of the request that was answered
}

// ErrStall is a Stop's Err if the upstream fell silent.
var ErrStall = errors.New("the upstream fell silent")

// Verdict judges the response. It is called once, after the last Feed.
func (r *Reader) Verdict(stop Stop) *Verdict {
	end := r.finish()
	v := &Verdict{Ending: EndClean, End: end, Text: r.tellings[0].text, promotedAt: -1}
	faults := r.readCalls(v)
	if len(v.Calls) == 0 && end.Class != core.Cut && end.Class != core.Rejected {
		faults = r.readLeak(v)
	}
	if fault := r.judgeEnding(v, stop); fault != nil {
		if n := len(v.Calls); n > 0 && fault.Call == 0 {
			fault.Tool, fault.Call, fault.Offset = v.Calls[n-1].Name, n, len(v.Calls[n-1].Raw)
			if damage := v.Calls[n-1].fault; damage != nil {
				fault.Path = damage.Path
			}
		}
		v.Faults = []core.Fault{*fault}
		return v
	}
	if end.Class == core.Capped || end.Class == core.Filtered || end.Class == core.Unknown {
		faults = nil // a turn without calls, and markup in it is not known to end the message
	}

	if v.Faults = faults; v.Blocking() != nil {
		return v
	}
	for _, kind := range end.Mended {
		v.mend(kind)
	}
	if end.Class == core.Bare || end.Class == core.Silent {
		v.mend(core.TerminatorMissing)
	} else if end.PlainFinish && len(r.calls.drafts) > 0 {
		v.mend(core.FinishMismatch)
	}
	r.checkTools(v)
	return v
}

// judgeEnding sets v.Ending, and returns the fault if the ending alone spoils the attempt.
func (r *Reader) judgeEnding(v *Verdict, stop Stop) *core.Fault {
	end, hasCalls := v.End, len(v.Calls) > 0
	atCap := hasCalls && stop.Cap > 0 && end.Usage.Output == stop.Cap && r.Request.Choices <= 1
	spoil := func(ending string, kind core.FaultKind, detail string) *core.Fault {
		v.Ending = ending
		return &core.Fault{Kind: kind, Detail: detail}
	}
	switch {
	case r.stop != nil:
		v.Ending = EndCut
		return r.stop
	case end.Class == core.Rejected:
		return spoil(EndFinal, core.InBandError, end.Reason)
	case end.Class == core.Cut && end.Fault != "":
		return spoil(EndCut, end.Fault, end.Reason)
	case end.Class == core.Cut || !r.finished(v, stop) && !atCap:
		kind, detail := describeCut(end, stop.Err)
		return spoil(EndCut, kind, detail)
	case !hasCalls && end.ToolFinish && end.Class == core.Clean:
		return spoil(EndCut, core.FinishWithoutCalls, fmt.Sprintf("the finish reason is %q, but no call came", end.Reason))
	case !hasCalls:
		return nil
	case end.Class == core.Filtered:
		return spoil(EndFinal, core.ContentFilter, fmt.Sprintf("the finish reason is %q", end.Reason))
	case end.Class == core.Capped:
		return spoil(EndCapped, core.TokenCap, fmt.Sprintf("the finish reason is %q", end.Reason))
	case atCap:
		return spoil(EndCapped, core.TokenCap, fmt.Sprintf("the output took all %d tokens that the request allows", stop.Cap))
	case end.Class == core.Unknown:
		return spoil(EndCut, core.AbnormalFinish, fmt.Sprintf("the finish reason %q is not known to be clean", end.Reason))
	}
	return nil
}

// finished reports whether a response that may lack its finish still counts as ended.
func (r *Reader) finished(v *Verdict, stop Stop) bool {
	switch {
	case v.End.Class != core.Bare && v.End.Class != core.Silent:
		return true
	case r.output == 0 || v.End.Class == core.Silent && (!stop.EOFIsClean || !errors.Is(stop.Err, io.EOF)):
		return false
	}
	for _, c := range v.Calls {
		if c.draft != nil && (c.draft.unfinished || !c.FreeForm && !standsWhole(c.Raw)) {
			return false
		}
	}
	return true
}

func describeCut(end core.Ending, err error) (core.FaultKind, string) {
	switch {
	case errors.Is(err, ErrStall):
		return core.Stall, err.Error()
	case err != nil && !errors.Is(err, io.EOF):
		return core.CutStream, "the connection broke: " + err.Error()
	case end.Class == core.Cut && end.Reason != "":
		return core.CutStream, end.Reason
	}
	return core.CutStream, "the response ended without a finish"
}
