package leak

import "strings"

// A lexer finds the end of a JSON value, a byte at a time, without judging its grammar.
type lexer struct {
	depth    int
	inString bool
	escaped  bool
}

// read takes one byte, and reports whether JSON can have it there.
func (l *lexer) read(c byte) bool {
	switch {
	case l.escaped:
		l.escaped = false
	case l.inString:
		l.escaped, l.inString = c == '\\', c != '"'
	case c == '"':
		l.inString = true
	case c == '{' || c == '[':
		l.depth++
	case c == '}' || c == ']':
		l.depth--
	default:
		return isSpace(c) || strings.IndexByte(",:0123456789+-.Etrufalsen", c) >= 0
	}
	return true
}

func (l *lexer) done() bool { return l.depth <= 0 && !l.inString }
