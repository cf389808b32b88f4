package blocks

import (
	"bytes"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/gather"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// A Grammar spells a dialect's stream. Its frames are those that a Writer makes up where the upstream's are missing.
type Grammar struct {
	IndexKey string
	Opening  func(*core.Request) frame.Frame
	IDPath   []string // where that has the reply's id, if it has one

	// Start, Delta and Stop are a block's events. Start is nil where text needs no start.
	Start func(index int, kind core.Kind) frame.Frame
	Delta func(index int, kind core.Kind, text []byte) frame.Frame
	Stop  frame.Frame

	// StartOf returns the event that starts a call. DeltaName is the name of the events that follow it.
	StartOf   func(*core.Call) frame.Frame
	DeltaName string

	// Finish holds the stop reason, at ReasonPath. Terminator follows it.
	Finish, Terminator frame.Frame
	ReasonPath         []string
}

// A Writer is the part of a stream's Encoder that numbers blocks. It keeps at most one open, as the SDKs demand.
type Writer struct {
	frame.Framing
	*Grammar
	Request *core.Request

	Opened  bool      // the message has started
	ID      string    // with this id
	Current core.Kind // of the last block, or 0 once that is closed

	count  int    // of the blocks that were started
	source int    // the last one's index upstream
	linked bool   // it is that block of the current attempt
	stop   []byte // its end, if that is kept back
	seal   []byte // its signature, which waits for its end so that Interrupt can leave it out
	space  []byte // text that waits, since a block of white space alone gets the next request refused
	called called
}

// NextAttempt implements [core.Encoder].
func (w *Writer) NextAttempt() {
	w.linked = false
}

// Greet starts the message with its opening, unless it has started.
func (w *Writer) Greet(dst []byte, opening frame.Frame) []byte {
	if w.Opened {
		return dst
	}
	w.Opened, w.ID = true, opening.Data.Get(w.IDPath...).Text()
	return w.Append(dst, opening)
}

// FrameOf returns the frame of an event.
func FrameOf(e *core.Event) frame.Frame { return frame.Frame{Name: e.Label, Data: e.Data, Raw: e.Raw} }

// Forward writes an event as it came, or else anew.
func (w *Writer) Forward(dst []byte, e *core.Event) []byte { return w.Append(dst, FrameOf(e)) }

// Follows reports whether e belongs to the open block.
func (w *Writer) Follows(e *core.Event) bool {
	return w.Current != 0 && w.linked && w.source == e.Index
}

// Begin starts a block with its first event.
func (w *Writer) Begin(dst []byte, kind core.Kind, e *core.Event) []byte {
	dst = w.next(dst, kind)
	w.source, w.linked = e.Index, true
	return w.Extend(dst, e)
}

// Extend writes an event of the open block.
func (w *Writer) Extend(dst []byte, e *core.Event) []byte {
	dst, w.seal = append(dst, w.seal...), nil
	if e.Index == w.count-1 {
		return w.Forward(dst, e)
	}
	return w.numbered(dst, e.Label, e.Data)
}

// Sign is Extend for the signature of the open block.
func (w *Writer) Sign(e *core.Event) { w.seal = w.Extend(nil, e) }

// Interruption is the last text of a block that is interrupted.
const Interruption = "\n\n" + core.InterruptedLine

// Interrupt implements [core.Interrupter].
func (w *Writer) Interrupt(dst []byte) []byte {
	if w.Current != core.Reasoning {
		return dst
	}
	return w.Abandon(dst, w.Delta(0, core.Reasoning, []byte(Interruption)))
}

// Abandon ends the open block with one more delta, and without its signature.
func (w *Writer) Abandon(dst []byte, delta frame.Frame) []byte {
	w.seal = nil
	return w.Settle(w.numbered(dst, delta.Name, delta.Data))
}

// Whole writes a block of a document, as the events that would have streamed it. Their indexes are filled in.
func (w *Writer) Whole(dst []byte, events []frame.Frame) []byte {
	if len(events) == 0 {
		return dst
	}
	dst = w.next(dst, core.Content)
	for _, f := range events {
		dst = w.numbered(dst, f.Name, f.Data)
	}
	return w.Settle(dst)
}

func (w *Writer) numbered(dst []byte, name string, data rawjson.Value) []byte {
	return w.Append(dst, frame.Frame{Name: name, Data: data.With(w.IndexKey, w.count-1)})
}

// End stops the open block with e.
func (w *Writer) End(dst []byte, e *core.Event) []byte {
	w.Current = 0
	return w.Extend(dst, e)
}

// EndLater is End, but leaves the block open to Say until something else follows.
func (w *Writer) EndLater(e *core.Event) { w.stop, w.linked = w.Extend(nil, e), false }

// Withdraw gives the last block's index to the next, because the client has been told to drop it.
func (w *Writer) Withdraw() { w.count-- }

// Settle makes sure that the message has started and no block is open.
func (w *Writer) Settle(dst []byte) []byte {
	if !w.Opened {
		dst = w.Greet(dst, w.Opening(w.Request))
	}
	dst = append(dst, w.seal...)
	if w.stop != nil {
		dst = append(dst, w.stop...)
	} else if w.Current != 0 {
		dst = w.numbered(dst, w.Stop.Name, w.Stop.Data)
	}
	w.Current, w.stop, w.seal, w.space = 0, nil, nil, nil
	return dst
}

func (w *Writer) next(dst []byte, kind core.Kind) []byte {
	dst = w.Settle(dst)
	w.count, w.Current, w.linked = w.count+1, kind, false
	return dst
}

// Say implements [core.Encoder].
func (w *Writer) Say(dst []byte, kind core.Kind, text []byte) []byte {
	if w.Current != kind {
		if kind == core.Text && len(bytes.TrimSpace(text)) == 0 && len(w.space) < core.MaxPiece {
			w.space = append(w.space, text...)
			return dst
		}
		text = append(w.space, text...)
	}
	dst = w.Enter(dst, kind)
	return w.Append(dst, w.Delta(w.count-1, kind, text))
}

// Enter starts a block of Text or Reasoning, unless one of that kind is open.
func (w *Writer) Enter(dst []byte, kind core.Kind) []byte {
	if w.Current == kind {
		return dst
	}
	dst = w.next(dst, kind)
	if w.Start != nil {
		dst = w.Append(dst, w.Start(w.count-1, kind))
	}
	return dst
}

// Call implements [core.Encoder]. The events that the Reader carried go between the start and the arguments.
func (w *Writer) Call(dst []byte, c *core.Call) []byte {
	w.called.note(c)
	dst = w.next(dst, core.CallPart)
	start, stop := w.StartOf(c), w.Stop.Data
	dst = w.numbered(dst, start.Name, start.Data)
	for _, source := range c.Sources[min(1, len(c.Sources)):] {
		if rawjson.Value(source).Get("delta") != nil {
			dst = w.numbered(dst, w.DeltaName, source)
		} else {
			stop = source
		}
	}
	if !c.FreeForm {
		for piece := range rawjson.Pieces(c.Args, core.MaxPiece) {
			dst = w.Append(dst, w.Delta(w.count-1, core.CallPart, piece))
		}
	}
	w.Current = 0
	return w.numbered(dst, w.Stop.Name, stop)
}

// Unfold returns a tail that ends with events, in place of one that is a document.
func Unfold(tail []core.Event, events func(doc rawjson.Value) []frame.Frame) []core.Event {
	_, doc := gather.Verbatim(core.Closing{Tail: tail})
	if doc == nil {
		return tail
	}
	var unfolded []core.Event
	for _, f := range events(doc) {
		unfolded = append(unfolded, core.Event{Kind: core.Tail, Label: f.Name, Data: f.Data, Raw: f.Raw})
	}
	return unfolded
}

// Closer returns the one event that is to give the stop reason, and whether that is not the provider's.
func (w *Writer) Closer(c core.Closing) (finish frame.Frame, changed bool) {
	finish, sent := w.Finish, ""
	for _, e := range c.Tail {
		if e.Label == finish.Name && overrides(sent) {
			finish.Data, finish.Raw = e.Data, e.Raw
			sent = finish.Data.Get(w.ReasonPath...).Text()
		}
	}
	reason := Reason(w.called.finish(c), sent)
	if reason != sent {
		finish.Raw, finish.Data = nil, finish.Data.WithPath(reason, w.ReasonPath[0], w.ReasonPath[1:]...)
	}
	return finish, reason != sent
}

// Conclude writes finish, and then the rest of the tail in its order.
func (w *Writer) Conclude(dst []byte, finish frame.Frame, tail []core.Event) []byte {
	dst = w.Append(w.Settle(dst), finish)
	if !slices.ContainsFunc(tail, func(e core.Event) bool { return e.Label == w.Terminator.Name }) {
		dst = w.Append(dst, w.Terminator) // some clients end their turn only on this event
	}
	for i := range tail {
		if tail[i].Label != finish.Name {
			dst = w.Forward(dst, &tail[i])
		}
	}
	return dst
}
