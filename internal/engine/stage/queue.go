package stage

import (
	"bytes"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/judge"
	"github.com/wholecall/wholecall/internal/engine/leak"
	"github.com/wholecall/wholecall/policy"
)

// Asked says how an attempt's request differs from the client's.
type Asked struct {
	Corrected bool // it has feedback, which the client never sees
	WantsCall bool // the feedback asks for a call, so text is held until one begins: without one it would only talk about the feedback
	Follows   bool // it is the turn after an earlier attempt, so that all its output may follow that one's
}

// An Attempt stages the events of one response. It is an assemble.Listener.
type Attempt struct {
	Asked
	stage   *Stage
	number  int
	streams bool
	spliced bool // an earlier attempt has shown something
	edited  bool // it cannot go out as it came
	preview preview

	queue   []item
	waiting int // how many items at its front wait for something to show
	held    int
	joins   map[int]int // for each choice, 1 + the index of the item that more of its text may join

	leaks      *leak.Watcher // nil where none is looked for
	hasCall    bool
	textLength int
	retellings [2]retelling // for Text and Reasoning, if it is spliced
}

// An item is an event that waits. A CallPart stands for a whole call.
type item struct {
	core.Event
	at   int // where it stands in the attempt's text
	held int // the bytes that it is charged with
}

// passes reports whether it is text of the first choice that reaches past an offset in that text.
func (it *item) passes(offset int) bool {
	return it.Kind == core.Text && it.Choice == 0 && it.at+len(it.Text) > offset
}

// Begin starts to stage an attempt, counted from 0, that an upstream has answered 2xx.
func (s *Stage) Begin(number int, asked Asked) *Attempt {
	if s.encoder == nil {
		s.encoder = s.dialect.NewEncoder(s.request, s.request.Stream)
	}
	a := &Attempt{stage: s, number: number, Asked: asked, leaks: judge.WatchLeaks(s.request, s.policy)}
	a.splice()
	s.latest = a
	return a
}

// splice has the attempt's remaining text compared with all that was shown so far.
func (a *Attempt) splice() {
	a.stage.interrupt()
	a.spliced = a.stage.shown.Output > 0
	if a.spliced {
		a.retellings = [2]retelling{a.stage.retell(core.Text), a.stage.retell(core.Reasoning)}
	}
}

// MayPreview reports whether the attempt's first call can be shown as it is written, and so whether it wants Frame called.
func (a *Attempt) MayPreview() bool {
	s := a.stage
	return s.policy.Hold == policy.HoldEnds && s.request.Stream && !s.holdsAll && !s.open && !a.Corrected
}

// Start implements assemble.Listener.
func (a *Attempt) Start(streams bool) {
	a.streams = streams
	a.stage.attach(streams)
}

// Held implements assemble.Listener.
func (a *Attempt) Held() int { return a.held + len(a.preview.waiting) }

// maxIdle bounds the upstream's keep-alives that wait for the response to open.
const maxIdle = 16

// signedSplice is the fault of an attempt whose output is bound to something other than what the client has.
var signedSplice = core.Fault{Kind: core.SignedSplice, Detail: "the retry's output is signed, and would not match the conversation that the client keeps"}

// Hear queues an event, and sends whatever may now go.
func (a *Attempt) Hear(e *core.Event) *core.Fault {
	switch {
	case e.Kind == core.Idle && (len(a.queue) > a.waiting || len(a.queue) >= maxIdle):
		return nil
	case e.Kind == core.Void:
		a.queue = slices.DeleteFunc(a.queue, func(it item) bool { return it.Kind == core.CallPart })
		a.edited, a.joins = true, nil
		a.flush()
		return nil
	case e.Kind == core.CallPart:
		a.hearCall()
		return nil
	case e.Binding == core.BindOpaque && (a.spliced || a.Corrected) && !a.Follows:
		return new(signedSplice)
	case a.drops(e):
		a.edited = true
		return nil
	}

	at := a.textLength
	if e.Kind == core.Text && e.Choice == 0 {
		a.textLength += len(e.Text)
		if a.leaks != nil && !a.hasCall {
			a.leaks.Write(e.Text)
		}
	}
	a.queue = append(a.queue, item{Event: *e, at: at})
	a.flush()
	if len(a.queue) > 0 {
		a.holdLast()
	}
	return nil
}

