// Package judge says what a Reply amounts to. It changes nothing that it is given.
package judge

import (
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/schema"
	"github.com/wholecall/wholecall/policy"
)

// Edition rises with each release that judges some bytes differently. The audit holds
// a turn of another edition to the promise alone, and not to today's list of faults.
const Edition = 2

// Rules are what a Reply is judged by.
type Rules struct {
	Request *core.Request
	Policy  *policy.Policy
	Schemas *schema.Cache
	NewID   func() string // for a call that needs one

	Cap        int  // the output token limit of the request that was answered
	EOFIsClean bool // the upstream is known to end healthy streams without a finish
	// TrustsEmpty takes a written {} for what the model meant, although the tool requires more.
	// Servers also write it for a call that was cut, so it is trusted only when it comes again.
	TrustsEmpty bool
	// Habits are the doubts that this server has raised before, and which are therefore no reason to ask again.
	Habits core.FaultKinds
}

// A Cause is the sort of a Verdict, by which the next step is chosen.
type Cause uint8

// The causes.
const (
	Whole       Cause = iota // nothing is wrong that is not mended
	Filtered                 // a filter or a refusal stopped a turn with calls
	Rejected                 // the provider's error is final
	Unavailable              // no response, or a transient HTTP error
	Cut                      // the response did not arrive whole
	Broken                   // a call has no sure reading
	Capped                   // the token limit stopped a turn with calls
	Slip                     // whole calls do not fit the tools
	Denied                   // the policy or the program turns a whole call down
	Doubted                  // the calls are whole, but an oddity suggests that one is missing or doubled
	Leak                     // a call is spelled out as text
	Empty                    // there is neither text nor call
	Hopeless                 // the guard stopped reading, and would again
)

// The endings of a Verdict, as reports spell them.
const (
	EndClean  = "clean"
	EndCut    = "cut"
	EndCapped = "capped"
	EndFinal  = "final"
)

// A Verdict is what one attempt amounts to.
type Verdict struct {
	Reply  *core.Reply
	Cause  Cause
	Ending string
	Calls  []Judged

	// Faults lists all that was found, mended or not.
	Faults   []core.Fault
	Warnings []string

	// Doubts lists the oddities of the Ending and of the calls: see core.Ending.Doubts.
	Doubts core.FaultKinds

	// Promoted is set if Calls were spelled out as text, from the offset PromotedAt on.
	Promoted   bool
	PromotedAt int

	// Repaired is the verdict with its truncated calls closed, where the policy and the calls allow
	// that. RepairsFirst is set if the policy would rather have that than another attempt.
	Repaired     *Verdict
	RepairsFirst bool
}

// Blocking returns the first fault that was not mended, or nil if the turn can go out as whole.
func (v *Verdict) Blocking() *core.Fault {
	if i := slices.IndexFunc(v.Faults, func(f core.Fault) bool { return !f.Mended }); i >= 0 {
		return &v.Faults[i]
	}
	return nil
}

// WroteEmpty reports whether the only reason to call it Broken may be a written {}: see Rules.TrustsEmpty.
func (v *Verdict) WroteEmpty() bool {
	return v.Cause == Broken && slices.ContainsFunc(v.Calls, func(c Judged) bool { return c.Broken != nil && core.IsEmptyObject(c.Raw) })
}

// Released returns the calls that a client gets if v is delivered.
func (v *Verdict) Released() (calls []core.Call) {
	for _, c := range v.Calls {
		if !v.Withholds() && !c.Repeated {
			calls = append(calls, c.Call)
		}
	}
	return calls
}

// IsRepaired reports whether a call in v was closed, which changes its meaning.
func (v *Verdict) IsRepaired() bool {
	return slices.ContainsFunc(v.Faults, func(f core.Fault) bool { return f.Lossy })
}

// Withholds reports whether the ending rules out the calls, although the rest can be delivered.
func (v *Verdict) Withholds() bool { return v.Ending == EndCapped || v.Ending == EndFinal }

func (v *Verdict) mend(kind core.FaultKind) {
	v.Faults = append(v.Faults, core.Fault{Kind: kind, Mended: true})
}

// add lists the faults of the call at an index.
func (v *Verdict) add(index int, faults ...core.Fault) {
	for _, f := range faults {
		f.Tool, f.Call = v.Calls[index].Name, index+1
		v.Faults = append(v.Faults, f)
	}
}

// Reply judges a reply: first its ending, then each call's arguments, and last the declared tools.
func Reply(reply *core.Reply, r Rules) *Verdict {
	v := &Verdict{Reply: reply, Ending: EndClean, Doubts: slices.Clone(reply.Ending.Doubts)}
	end := reply.Ending
	r.readCalls(v)
	if fault, ending := r.judgeEnding(v); fault != nil {
		v.Ending, v.Faults = ending, []core.Fault{placed(*fault, v.Calls)}
		if !slices.Contains(v.Doubts, fault.Kind) { // the reply is faulty beyond doubt
			v.Doubts = nil
		}
	} else if len(v.Calls) > 0 || end.Class != core.Capped && end.Class != core.Filtered && end.Class != core.Unknown {
		r.judgeContent(v)
	} else {
		v.addMended() // a turn without calls, and markup in it is not known to end the message
	}
	v.Cause = causeOf(v)
	v.Repaired, v.RepairsFirst = r.repair(v)
	return v
}

