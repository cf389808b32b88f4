// Package leak finds tool calls that a model wrote into its answer as text,
// because the server did not parse them. It does no I/O.
//
// A leak is one or more envelopes that name declared tools and end the message,
// outside code, quotations and reasoning. Results do not depend on how the text
// is sliced, and cost is linear in its length. Only text that may still be a
// leak is kept; the caller, who holds the same text, limits its size.
package leak

import "github.com/wholecall/wholecall/internal/core"

// A Leak is the run of envelopes that ends a message.
type Leak struct {
	Offset int    // where it starts in the whole text
	Format string // of the first call: hermes, qwen, dsml, kimi, harmony, mistral or llama
	Closed bool   // every envelope is complete and has one reading, so it may be promoted
	Calls  []Call
}

// A Call is what one envelope says. Unless the Leak is closed, it may be partial.
type Call struct {
	Name   string
	Args   []byte  // in JSON formats, as written
	Params []Param // in XML formats, where Args is nil
}

// A Param is one argument in an XML format.
type Param struct {
	Name, Text string
	Typed      bool // the markup says that Text is JSON
}

// A Watcher follows the answer text of one message.
type Watcher struct {
	declared []string
	total    int // bytes written
	prose    prose

	holding bool
	parser  parser
	held    []byte   // from a possible marker on
	small   [64]byte // holds near misses without allocating

	// An envelope for an undeclared tool went out as text. Promoting later
	// ones would run only a part of what the model asked for.
	passedOver bool
}

// NewWatcher returns a Watcher for calls to the declared tools. It keeps the slice.
func NewWatcher(declared []string, extra []core.LeakFormat) *Watcher {
	return &Watcher{declared: declared}
}

// Write takes the next piece of answer text. It keeps no reference to it.
func (w *Watcher) Write(text []byte) {
	w.total += len(text)
	if len(w.declared) == 0 {
		return
	}
	if w.holding {
		w.held = append(w.held, text...)
		if w.parser.advance(w.held) {
			return
		}
		text = w.release(w.held)
	}
	w.held = nil
	for {
		if text = text[w.prose.skip(text):]; len(text) == 0 {
			return
		}
		w.holding, w.parser = true, parser{declared: w.declared}
		if w.parser.advance(text) {
			w.held = append(w.small[:0], text...)
			return
		}
		text = w.release(text)
	}
}

// release gives up on text as a leak, and returns the part that is yet to be
// read as prose. Nothing but the last token is read twice.
func (w *Watcher) release(text []byte) []byte {
	p := &w.parser
	w.holding = false
	w.passedOver = w.passedOver || p.undeclared && p.marked
	w.prose.resume(p.reasoningEnd, p.openJSON())
	return text[max(p.pos, 1):]
}

// Safe returns how many bytes of all text so far cannot be part of a leak. It
// never decreases.
func (w *Watcher) Safe() int { return w.total - len(w.held) }

// End returns the leak that ends the message, if there is one.
func (w *Watcher) End() (Leak, bool) {
	if !w.holding {
		return Leak{}, false
	}
	leak := w.parser.finish(w.held)
	if len(leak.Calls) == 0 {
		return Leak{}, false
	}
	leak.Offset = w.Safe()
	leak.Closed = leak.Closed && !w.passedOver
	return leak, true
}
