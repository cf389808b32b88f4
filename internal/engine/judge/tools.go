package judge

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/leak"
	"github.com/wholecall/wholecall/internal/engine/schema"
	"github.com/wholecall/wholecall/policy"
)

// checkTurn finds fault with the turn as a whole.
func (r Rules) checkTurn(v *Verdict) {
	end := v.Reply.Ending
	switch {
	case len(v.Calls) > 0:
		r.findEcho(v)
	case end.Class != core.Clean || end.ServerCalls:
	case r.Request.MustCall && r.Policy.Schema != policy.SchemaOff:
		v.Faults = append(v.Faults, core.Fault{Kind: core.ToolChoice, Detail: "the request demands a tool call, and none was made"})
	case len(r.Request.Tools) > 0 && !v.Reply.Answered && !end.ChoseSilence:
		v.Faults = append(v.Faults, core.Fault{Kind: core.EmptyTurn, Detail: "the turn has neither text nor a call"})
	}
}

// checkTools holds whole calls against the declared tools and the policy for them.
func (r Rules) checkTools(v *Verdict) {
	for i := range v.Calls {
		if c := &v.Calls[i]; !c.Repeated {
			v.add(i, r.checkTool(v, c)...)
		}
	}
}

func (r Rules) checkTool(v *Verdict, c *Judged) []core.Fault {
	req, rule, tool := r.Request, r.Policy.Rule(c.Name), r.Request.Tools.Find(c.Name)
	switch {
	case rule.Deny:
		return []core.Fault{{Kind: core.DeniedTool, Detail: "policy does not allow this tool"}}
	case rule.Schema == policy.SchemaOff || c.BuiltIn:
		return nil
	case req.NoCalls:
		return []core.Fault{{Kind: core.ToolChoice, Detail: "the request allows no tool call"}}
	case slices.Contains(req.Withdrawn, c.Name):
		return []core.Fault{{Kind: core.UnknownTool, Detail: "this tool has been withdrawn; there are: " + list(offered(req))}}
	case tool == nil && len(req.Tools) > 0 && !req.MoreTools && !v.Reply.Ending.MoreTools:
		return []core.Fault{{Kind: core.UnknownTool, Detail: "no such tool is declared; there are: " + list(offered(req))}}
	case req.Allowed != nil && !slices.Contains(req.Allowed, c.Name):
		return []core.Fault{{Kind: core.ToolChoice, Detail: "the request allows only: " + list(req.Allowed)}}
	case c.FreeForm:
		return nil
	case tool == nil || tool.Schema == nil:
		return r.markupIn(c, nil)
	}
	s := r.Schemas.Get(tool.Schema)
	if markup := r.markupIn(c, s.Properties()); markup != nil {
		return markup
	}
	return checkSchema(v, c, s)
}

func (r Rules) markupIn(c *Judged, properties []string) []core.Fault {
	if f := leak.InArguments(c.Args, properties, r.ArgsOptions(c.Name).Fits); f != nil {
		return []core.Fault{*f}
	}
	return nil
}

// checkSchema mends c's arguments where the schema shows how, and returns those mends and what is still wrong.
func checkSchema(v *Verdict, c *Judged, s *schema.Schema) (faults []core.Fault) {
	violation, err := s.Check(c.Args)
	if violation != nil {
		c.Args, faults = s.Mend(c.Args)
	}
	if len(faults) > 0 {
		faults[0].Detail = violation.Message
		violation, err = s.Check(c.Args)
	}
	switch {
	case errors.Is(err, schema.ErrUnfinished):
		faults = append(faults, core.Fault{Kind: core.SchemaUnchecked, Detail: err.Error()})
	case err != nil:
		v.Warnings = append(v.Warnings, fmt.Sprintf("the schema of %s was not checked: %v", c.Name, err))
	case violation != nil:
		faults = append(faults, core.Fault{Kind: core.SchemaViolation, Path: violation.Path, Detail: violation.Message})
	}
	return faults
}

// offered returns the names of the tools that may be called.
func offered(r *core.Request) []string {
	return slices.DeleteFunc(r.Tools.Names(), func(name string) bool { return slices.Contains(r.Withdrawn, name) })
}

func list(names []string) string {
	const most = 40
	if len(names) > most {
		return strings.Join(names[:most], ", ") + ", …"
	}
	return strings.Join(names, ", ")
}
