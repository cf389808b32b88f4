package args

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unicode"
	"unicode/utf8"
)

// Each scan method reads the token that starts at s.pos and sets s.tok.end, or
// records a fault and returns false.

const space = " \t\r\n"

func skipSpace(text []byte, i int) int {
	for i < len(text) && (text[i] == ' ' || text[i] == '\n' || text[i] == '\t' || text[i] == '\r') {
		i++
	}
	return i
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func skipDigits(text []byte, i int) int {
	for i < len(text) && isDigit(text[i]) {
		i++
	}
	return i
}

// skipPlain finds the next quote, backslash or control character. Strings are
// most of any large call, so it tests eight bytes at a time.
func skipPlain(text []byte, i int, quote byte) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(text); i += 8 {
		w := binary.LittleEndian.Uint64(text[i:])
		q, b := w^(ones*uint64(quote)), w^(ones*'\\')
		if found := ((q - ones) | (b - ones) | (w - ones*' ')) &^ w & highs; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(text) && text[i] != quote && text[i] != '\\' && text[i] >= ' ' {
		i++
	}
	return i
}

func (s *scanner) scanString(quote byte) bool {
	text, i := s.text, s.pos+1
	control, escaped := 0, false
	for {
		i = skipPlain(text, i, quote)
		// Beside a raw newline, \n may be a newline or a backslash and an n.
		if control > 0 && escaped {
			return s.fail(control, "a string mixes raw control characters with escapes")
		}
		if i == len(text) || text[i] == quote {
			break
		}
		if text[i] != '\\' {
			if control == 0 {
				control = i
			}
			i++
			continue
		}
		size := escapeSize(text[i:], quote)
		if size == 0 {
			return s.fail(i, "a backslash before "+quoteChar(text[i+1:])+" starts no valid escape")
		}
		escaped = escaped || size > 1 && text[i+1] != '"'
		i += size
	}
	if quote == '\'' {
		s.tok.rule = ruleSingleQuotes
	} else if control > 0 {
		s.tok.rule = ruleControlChars
	}
	switch {
	case i < len(text):
		s.tok.end = i + 1
		return true
	case s.tok.kind == kindKey:
		return s.cut("inside a key")
	}
	return s.cut("inside a string")
}

// escapeSize is the length of the escape that text starts with, or of as much
// of it as there is. It is 0 if the escape is invalid.
func escapeSize(text []byte, quote byte) int {
	if len(text) == 1 {
		return 1
	}
	switch text[1] {
	case '"', '\\', 'b', 'f', 'n', 'r', 't', quote:
		return 2
	case '/':
		// In single quotes, Python keeps this backslash and JavaScript drops it.
		if quote == '"' {
			return 2
		}
	case 'u':
		size := min(len(text), 6)
		if hexValue(text[2:size]) >= 0 {
			return size
		}
	}
	return 0
}

// scanBareKey accepts identifiers only, lest typographic quotes or a comment
// become part of a key.
func (s *scanner) scanBareKey() bool {
	i := s.pos
	for {
		if !utf8.FullRune(s.text[i:]) {
			s.tok.rule = ruleUnquotedKey
			return s.cut("inside a key")
		}
		r, size := utf8.DecodeRune(s.text[i:])
		if r != '_' && r != '$' && !unicode.IsLetter(r) && (i == s.pos || !unicode.IsDigit(r)) {
			break
		}
		i += size
	}
	if i == s.pos {
		return s.unexpected(i, "a key")
	}
	s.tok.end, s.tok.rule = i, ruleUnquotedKey
	return true
}

func (s *scanner) scanNumber() bool {
	text, i := s.text, s.pos
	at := func(a, b byte) bool { return i < len(text) && (text[i] == a || text[i] == b) }
	digits := func() bool {
		start := i
		i = skipDigits(text, i)
		return i > start
	}
	if at('-', '-') {
		i++
	}
	ok := at('0', '0')
	if ok {
		i++
	} else {
		ok = digits()
	}
	if ok && at('.', '.') {
		i++
		ok = digits()
	}
	if ok && at('e', 'E') {
		i++
		if at('+', '-') {
			i++
		}
		ok = digits()
	}
	switch {
	case i == len(text) && (!ok || len(s.stack) > 0): // 42 may be the start of 420
		return s.cut("in a number")
	case !ok:
		return s.unexpected(i, "a digit")
	}
	s.tok.end = i
	return true
}

var literals = []struct{ written, json string }{
	{"true", "true"}, {"false", "false"}, {"null", "null"},
	{"True", "true"}, {"False", "false"}, {"None", "null"},
}

func (s *scanner) scanLiteral() bool {
	rest := s.text[s.pos:]
	for _, l := range literals {
		n := min(len(rest), len(l.written))
		if !bytes.Equal(rest[:n], []byte(l.written[:n])) {
			continue
		}
		if l.written != l.json {
			s.tok.rule = rulePythonLiteral
		}
		if n < len(l.written) {
			return s.cut("inside " + l.written)
		}
		s.tok.end = s.pos + n
		return true
	}
	return s.unexpected(s.pos, "a value")
}
