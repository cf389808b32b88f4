package chat

import (
	"bytes"

	"github.com/wholecall/wholecall/internal/core"
)

// A server's streaming parser can lose a whole call and still finish cleanly. This file finds what traces that leaves.

// blocks counts a choice's runs of text and of reasoning, since some gateways number those along with the calls.
type blocks struct {
	count      int
	beforeCall int // how many came before the latest part of a call
	latest     core.Kind
}

func (b *blocks) note(e *core.Event) {
	switch {
	case e.Kind == core.CallPart:
		b.beforeCall = b.count
	case e.Kind != core.Content && len(bytes.TrimSpace(e.Text)) == 0:
		return
	case e.Kind != b.latest:
		b.count++
	}
	b.latest = e.Kind
}

// hasGap reports whether the indexes leave room for a call that never came.
func (a *answer) hasGap() bool {
	return a.known && a.lastIndex >= max(len(a.headers), 1)+a.blocks.beforeCall
}

// markupTokens is more than any chat template spends on the markup around one call.
const markupTokens = 40

// stalled reports whether the parser seems to have stopped at a call's name while the model went on.
// A token is at least a byte long, so the bytes that came must account for the tokens that were counted.
func (d *decoder) stalled(a *answer) bool {
	return a.endsInName && d.Streams() && len(d.answers) == 1 && !d.served && d.usage.Output > d.written+markupTokens*len(a.headers)
}

func (d *decoder) doubtLostCalls(a *answer) {
	if a.hasGap() {
		d.Doubts.Add(core.IndexGap)
	}
	if d.stalled(a) {
		d.Doubts.Add(core.OutputLost)
	}
}
