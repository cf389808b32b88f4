package turn

import (
	"github.com/wholecall/wholecall/internal/core"
)

// Staging decides when each event may leave. Everything passes through the
// attempt's queue, in order; on a healthy stream of text it leaves again at once.

// An item is an event that waits, or the place of a call.
type item struct {
	core.Event
	call *draft
	at   int // where it stands in the attempt's text
	held int // the bytes that it is charged with
}

// passes reports whether it is text of the first choice that reaches past an offset in that text.
func (it *item) passes(offset int) bool {
	return it.Kind == core.Text && it.Choice == 0 && it.at+len(it.Text) > offset
}

// stage queues an event and sends whatever may now go.
func (t *Turn) stage(a *attempt, e *core.Event, call *draft) {
	switch {
	case e.Kind == core.Idle && (len(a.queue) > a.waiting || len(a.queue) >= maxIdle):
		return
	case e.Signed && call == nil && (a.spliced || a.corrected):
		a.giveUp(signedSplice)
		return
	case a.spliced && a.forgets:
		a.giveUp(overLimit("held", "the text is too long to compare with what was shown"))
		return
	case call != nil:
		a.queue = append(a.queue, item{call: call})
		t.flush(a)
		return
	}

	a.queue = append(a.queue, item{Event: *e, at: a.textLength - len(e.Text)})
	if t.flush(a); len(a.queue) > 0 {
		last := &a.queue[len(a.queue)-1]
		last.Event = cloneEvent(&last.Event)
		last.held = eventSize(&last.Event)
		a.hold(last.held)
	}
}

// maxIdle bounds the upstream's keep-alives that wait for the response to open.
const maxIdle = 16

var signedSplice = core.Fault{Kind: core.SignedSplice, Detail: "the retry's output is signed, and would not match the conversation that the client keeps"}

// flush sends the front of the queue up to the last thing worth showing. It stops
// at a call, and at text that may turn out to be one.
func (t *Turn) flush(a *attempt) {
	if t.holdsAll || !t.encoder.Streams() {
		return
	}
	safe := a.textLength
	if a.leaks != nil {
		safe = a.leaks.Safe()
	}
	for a.waiting < len(a.queue) {
		it := &a.queue[a.waiting]
		switch {
		case it.call != nil:
			return
		case it.passes(safe):
			// The event is split only if that shows words sooner, and loses nothing but its frame.
			if safe > it.at && !it.Signed && !it.Annotated && !isBlank(it.Text[:safe-it.at]) {
				t.sendFront(a, a.waiting)
				t.sendPart(a, &a.queue[0], safe)
			}
			return
		case isOutput(it.Kind) || t.open && a.waiting == 0 && it.Kind != core.Opening && it.Kind != core.BlockStart:
			t.sendFront(a, a.waiting+1)
		default:
			a.waiting++
		}
	}
}

func isOutput(k core.Kind) bool {
	return k == core.Text || k == core.Reasoning || k == core.Content
}

// sendFront sends the first n items.
func (t *Turn) sendFront(a *attempt, n int) {
	for i := range n {
		t.send(a, &a.queue[i].Event)
		a.held -= a.queue[i].held
	}
	clear(a.queue[:n])
	if a.waiting = 0; n == len(a.queue) {
		a.queue = a.queue[:0]
	} else {
		a.queue = a.queue[n:]
	}
}

// sendPart sends a Text item up to an offset in the attempt's text, and leaves the rest in it.
func (t *Turn) sendPart(a *attempt, it *item, end int) {
	n := end - it.at
	t.send(a, &core.Event{Kind: core.Text, Text: it.Text[:n]})
	it.Event, it.at = core.Event{Kind: core.Text, Text: it.Text[n:]}, end
}

// send writes one event. Text that has no frame of its own, or that follows another attempt's, is said anew.
func (t *Turn) send(a *attempt, e *core.Event) {
	before := len(t.out)
	switch e.Kind {
	case core.Text, core.Reasoning:
		text := e.Text
		if t.remembers = t.remembers && !a.forgets; t.remembers && e.Choice == 0 {
			text = t.ledgers[e.Kind-core.Text].pass(&a.tellings[e.Kind-core.Text], len(text))
		}
		if !a.spliced && (e.Raw != nil || e.Data != nil) {
			t.out = t.encoder.Pass(t.out, e)
		} else if len(text) > 0 {
			t.out = t.encoder.Say(t.out, e.Kind, text)
		}
	case core.BlockStart, core.BlockNote:
		if !a.spliced {
			t.out = t.encoder.Pass(t.out, e)
		}
	default:
		t.out = t.encoder.Pass(t.out, e)
	}
	t.open = t.open || len(t.out) > before
	t.shown = t.shown || isOutput(e.Kind) || e.Signed
	t.said = t.said || e.Kind == core.Text
}

// KeepAlive opens the response if need be, and writes something harmless to it.
func (t *Turn) KeepAlive() {
	if t.encoder == nil || !t.encoder.Streams() || t.Record.Outcome != "" {
		return
	}
	t.sendOpening(t.current)
	before := len(t.out)
	t.out = t.encoder.KeepAlive(t.out)
	t.open = t.open || len(t.out) > before
}

// sendOpening sends the events that start the response, unless that would tie a held turn to this attempt.
func (t *Turn) sendOpening(a *attempt) {
	n := 0
	for a != nil && n < len(a.queue) {
		if it := &a.queue[n]; it.Kind != core.Opening && it.Kind != core.Other && it.Kind != core.Idle || it.Signed && t.holdsAll {
			break
		}
		n++
	}
	if n > 0 {
		t.sendFront(a, n)
	}
}
