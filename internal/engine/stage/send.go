package stage

import "github.com/wholecall/wholecall/internal/core"

// sendFront sends the first n items.
func (a *Attempt) sendFront(n int) {
	for i := range n {
		a.send(&a.queue[i].Event)
		a.held -= a.queue[i].held
	}
	clear(a.queue[:n])
	a.waiting, a.joins = 0, nil
	if n == len(a.queue) {
		a.queue = a.queue[:0]
	} else {
		a.queue = a.queue[n:]
	}
}

// sendPart sends a Text item up to an offset in the attempt's text, and leaves the rest in it.
func (a *Attempt) sendPart(it *item, end int) {
	n := end - it.at
	a.send(&core.Event{Kind: core.Text, Text: it.Text[:n]})
	it.Event, it.at = core.Event{Kind: core.Text, Text: it.Text[n:]}, end
}

// sendOpening sends the events that start the response, unless that would tie a held turn to this attempt.
func (a *Attempt) sendOpening() {
	if a.stage.holdsAll && a.stage.request.Storage == core.ByReplyID {
		return
	}
	n := 0
	for ; n < len(a.queue); n++ {
		it := &a.queue[n]
		opens := it.Kind == core.Opening || it.Kind == core.Other || it.Kind == core.Idle
		if !opens || it.Binding != core.BindNone && (a.stage.holdsAll || it.Kind != core.Opening) {
			break
		}
	}
	if n > 0 {
		a.sendFront(n)
	}
}

// send writes one event. Text that has no frame of its own, or that follows another attempt's, is said anew.
func (a *Attempt) send(e *core.Event) {
	s := a.stage
	before, text := len(s.out), e.Text
	isText := e.Kind == core.Text || e.Kind == core.Reasoning
	retold := a.spliced && e.Binding != core.BindItem && (e.Binding != core.BindOpaque || !a.Follows) // a bound item goes out whole or not at all
	switch {
	case a.drops(e), retold && (e.Kind == core.BlockStart || e.Kind == core.BlockNote):
		return
	case isText && retold:
		text = a.retellings[e.Kind-core.Text].next(s, text)
		if len(text) == 0 {
			return
		}
		e = &core.Event{Kind: e.Kind, Choice: e.Choice}
		s.say(e, text)
	case isText && e.Raw == nil && e.Data == nil:
		s.say(e, text)
	default:
		s.out = s.encoder.Pass(s.out, e)
	}
	s.open = s.open || len(s.out) > before
	s.remember(e, text, a.number)
}

func (s *Stage) say(e *core.Event, text []byte) {
	if sayer, ok := s.encoder.(core.ChoiceSayer); ok && e.Choice != 0 {
		s.out = sayer.SayIn(s.out, e.Choice, e.Kind, text)
	} else {
		s.out = s.encoder.Say(s.out, e.Kind, text)
	}
}
