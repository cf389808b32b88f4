package judge

import (
	"slices"

	"github.com/wholecall/wholecall/args"
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/leak"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/policy"
)

// WatchLeaks returns a Watcher for the text of a reply to r, or nil if no leak is looked for there.
func WatchLeaks(r *core.Request, p *policy.Policy) *leak.Watcher {
	if p.Leaks == policy.LeaksOff || len(r.Tools) == 0 || r.JSONOutput || r.Choices > 1 {
		return nil
	}
	return leak.NewWatcher(r.Tools.Names(), p.LeakFormats)
}

// findLeak looks for calls that are spelled out where a real one is missing or empty, and promotes them if the policy says so.
func (r Rules) findLeak(v *Verdict) {
	kind, place := core.Text, "as text"
	if len(v.Calls) == 0 && !v.Reply.Answered {
		kind, place = core.Reasoning, "in reasoning"
	}
	watcher := WatchLeaks(r.Request, r.Policy)
	if watcher == nil {
		return
	}
	watcher.Write(v.Reply.Said(kind))
	found, ok := watcher.End()
	if !ok || found.Echo || len(v.Calls) > 0 && !fillsEmptyCall(found, v.Calls) {
		return
	}
	f := core.Fault{Kind: core.TextLeak, Detail: "a call is spelled out " + place + ", in the " + found.Format + " format"}
	if len(found.Calls) > 0 {
		f.Tool = found.Calls[0].Name
	}
	if kind == core.Text && found.Closed && len(found.Calls) <= r.Policy.Limits.Calls && r.mayPromote(v) {
		v.Calls = r.promote(found.Calls)
		v.Promoted, v.PromotedAt, f.Mended = v.Calls != nil, found.Offset, v.Calls != nil
	}
	v.Faults = append(v.Faults, f)
}

// findEcho leaves out text at the end of the message that only spells out the turn's real calls.
// A document keeps markup, since some servers always give the model's raw text beside the calls.
func (r Rules) findEcho(v *Verdict) {
	watcher := WatchLeaks(r.Request, r.Policy)
	signsText := v.Reply.Binding > core.BindCall
	if watcher == nil || v.Promoted || signsText || r.Request.Storage != core.AtClient {
		return
	}
	watcher.Write(v.Reply.Said(core.Text))
	found, ok := watcher.End()
	saysMore := func(l leak.Call) bool {
		return !slices.ContainsFunc(v.Released(), func(c core.Call) bool { return l.Spells(c.Name, c.Args) })
	}
	if ok && (found.Echo || !v.Reply.IsDocument) && len(found.Calls) > 0 && !slices.ContainsFunc(found.Calls, saysMore) {
		v.Promoted, v.PromotedAt = true, found.Offset
		v.mend(core.CallEchoed)
	}
}

// examples returns the calls that the server made out of fenced examples in the text.
func (r Rules) examples(reply *core.Reply) (made []*core.Draft) {
	drafts := reply.Drafts()
	if len(drafts) == 0 || WatchLeaks(r.Request, r.Policy) == nil || r.Request.MustCall || !r.mayEdit(reply) {
		return nil
	}
	examples, at := leak.Examples(reply.Said(core.Text)), 0
	for _, b := range reply.Blocks {
		if b.Kind == core.Text {
			at += len(b.Text)
		} else if b.Draft != nil && slices.ContainsFunc(examples, func(e leak.Example) bool { return e.From <= at && at <= e.To }) {
			made = append(made, b.Draft)
		}
	}
	// A document does not say where its calls stood, but each has left its fence empty.
	examples = slices.DeleteFunc(examples, func(e leak.Example) bool { return !e.Emptied })
	if reply.IsDocument && len(made) == 0 && len(examples) == len(drafts) {
		return drafts
	}
	return made
}

// mayEdit reports whether the client may get other calls or text than the provider has signed or stored.
func (r Rules) mayEdit(reply *core.Reply) bool {
	return reply.Binding == core.BindNone && r.Request.Storage == core.AtClient
}

func isEmptyCall(c Judged) bool { return !c.FreeForm && core.IsEmptyObject(c.Args) }

// fillsEmptyCall reports whether a leak has the arguments that a real call to the same tool lacks.
func fillsEmptyCall(found leak.Leak, calls []Judged) bool {
	return slices.ContainsFunc(found.Calls, func(l leak.Call) bool {
		hasArguments := len(l.Params) > 0 || len(l.Args) > 0 && !core.IsEmptyObject(l.Args)
		return hasArguments && slices.ContainsFunc(calls, func(c Judged) bool { return c.Name == l.Name && isEmptyCall(c) })
	})
}

// mayPromote rules out bound replies: a promoted call would have no signature, and the server no record of it.
func (r Rules) mayPromote(v *Verdict) bool {
	return r.Policy.Leaks == policy.LeaksPromote && !r.Request.NoCalls && len(v.Calls) == 0 &&
		v.Reply.Ending.Class == core.Clean && r.mayEdit(v.Reply)
}

// promote returns leaked calls as real ones, or nil unless all are whole and fit their schemas.
func (r Rules) promote(leaked []leak.Call) (calls []Judged) {
	for _, l := range leaked {
		tool := r.Request.Tools.Find(l.Name)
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
		result, err := args.Mend(raw, r.ArgsOptions(l.Name))
		if err != nil {
			return nil
		}
		if violation, err := s.Check(result.Text); violation != nil || err != nil {
			return nil
		}
		calls = append(calls, Judged{Call: core.Call{ID: r.NewID(), Name: l.Name, Args: result.Text}, Draft: new(core.Draft), Raw: raw})
	}
	return calls
}
