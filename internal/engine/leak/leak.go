// Package leak finds tool calls that a model wrote into its answer as text,
// because the server did not parse them. It does no I/O.
//
// A leak is one or more envelopes that name declared tools and end the message,
// outside code, quotations and reasoning, or closing tags at its end that nothing
// opened. formats.go lists the formats. Results do not depend on how the text
// is sliced, and cost is linear in its length. Only text that may still be a
// leak is kept; the caller, who holds the same text, limits its size.
package leak

import (
	"bytes"
	"unicode"

	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/policy"
)

// A Leak is the run of envelopes that ends a message.
type Leak struct {
	Offset int    // where it starts in the whole text
	Format string // the name of the first call's format
	Closed bool   // every envelope is complete and has one reading, so it may be promoted
	Echo   bool   // it has no markup, and is ordinary text unless it repeats the turn's real calls
	Calls  []Call // none if all was lost but closing tags
}

// A Call is what one envelope says. Unless the Leak is closed, it may be partial.
type Call struct {
	Name   string
	Args   []byte  // JSON as written, or as Gemma's and Python's notations translate
	Params []Param // in XML formats, where Args is nil
}

// Spells reports whether c says the same as a real call. Notations differ in
// their punctuation and in how they write true, so only letters and digits count.
func (c Call) Spells(name string, arguments []byte) bool {
	written := bytes.Clone(c.Args)
	for _, p := range c.Params {
		written = rawjson.AppendString(append(written, p.Name...), []byte(p.Text))
	}
	return c.Name == name && bytes.EqualFold(lettersAndDigits(written), lettersAndDigits(arguments))
}

func lettersAndDigits(text []byte) []byte {
	return bytes.Join(bytes.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), nil)
}

// A Param is one argument in an XML format.
type Param struct {
	Name, Text string
	Typed      bool // the markup says that Text is JSON
}

// A Watcher follows one message's answer text, or its reasoning.
type Watcher struct {
	declared []string
	total    int // bytes written

	// What is known of the text that is not held.
	prose  prose
	opened openTags
	last   [2]byte

	holding bool
	parser  parser
	held    []byte   // from a possible marker on
	small   [64]byte // holds near misses without allocating

	// An envelope for an undeclared tool went out as text. Promoting later
	// ones would run only a part of what the model asked for.
	passedOver bool
}

// NewWatcher returns a Watcher for calls to the declared tools, in the built-in
// formats and in those of extra that [Validate] accepts. It keeps declared.
func NewWatcher(declared []string, extra []policy.LeakFormat) *Watcher {
	g := grammarWith(extra)
	w := &Watcher{declared: declared, prose: prose{grammar: g, words: g.words}, opened: openTags{tags: g.tags}}
	for _, name := range declared {
		if name != "" {
			w.prose.words[name[0]] = true
		}
	}
	return w
}

// Write takes the next piece of text. It keeps no reference to it.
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
		text = w.pass(text, w.prose.skip(text))
		if len(text) == 0 {
			return
		}
		w.hold()
		if w.parser.advance(text) {
			w.held = append(w.small[:0], text...)
			return
		}
		text = w.release(text)
	}
}

// hold starts to read a possible leak.
func (w *Watcher) hold() {
	at := w.prose.place()
	if string(w.last[:]) == "to" {
		at |= afterTo
	}
	if !w.passedOver {
		at |= noEnvelope
	}
	w.holding = true
	w.parser = parser{
		grammar: w.prose.grammar, declared: w.declared, opened: &w.opened,
		place: at, mention: at&sentenceStart == 0 && w.last[1] == ' ',
	}
}

// release gives up on text as a leak, and returns the part that is yet to be
// read as prose. Nothing but the last token is parsed twice.
func (w *Watcher) release(text []byte) []byte {
	p := &w.parser
	w.holding = false
	w.passedOver = w.passedOver || p.undeclared && p.marked
	read := text[:max(len(bytes.TrimRight(text[:p.pos], space)), 1)]
	if p.pos == 0 || text[0] == '`' || text[0] == '~' {
		w.prose.reread(read)
	} else {
		w.prose.resume(p.reasoningEnd, p.openJSON())
	}
	return w.pass(text, len(read))
}

// pass notes that the first n bytes of text are no leak, and returns the others.
func (w *Watcher) pass(text []byte, n int) []byte {
	w.opened.read(text[:n])
	for _, c := range text[max(n-len(w.last), 0):n] {
		w.last = [2]byte{w.last[1], c}
	}
	return text[n:]
}

// Safe returns how many bytes of all text so far cannot be part of a leak. It
// never decreases.
func (w *Watcher) Safe() int { return w.total - len(w.held) }

// End returns the leak that ends the message, if there is one.
func (w *Watcher) End() (Leak, bool) {
	if !w.holding {
		return Leak{}, false
	}
	leak, ok := w.parser.finish(w.held)
	if !ok {
		return Leak{}, false
	}
	leak.Offset = w.Safe()
	leak.Closed = leak.Closed && !w.passedOver
	return leak, true
}
