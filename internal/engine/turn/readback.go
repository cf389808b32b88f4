package turn

import (
	"bytes"
	"math"
	"slices"

	"github.com/wholecall/wholecall/args"
	"github.com/wholecall/wholecall/internal/core"
)

// Calls leave only if the outgoing bytes, decoded again, give the calls that were judged.

// newReadback returns a Reader for our own output, which no limit applies to.
func (t *Turn) newReadback() *Reader {
	unbounded := core.Policy{Leaks: core.LeaksOff, Limits: core.Limits{Event: math.MaxInt, Held: math.MaxInt, Calls: math.MaxInt, Whitespace: math.MaxInt}}
	return NewReader(Setup{Dialect: t.Dialect, Request: t.Request, Policy: &unbounded}, t.encoder.ContentType())
}

// readsBack decodes outgoing bytes as a client would, and reports whether they give exactly these calls.
func (t *Turn) readsBack(out []byte, calls []core.Call) bool {
	r := t.newReadback()
	r.Feed(out)
	r.finish()
	read := r.calls.drafts
	slices.SortStableFunc(read, func(a, b *draft) int { return a.choice - b.choice })
	calls = slices.SortedStableFunc(slices.Values(calls), func(a, b core.Call) int { return a.Choice - b.Choice })
	return slices.EqualFunc(read, calls, func(d *draft, c core.Call) bool {
		text, agreed := reconcile(d, args.Options{})
		return agreed && !d.unfinished && d.choice == c.Choice && (d.id == c.ID || d.noID && d.id == "") && d.name.joined == c.Name &&
			(bytes.Equal(text, c.Args) || !c.FreeForm && args.Equal(text, c.Args))
	})
}