// drops reports whether an event is bound to a conversation that the client does not have.
func (a *Attempt) drops(e *core.Event) bool {
	return e.Binding == core.BindPrefix && (a.spliced || a.Corrected)
}

// hearCall keeps a call's place. Beside a real call, markup is only text, unless it already is a whole leak:
// that may hold the arguments which the call lacks.
func (a *Attempt) hearCall() {
	if a.leaks != nil && !a.hasCall {
		if _, found := a.leaks.End(); !found {
			a.leaks = nil
		}
	}
	a.hasCall = true
	a.queue, a.joins = append(a.queue, item{Event: core.Event{Kind: core.CallPart}}), nil
	a.flush()
}

// keepsFrames is how many bytes are held as they came. Frames are many times the size of their text,
// so past this, plain text is joined and later said anew.
const keepsFrames = 1 << 20

// holdLast makes the last item of the queue, which has to wait, own its bytes.
func (a *Attempt) holdLast() {
	n := len(a.queue) - 1
	last := &a.queue[n]
	if a.held < keepsFrames || !a.isPlain(&last.Event) {
		last.Event = last.Clone()
		last.held = last.Size()
		a.held += last.held
		delete(a.joins, last.Choice)
		return
	}

	a.edited = true
	a.held += len(last.Text)
	if i := a.joins[last.Choice] - 1; i >= 0 && a.queue[i].Kind == last.Kind && len(a.queue[i].Text)+len(last.Text) <= core.MaxPiece {
		a.queue[i].Text = append(a.queue[i].Text, last.Text...)
		a.queue[i].held += len(last.Text)
		a.queue[n], a.queue = item{}, a.queue[:n]
		return
	}
	last.Event = core.Event{Kind: last.Kind, Choice: last.Choice, Text: slices.Clone(last.Text)}
	last.held = len(last.Text) + core.BlockSize
	a.held += core.BlockSize
	if a.joins == nil {
		a.joins = map[int]int{}
	}
	a.joins[last.Choice] = n + 1
}

// isPlain reports whether an event loses nothing but its frame by being said anew.
func (a *Attempt) isPlain(e *core.Event) bool {
	_, saysInChoices := a.stage.encoder.(core.ChoiceSayer)
	return a.streams && (e.Kind == core.Text || e.Kind == core.Reasoning) && (e.Choice == 0 || saysInChoices) &&
		e.Binding == core.BindNone && !e.Annotated && e.Finished == nil
}

// longHold is how much text must look like a leak before the words that share its first frame are
// shown without it. Splitting loses the frame's other fields, and a near miss is over in a token or two.
const longHold = 12

// flush sends the front of the queue up to the last thing worth showing. It stops
// at a call, and at text that may turn out to be one.
func (a *Attempt) flush() {
	if a.stage.holdsAll || a.stage.previewed || a.WantsCall && !a.hasCall || !a.stage.encoder.Streams() {
		return
	}
	safe := a.textLength
	if a.leaks != nil {
		safe = a.leaks.Safe()
	}
	for a.waiting < len(a.queue) {
		it := &a.queue[a.waiting]
		switch {
		case it.Kind == core.CallPart:
			return
		case it.passes(safe):
			if safe > it.at && a.textLength-safe >= longHold && a.isPlain(&it.Event) && len(bytes.TrimSpace(it.Text[:safe-it.at])) > 0 {
				a.sendFront(a.waiting)
				a.sendPart(&a.queue[0], safe)
			}
			return
		case a.goesAtOnce(&it.Event):
			a.sendFront(a.waiting + 1)
		default:
			a.waiting++
		}
	}
}

// goesAtOnce reports whether an event is sent without waiting for something to show.
// Bound data that shows nothing waits, so that it does not bind a turn which could still be asked again.
func (a *Attempt) goesAtOnce(e *core.Event) bool {
	switch {
	case e.Kind == core.Text || e.Kind == core.Reasoning || e.Kind == core.Content && (e.Binding == core.BindNone || e.Shows):
		return true
	case e.Kind == core.Opening || e.Kind == core.BlockStart:
		return false
	case e.Binding != core.BindNone:
		return a.stage.continuesShown(e)
	}
	return a.stage.open && a.waiting == 0
}
