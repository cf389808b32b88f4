package turn

import (
	"bytes"
	"math"
	"slices"

	"github.com/wholecall/wholecall/args"
	"github.com/wholecall/wholecall/internal/event"
	"github.com/wholecall/wholecall/internal/rawjson"
)

// Calls leave only if the outgoing bytes, decoded again, give the calls that were judged.
//
// That and the schema check are most of the delay at the end of a turn, so both begin
// as soon as a call has closed. Nothing rests on the guess that it will stay as it
// is: the work counts only if it was done on the very bytes that go out.

// maxRehearsed bounds what a wrong guess can waste.
const maxRehearsed = 1 << 20

// A rehearsal is the start of an attempt's release, as it would be if its calls needed no mending.
type rehearsal struct {
	calls, items int // how many drafts, and how many of the queue's items, it has been through

	encoder event.Encoder // a copy of the turn's; nil where there can be none
	out     []byte
	reader  *Reader // has read out
}

// rehearse takes the calls that have closed since it last looked.
func (t *Turn) rehearse(a *attempt) {
	h := &a.rehearsal
	for h.calls < len(a.calls.drafts) && a.held <= maxRehearsed {
		d := a.calls.drafts[h.calls]
		if !d.closed() || d.unfinished {
			return
		}
		if copier, ok := t.encoder.(event.Copier); ok && h.calls == 0 {
			h.encoder, h.reader = copier.Copy(), t.newReadback()
		}
		h.calls++
		a.checkAhead(d)
		if h.encoder != nil {
			h.write(a.queue, d)
		}
	}
}

// write encodes the queue up to the call d, and reads that back.
func (h *rehearsal) write(queue []item, d *draft) {
	start := len(h.out)
	for ; h.items < len(queue) && queue[h.items].call == nil; h.items++ {
		if e := &queue[h.items].Event; e.Raw != nil || e.Data != nil {
			h.out = h.encoder.Pass(h.out, e)
		}
	}
	h.items++
	call := d.call()
	call.Name, call.Args = d.name.first, d.text
	h.out = h.encoder.Call(rawjson.Grow(h.out, len(d.text)*5/4), &call)
	h.reader.Feed(h.out[start:])
}

// newReadback returns a Reader for our own output, which no limit applies to.
func (t *Turn) newReadback() *Reader {
	unbounded := Policy{Leaks: leaksOff, Limits: Limits{Event: math.MaxInt, Held: math.MaxInt, Calls: math.MaxInt, Whitespace: math.MaxInt}}
	return NewReader(Setup{Dialect: t.Dialect, Request: t.Request, Policy: &unbounded}, t.encoder.ContentType())
}

// readsBack decodes outgoing bytes as a client would, and reports whether they give exactly these calls.
func (t *Turn) readsBack(a *attempt, out []byte, calls []event.Call) bool {
	r := a.rehearsal.reader
	rest, asRehearsed := bytes.CutPrefix(out, a.rehearsal.out)
	if a.rehearsal = (rehearsal{}); r == nil || !asRehearsed {
		r = t.newReadback()
	}
	r.Feed(rest)
	r.finish()
	read := r.calls.drafts
	slices.SortStableFunc(read, func(a, b *draft) int { return a.choice - b.choice })
	calls = slices.SortedStableFunc(slices.Values(calls), func(a, b event.Call) int { return a.Choice - b.Choice })
	return slices.EqualFunc(read, calls, func(d *draft, c event.Call) bool {
		text, agreed := reconcile(d, args.Options{})
		return agreed && !d.unfinished && d.choice == c.Choice && (d.id == c.ID || d.noID && d.id == "") && d.name.joined == c.Name &&
			(bytes.Equal(text, c.Args) || !c.FreeForm && args.Equal(text, c.Args))
	})
}
