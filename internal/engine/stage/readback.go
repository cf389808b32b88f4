package stage

import (
	"bytes"
	"io"
	"math"
	"slices"

	"github.com/wholecall/wholecall/args"
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/assemble"
	"github.com/wholecall/wholecall/internal/engine/judge"
	"github.com/wholecall/wholecall/policy"
)

var unbounded = policy.Limits{Event: math.MaxInt, Held: math.MaxInt, Calls: math.MaxInt, Whitespace: math.MaxInt}

// readsBack decodes outgoing bytes as a client would, and reports whether they give exactly these calls.
func (s *Stage) readsBack(pieces [][]byte, calls []core.Call, room []byte) bool {
	r := assemble.NewReader(s.dialect, s.request, unbounded, s.encoder.ContentType())
	r.Forgets = true
	r.Expect(calls)
	if len(pieces) > 1 { // a frame then has to be put together
		const frameSize = 64 << 10 // more than most have around a call
		r.Reserve(room, len(slices.MaxFunc(pieces, func(a, b []byte) int { return len(a) - len(b) }))+frameSize)
	}
	for _, piece := range pieces {
		r.Feed(piece)
	}
	read := r.End(io.EOF).Drafts()
	slices.SortStableFunc(read, func(a, b *core.Draft) int { return a.Choice - b.Choice })
	calls = slices.SortedStableFunc(slices.Values(calls), func(a, b core.Call) int { return a.Choice - b.Choice })
	return slices.EqualFunc(read, calls, func(d *core.Draft, c core.Call) bool {
		text, agreement := judge.Reconcile(d, args.Options{})
		return agreement != judge.Contradicts && !d.Unfinished && d.Choice == c.Choice && (d.ID == c.ID || d.NoID && d.ID == "") &&
			d.Name == c.Name && !slices.Contains(d.Mended, core.NameRepeated) &&
			(bytes.Equal(text, c.Args) || !c.FreeForm && args.Equal(text, c.Args))
	})
}
