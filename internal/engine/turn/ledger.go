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

// A telling is one attempt's text, or its reasoning.
type telling struct {
	text   []byte // all that has arrived
	passed int    // how much of it has been through the ledger

	// like lists the shown tellings that agree with text[:compared] as far as they go.
	like     []*telling
	compared int
}

// pass takes the next n bytes of t, and returns what the client is to be sent: nothing while
// t repeats what was shown, the rest once it extends that, and all of it if it departs.
func (l *ledger) pass(t *telling, n int) []byte {
	t.passed += n
	text := t.text[:t.passed]
	if len(l.shown) == 0 {
		l.shown = append(l.shown, t)
	}
	last := l.shown[len(l.shown)-1]
	if last == t {
		return text[len(text)-n:]
	}

	if t.compared == 0 {
		t.like = slices.DeleteFunc(slices.Clone(l.shown), func(s *telling) bool { return s == t })
	}
	t.like = slices.DeleteFunc(t.like, func(s *telling) bool {
		end := min(s.passed, t.passed)
		return t.compared < end && !bytes.Equal(s.text[t.compared:end], text[t.compared:end])
	})
	t.compared = t.passed
	switch {
	case slices.ContainsFunc(t.like, func(s *telling) bool { return s.passed >= t.passed }):
		return nil
	case slices.Contains(t.like, last):
		l.shown[len(l.shown)-1] = t
		return text[last.passed:]
	}
	l.shown = append(l.shown, t)
	return append([]byte("\n\n"), text...)
}

// leadsTo reports whether all that the client has seen is the start of t.
func (l *ledger) leadsTo(t *telling) bool {
	return len(l.shown) == 0 || len(l.shown) == 1 && bytes.HasPrefix(t.text, l.shown[0].text[:l.shown[0].passed])
}
