package turn

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/args"
	"github.com/wholecall/wholecall/internal/core"
)

// checkTools holds whole calls against the declared tools and the policy for them.
func (r *Reader) checkTools(v *Verdict) {
	if len(v.Calls) == 0 && r.Request.MustCall && r.Policy.Schema != core.SchemaOff && v.End.Class == core.Clean && !v.End.ServerCalls {
		v.Faults = append(v.Faults, core.Fault{Kind: core.ToolChoice, Detail: "the request demands a tool call, and none was made"})
	}
	for i := range v.Calls {
		if c := &v.Calls[i]; !c.Repeated {
			for _, f := range r.checkTool(v, c) {
				f.Tool, f.Call = c.Name, i+1
				v.Faults = append(v.Faults, f)
			}
		}
	}
}

func (r *Reader) checkTool(v *Verdict, c *Judged) []core.Fault {
	req, rule, tool := r.Request, r.Policy.Rule(c.Name), r.calls.tools.find(c.Name)
	switch {
	case rule.Deny:
		return []core.Fault{{Kind: core.DeniedTool, Detail: "policy does not allow this tool"}}
	case rule.Schema == core.SchemaOff || c.BuiltIn:
		return nil
	case tool == nil && len(req.Tools) > 0 && !req.MoreTools:
		return []core.Fault{{Kind: core.UnknownTool, Detail: "no such tool is declared; there are: " + list(r.calls.tools.names())}}
	case req.Allowed != nil && !slices.Contains(req.Allowed, c.Name):
		return []core.Fault{{Kind: core.ToolChoice, Detail: "the request allows only: " + list(req.Allowed)}}
	case tool == nil || tool.Schema == nil || c.FreeForm:
		return nil
	}

	var faults []core.Fault
	s := r.Schemas.Get(tool.Schema)
	violation, err := s.Check(c.Args)
	if violation != nil {
		if unwrapped, paths := s.Unwrap(c.Args); len(paths) > 0 {
			c.Args = unwrapped
			faults = append(faults, core.Fault{Kind: core.StringifiedNested, Path: paths[0], Mended: true})
			violation, err = s.Check(c.Args)
		}
	}
	if err != nil {
		v.Warnings = append(v.Warnings, fmt.Sprintf("the schema of %s was not checked: %v", c.Name, err))
	}
	if violation != nil {
		faults = append(faults, core.Fault{Kind: core.SchemaViolation, Path: violation.Path, Detail: violation.Message})
	}
	return faults
}

func list(names []string) string {
	const most = 40
	if len(names) > most {
		return strings.Join(names[:most], ", ") + ", …"
	}
	return strings.Join(names, ", ")
}

// Repair returns v with its truncated calls closed, or nil if the policy or the calls do not
// allow that. Tools whose rule says last-resort count only if lastResort is set.
func (r *Reader) Repair(v *Verdict, lastResort bool) *Verdict {
	if r.stop != nil || v.Ending != EndClean && v.Ending != EndCut {
		return nil
	}
	repaired := &Verdict{Ending: v.Ending, End: v.End, Text: v.Text, Calls: slices.Clone(v.Calls), promotedAt: -1}
	closed := false
	for i := range repaired.Calls {
		c := &repaired.Calls[i]
		if c.fault == nil {
			continue
		}
		mode := r.Policy.Rule(c.Name).Repair
		if c.fault.Kind != core.Truncated || c.FreeForm || mode != core.RepairFirst && (mode != core.RepairLastResort || !lastResort) {
			return nil
		}
		result, err := args.Repair(c.Raw, r.argsOptions(c))
		if err != nil || !slices.ContainsFunc(result.Edits, func(e args.Edit) bool { return e.Lossy }) {
			return nil
		}
		c.Args, c.fault, closed = result.Text, nil, true
		if identify(c, repaired.Calls[:i]); c.fault != nil {
			return nil
		}
		for _, f := range editFaults(result.Edits) {
			f.Tool, f.Call = c.Name, i+1
			repaired.Faults = append(repaired.Faults, f)
		}
	}
	if r.checkTools(repaired); !closed || repaired.Blocking() != nil {
		return nil
	}
	return repaired
}
