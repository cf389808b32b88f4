package turn

import (
	"bytes"
	"slices"
)

// A ledger remembers the text that the client has seen, so that a retry's text
// never unsays it and is never silently mixed with it.
type ledger struct {
	shown []*telling // in order; a blank line stands between them
}

// A telling is one attempt's text so far.
type telling struct {
	text []byte

	// like lists the shown tellings that agree with text[:compared] as far as they go.
	like     []*telling
	compared int
}

// add takes the next piece of t, and returns what the client is to be sent: nothing while t
// repeats what was shown, the rest once it extends that, and all of it if it departs.
func (l *ledger) add(t *telling, piece []byte) []byte {
	t.text = append(t.text, piece...)
	if len(l.shown) == 0 {
		l.shown = append(l.shown, t)
	}
	last := l.shown[len(l.shown)-1]
	if last == t {
		return piece
	}

	if t.compared == 0 {
		t.like = slices.DeleteFunc(slices.Clone(l.shown), func(s *telling) bool { return s == t })
	}
	t.like = slices.DeleteFunc(t.like, func(s *telling) bool {
		end := min(len(s.text), len(t.text))
		return t.compared < end && !bytes.Equal(s.text[t.compared:end], t.text[t.compared:end])
	})
	t.compared = len(t.text)
	switch {
	case slices.ContainsFunc(t.like, func(s *telling) bool { return len(s.text) >= len(t.text) }):
		return nil
	case slices.Contains(t.like, last):
		l.shown[len(l.shown)-1] = t
		return t.text[len(last.text):]
	}
	l.shown = append(l.shown, t)
	return append([]byte("\n\n"), t.text...)
}

// begins reports whether all that the client has seen is the start of text.
func (l *ledger) begins(text []byte) bool {
	return len(l.shown) == 0 || len(l.shown) == 1 && bytes.HasPrefix(text, l.shown[0].text)
}
