package turn

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/args"
	"github.com/wholecall/wholecall/internal/event"
	"github.com/wholecall/wholecall/internal/schema"
)

// checkTools holds whole calls against the declared tools and the policy for them.
func (r *Reader) checkTools(v *Verdict) {
	if len(v.Calls) == 0 && r.Request.MustCall && r.Policy.Schema != schemaOff && v.End.Class == event.Clean && !v.End.ServerCalls {
		v.Faults = append(v.Faults, event.Fault{Kind: event.ToolChoice, Detail: "the request demands a tool call, and none was made"})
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

func (r *Reader) checkTool(v *Verdict, c *Judged) []event.Fault {
	req, rule, tool := r.Request, r.Policy.rule(c.Name), r.calls.tools.find(c.Name)
	switch {
	case rule.Deny:
		return []event.Fault{{Kind: event.DeniedTool, Detail: "policy does not allow this tool"}}
	case rule.Schema == schemaOff || c.BuiltIn:
		return nil
	case tool == nil && len(req.Tools) > 0 && !req.MoreTools:
		return []event.Fault{{Kind: event.UnknownTool, Detail: "no such tool is declared; there are: " + list(r.calls.tools.names())}}
	case req.Allowed != nil && !slices.Contains(req.Allowed, c.Name):
		return []event.Fault{{Kind: event.ToolChoice, Detail: "the request allows only: " + list(req.Allowed)}}
	case tool == nil || tool.Schema == nil || c.FreeForm:
		return nil
	}

	var faults []event.Fault
	s := r.Schemas.Get(tool.Schema)
	violation, err := c.draft.check(s, c.Args)
	if violation != nil {
		if unwrapped, paths := s.Unwrap(c.Args); len(paths) > 0 {
			c.Args = unwrapped
			faults = append(faults, event.Fault{Kind: event.StringifiedNested, Path: paths[0], Mended: true})
			violation, err = s.Check(c.Args)
		}
	}
	if err != nil {
		v.Warnings = append(v.Warnings, fmt.Sprintf("the schema of %s was not checked: %v", c.Name, err))
	}
	if violation != nil {
		faults = append(faults, event.Fault{Kind: event.SchemaViolation, Path: violation.Path, Detail: violation.Message})
	}
	return faults
}

// A schemaCheck is a check that was made before the turn ended, and its result.
type schemaCheck struct {
	schema    *schema.Schema
	args      []byte
	violation *schema.Violation
	err       error
}

// checkAhead checks a call that looks whole against its schema.
func (r *Reader) checkAhead(d *draft) {
	tool, rule := r.calls.tools.find(d.name.first), r.Policy.rule(d.name.first)
	if tool != nil && tool.Schema != nil && !rule.Deny && rule.Schema != schemaOff {
		d.checked = schemaCheck{schema: r.Schemas.Get(tool.Schema), args: d.text}
		d.checked.violation, d.checked.err = d.checked.schema.Check(d.text)
	}
}

// check is s.Check, unless checkAhead has done just that. A call promoted from text has a nil draft.
func (d *draft) check(s *schema.Schema, object []byte) (*schema.Violation, error) {
	if d != nil && d.checked.schema == s && bytes.Equal(d.checked.args, object) {
		return d.checked.violation, d.checked.err
	}
	return s.Check(object)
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
		mode := r.Policy.rule(c.Name).Repair
		if c.fault.Kind != event.Truncated || c.FreeForm || mode != repairFirst && (mode != repairLastResort || !lastResort) {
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
