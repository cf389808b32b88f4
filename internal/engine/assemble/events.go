package assemble

import (
	"fmt"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// take adds an event to the Reply, and tells the Listener.
func (r *Reader) take(e *core.Event) {
	if r.reply.Stop.Fault != nil {
		return
	}
	r.heard, r.reply.Binding = true, max(r.reply.Binding, e.Binding)
	r.reply.Output += len(e.Text)
	if e.Kind != core.Idle {
		r.progress++
	}
	tell := true
	switch e.Kind {
	case core.CallPart:
		tell = r.takePart(e)
	case core.Tail:
		r.reply.Tail, tell = append(r.reply.Tail, e.Clone()), false
		r.held += e.Size()
	case core.Text, core.Reasoning:
		r.reply.Answered = r.reply.Answered || e.Kind == core.Text
		r.keep(e)
	case core.Content:
		isReasoning := e.Binding == core.BindItem || e.Binding != core.BindNone && !e.Shows
		r.reply.Answered = r.reply.Answered || !isReasoning
		r.reply.Output++
	case core.Void:
		r.reply.Blocks = slices.DeleteFunc(r.reply.Blocks, func(b core.Block) bool { return b.Kind == core.CallPart })
		r.reply.Tail, r.calls.drafts, r.held = nil, nil, 0
	}
	if tell && r.Listener != nil {
		r.stopReading(r.Listener.Hear(e))
	}
	r.limitHeld(e)
}

func (r *Reader) limitHeld(e *core.Event) {
	held := r.Held()
	if !r.decoder.Streams() { // a document is held whole, and its parts a few times more
		held = max(len(e.Raw), len(e.Data), held/4)
	}
	if held > r.limits.Held {
		r.stopReading(core.LimitFault("held", fmt.Sprintf("more than %d bytes would have to be held back", r.limits.Held)))
	}
}

func (r *Reader) dropTail() {
	for i := range r.reply.Tail {
		r.held -= r.reply.Tail[i].Size()
	}
	r.reply.Tail = nil
}

// keep remembers the first choice's text, until there is too much of it.
func (r *Reader) keep(e *core.Event) {
	if r.kept > r.limits.Held {
		r.reply.Blocks = slices.DeleteFunc(r.reply.Blocks, func(b core.Block) bool { return b.Kind != core.CallPart })
		r.Forgets, r.kept = true, 0
	}
	if r.Forgets || e.Choice != 0 {
		return
	}
	last := len(r.reply.Blocks) - 1
	if last < 0 || r.reply.Blocks[last].Kind != e.Kind || r.reply.Blocks[last].Binding != e.Binding {
		r.reply.Blocks, last = append(r.reply.Blocks, core.Block{Kind: e.Kind, Binding: e.Binding}), last+1
		r.kept += core.BlockSize
	}
	b := &r.reply.Blocks[last]
	b.Text = append(rawjson.Grow(b.Text, len(e.Text)), e.Text...)
	r.kept += len(e.Text)
}

// takePart reports whether the part began a call.
func (r *Reader) takePart(e *core.Event) (isNew bool) {
	r.reply.Output++
	wasOpen := len(r.calls.drafts) == 0 || !r.calls.drafts[0].closed()
	d, isNew, held := r.calls.add(e)
	isPlain := d.name.count == 1 && len(d.Mended) == 0
	r.extended = wasOpen && isPlain && len(r.calls.drafts) == 1 && (r.extended || !e.Call.Restates && !isBlank(e.Text))
	r.held += held
	if isNew {
		r.reply.Blocks = append(r.reply.Blocks, core.Block{Kind: core.CallPart, Binding: e.Binding})
	}
	switch {
	case len(r.calls.drafts) > r.limits.Calls:
		r.stopReading(core.LimitFault("calls", fmt.Sprintf("the turn has more than %d calls", r.limits.Calls)))
	case d.tooDeep(r.limits.Nesting):
		r.stopReading(core.NestingFault(r.limits.Nesting))
	case d.shape.longestSpace > r.limits.Whitespace:
		r.stopReading(&core.Fault{
			Kind: core.Runaway, Limit: "whitespace", Tool: d.name.first, Call: slices.Index(r.calls.drafts, d) + 1, Offset: len(d.Text),
			Detail: fmt.Sprintf("more than %d bytes of unbroken white space", r.limits.Whitespace),
		})
	}
	return isNew
}
