package judge

import (
	"slices"

	"github.com/wholecall/wholecall/args"
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/policy"
)

// repair returns v with its truncated calls closed, or nil if the policy or the calls do not
// allow that. It also reports whether the rule for each of them says first.
func (r Rules) repair(v *Verdict) (_ *Verdict, first bool) {
	if v.Reply.Stop.Fault != nil || v.Cause != Cut && v.Cause != Broken {
		return nil, false
	}
	repaired := &Verdict{Reply: v.Reply, Ending: v.Ending, Calls: slices.Clone(v.Calls)}
	first = true
	for i := range repaired.Calls {
		c := &repaired.Calls[i]
		if c.Broken == nil {
			continue
		}
		mode := r.Policy.Rule(c.Name).Repair
		if c.Broken.Kind != core.Truncated || c.FreeForm || mode != policy.RepairFirst && mode != policy.RepairLastResort {
			return nil, false
		}
		first = first && mode == policy.RepairFirst
		result, err := args.Repair(c.Raw, r.ArgsOptions(c.Name))
		if err != nil || !slices.ContainsFunc(result.Edits, func(e args.Edit) bool { return e.Lossy }) {
			return nil, false
		}
		c.Args, c.Edits, c.Broken, c.mended = result.Text, result.Edits, nil, nil
		repaired.add(i, c.faults()...)
		r.identify(c, repaired.Calls[:i])
		if c.Broken != nil {
			return nil, false
		}
	}
	if len(repaired.Faults) == 0 {
		return nil, false
	}
	r.checkTools(repaired)
	if repaired.Blocking() != nil {
		return nil, false
	}
	return repaired, first
}
