package args

import (
	"bytes"
	"math"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/text/braces"
)

// readRestart drops an unfinished object that was begun again from a fragment
// boundary, if the second try fits and keeps all that the first had said.
func readRestart(text []byte, o Options) (Result, bool) {
	if len(o.Boundaries) == 0 {
		return Result{}, false
	}
	start := braces.LastObjectStart(text)
	after, _ := slices.BinarySearch(o.Boundaries, start+1)
	if after == 0 {
		return Result{}, false
	}
	boundary := o.Boundaries[after-1]
	if boundary <= 0 || boundary > start || skipSpace(text, boundary) != start {
		return Result{}, false
	}
	abandoned, object := text[:boundary], text[boundary:]
	if classify(abandoned, o.maxDepth()).State != Truncated || classify(object, o.maxDepth()).State != Whole {
		return Result{}, false
	}
	if !agrees(abandoned, object) || !o.fits(object) {
		return Result{}, false
	}
	return from(text, ruleRestart, boundary), true
}

// agrees reports whether object could be, in some key order, the object that
// abandoned was the beginning of.
func agrees(abandoned, object []byte) bool {
	v := newValues()
	value, _ := v.parse(object)
	s := newScanner(abandoned, math.MaxInt)
	_, open := v.read(&s)
	if len(open) == 0 || s.fault.State != Truncated || s.loose.State != Whole || s.tok.rule != "" {
		return false
	}
	for depth, said := range open {
		full, ok := v.children(value)
		if !ok || !full.holds(said) {
			return false
		}
		if !s.stack[depth].inChild {
			return v.hasPromisedChild(&s, full, said)
		}
		value, ok = full.childAfter(said)
		if !ok {
			return false
		}
	}
	return v.continues(value, s.tok.kind, s.raw(), object)
}

// holds reports whether c has all the finished children of said.
func (c container) holds(said container) bool {
	if (c.members == nil) != (said.members == nil) {
		return false
	}
	for key, value := range said.members {
		if own, ok := c.members[key]; !ok || own != value {
			return false
		}
	}
	return len(c.items) >= len(said.items) && slices.Equal(c.items[:len(said.items)], said.items)
}

// childAfter is the child of c that said was in the middle of.
func (c container) childAfter(said container) (id, bool) {
	if len(c.items) > len(said.items) {
		return c.items[len(said.items)], true
	}
	value, ok := c.members[said.key]
	return value, ok
}

// hasPromisedChild handles text that ends between children or inside a key.
// Even a bare comma says that there was more, so a restart with nothing more
// has lost something.
func (v *values) hasPromisedChild(s *scanner, full, said container) bool {
	if s.tok.kind != kindKey {
		return !s.afterComma() || len(full.items)+len(full.members) > len(said.items)+len(said.members)
	}
	begun := newStringStart(s.raw())
	for key := range full.members {
		if _, finished := said.members[key]; !finished && begun.matches(v.forms[key]) {
			return true
		}
	}
	return false
}

// continues reports whether an unfinished token is the start of value, which
// is a part of object.
func (v *values) continues(value id, k kind, begun, object []byte) bool {
	switch k {
	case kindString:
		return newStringStart(begun).matches(v.forms[value])
	case kindLiteral:
		return strings.HasPrefix(v.forms[value], string(formLiteral)+string(begun))
	case kindNumber:
		// An id has forgotten its spelling, and only spellings have prefixes.
		for s := newScanner(object, math.MaxInt); s.next(); {
			if s.tok.kind == kindNumber && bytes.HasPrefix(s.raw(), begun) && v.scalar(kindNumber, s.raw()) == value {
				return true
			}
		}
		return false
	}
	return true // the text ended before the value began
}

// A stringStart is an unfinished string.
type stringStart struct {
	form       string // of its finished characters
	halfEscape []byte
}

func newStringStart(raw []byte) stringStart {
	whole, half := cutHalfEscape(raw[1:])
	return stringStart{string(appendUnescaped([]byte{formString}, whole)), bytes.ToLower(half)}
}

func (b stringStart) matches(form string) bool {
	rest, ok := strings.CutPrefix(form, b.form)
	return ok && bytes.HasPrefix(appendEscapes(nil, []byte(rest[:min(len(rest), 8)])), b.halfEscape)
}