func (r Rules) judgeContent(v *Verdict) {
	if len(v.Calls) == 0 {
		r.findLeak(v)
	}
	end := v.Reply.Ending
	if len(v.Calls) == 0 && end.ToolFinish && end.Class == core.Clean {
		v.Ending, v.Faults = EndCut, []core.Fault{{Kind: core.FinishWithoutCalls, Detail: finishIs(end) + ", but no call came"}}
	}
	if v.Blocking() == nil {
		v.addMended()
		r.checkTurn(v)
		r.checkTools(v)
	}
	if v.Blocking() == nil && !v.Promoted && slices.ContainsFunc(v.Calls, isEmptyCall) {
		r.findLeak(v) // beside any other call, markup is only text
	}
	if i := slices.IndexFunc(v.Doubts, r.isNoHabit); i >= 0 && v.Blocking() == nil && len(v.Calls) > 0 {
		v.Faults = slices.DeleteFunc(v.Faults, func(f core.Fault) bool { return f.Kind == v.Doubts[i] })
		v.Faults = append(v.Faults, core.Fault{Kind: v.Doubts[i], Detail: "a call may be missing or doubled"})
	}
	if len(v.Calls) > 0 && r.Request.Storage == core.InThread && len(r.Request.Tools) == 0 {
		v.Warnings = append(v.Warnings, "the calls were not checked against their tools, which only a thread's first request declares")
	}
}

func (r Rules) isNoHabit(doubt core.FaultKind) bool { return !slices.Contains(r.Habits, doubt) }

// addMended lists what is set right in the response as a whole.
func (v *Verdict) addMended() {
	end, hasCalls := v.Reply.Ending, len(v.Calls) > 0 && !v.Promoted
	for _, kind := range end.Mended {
		v.mend(kind)
	}
	if end.Class == core.Silent || end.Class == core.NoFinish && hasCalls {
		v.mend(core.TerminatorMissing)
	} else if (end.PlainFinish || end.Class == core.Unknown) && hasCalls {
		v.mend(core.FinishMismatch)
	}
}

// placed puts a fault of the ending at the end of the last call, if there is one.
func placed(f core.Fault, calls []Judged) core.Fault {
	if n := len(calls); n > 0 && f.Call == 0 {
		last := calls[n-1]
		f.Tool, f.Call, f.Offset = last.Name, n, len(last.Raw)
		if last.Broken != nil {
			f.Path = last.Broken.Path
		}
	}
	return f
}

func causeOf(v *Verdict) Cause {
	fault, stop := v.Blocking(), v.Reply.Stop
	switch {
	case fault == nil:
		return Whole
	case fault.Kind == core.ContentFilter:
		return Filtered
	case v.Ending == EndFinal:
		return Rejected
	case v.Ending == EndCapped:
		return Capped
	case stop.NoResponse || fault.Kind == core.HTTPError:
		return Unavailable
	case slices.ContainsFunc(v.Faults, isHopeless):
		return Hopeless
	case fault.Kind.Transport():
		return Cut
	case slices.ContainsFunc(v.Faults, func(f core.Fault) bool { return f.Kind == core.DeniedTool }):
		return Denied
	case slices.Contains(v.Doubts, fault.Kind):
		return Doubted
	case fault.Kind.Slip():
		return Slip
	case fault.Kind == core.TextLeak:
		return Leak
	case fault.Kind == core.EmptyTurn:
		return Empty
	}
	return Broken
}

func isHopeless(f core.Fault) bool {
	return f.Kind == core.OverLimit || f.Kind == core.SignedSplice || f.Kind == core.NotTheAPI
}

// Spoiled returns v for an attempt that cannot be delivered, for a fault that its own bytes do not show.
func Spoiled(v *Verdict, f core.Fault) *Verdict {
	return &Verdict{Reply: v.Reply, Cause: Hopeless, Ending: v.Ending, Calls: v.Calls, Faults: append([]core.Fault{f}, v.Faults...)}
}

// TurnedDown returns v with each of its calls turned down, for a reason that the program which runs the turn gave.
func TurnedDown(v *Verdict, reason error) *Verdict {
	denied := *v
	denied.Cause, denied.Faults = Denied, slices.DeleteFunc(slices.Clone(v.Faults), func(f core.Fault) bool { return f.Lossy })
	for i, c := range v.Calls {
		if !c.Repeated {
			denied.add(i, core.Fault{Kind: core.NotApproved, Detail: reason.Error()})
		}
	}
	return &denied
}
