package turn

import (
	"github.com/wholecall/wholecall/args"
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/leak"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// readLeak looks for calls that end the text of a turn without any, and promotes them if the policy says so.
func (r *Reader) readLeak(v *Verdict) []core.Fault {
	if r.leaks == nil {
		return nil
	}
	found, ok := r.leaks.End()
	if !ok {
		return nil
	}
	fault := core.Fault{Kind: core.TextLeak, Detail: "a call is spelled out as text, in the " + found.Format + " format"}
	if len(found.Calls) > 0 {
		fault.Tool = found.Calls[0].Name
	}
	// A promoted call would have no signature, and the server no record of it.
	if r.Policy.Leaks == core.LeaksPromote && found.Closed && v.End.Class == core.Clean && !r.signed && len(found.Calls) <= r.Policy.Limits.Calls {
		if v.Calls = r.promote(found.Calls); v.Calls != nil {
			v.promotedAt, fault.Mended = found.Offset, true
		}
	}
	return []core.Fault{fault}
}

// promote returns leaked calls as real ones, or nil unless all are whole and fit their schemas.
func (r *Reader) promote(leaked []leak.Call) (calls []Judged) {
	for _, l := range leaked {
		tool := r.calls.tools.find(l.Name)
		if tool == nil || tool.Schema == nil {
			return nil
		}
		s := r.Schemas.Get(tool.Schema)
		raw := l.Args
		if raw == nil {
			var pairs []any
			for _, p := range l.Params {
				value, ok := rawjson.Parse([]byte(p.Text))
				if !ok || !p.Typed {
					value = s.Typed(p.Name, p.Text)
				}
				pairs = append(pairs, p.Name, value)
			}
			raw = rawjson.Object(pairs...)
		}
		c := Judged{Raw: raw, Call: core.Call{ID: mintID(), Name: l.Name}}
		result, err := args.Mend(raw, r.argsOptions(&c))
		if err != nil {
			return nil
		}
		if violation, err := s.Check(result.Text); violation != nil || err != nil {
			return nil
		}
		c.Args = result.Text
		calls = append(calls, c)
	}
	return calls
}
