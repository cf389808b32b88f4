// Package braces matches the braces of JSON that may be damaged. It needs only
// the standard library, as package args does.
package braces

import (
	"bytes"
	"slices"
)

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
