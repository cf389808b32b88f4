// Package braces matches the braces of JSON that may be damaged. It needs only
// the standard library, as package args does.
package braces

import (
	"bytes"
	"slices"
)

// A Scanner follows the brackets and strings of JSON a byte at a time. It does not judge the grammar.
type Scanner struct {
	Depth    int // how many objects and arrays are open
	InString bool
	escaping bool
}

// Read takes the next byte. It reports whether that byte is a bracket or belongs to a string.
func (s *Scanner) Read(c byte) bool {
	switch {
	case s.escaping:
		s.escaping = false
	case s.InString:
		s.escaping, s.InString = c == '\\', c != '"'
	case c == '"':
		s.InString = true
	case c == '{' || c == '[':
		s.Depth++
	case c == '}' || c == ']':
		s.Depth--
	default:
		return false
	}
	return true
}

// Closed reports whether no bracket or string is open.
func (s *Scanner) Closed() bool { return s.Depth <= 0 && !s.InString }

// LastObjectStart finds the only offset from which the rest of text could be
// one object, or -1. Reading backwards takes one pass however many fragments
// start with a brace, and is not misled by a string left open earlier on.
func LastObjectStart(text []byte) int {
	depth, inString := 0, false
	for i, c := range slices.Backward(text) {
		switch {
		case c == '"':
			if backslashes := i - len(bytes.TrimRight(text[:i], `\`)); backslashes%2 == 0 {
				inString = !inString
			}
		case inString:
		case c == '}':
			depth++
		case c == '{':
			depth--
			if depth <= 0 {
				return i
			}
		}
	}
	return -1
}
