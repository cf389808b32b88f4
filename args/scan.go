package args

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

type kind uint8

const (
	kindNone kind = iota
	kindOpen
	kindClose
	kindKey
	kindString
	kindNumber
	kindLiteral
	kindComma // a trailing one; other commas are not tokens
)

// A token is text[start:end].
type token struct {
	kind       kind
	start, end int
	rule       string // the syntax rule that makes it JSON; "" if it already is
}

// want is what the grammar allows next.
type want uint8

const (
	wantValue want = iota
	wantItem       // an array's element or its end
	wantKey        // an object's key or its end
	wantColon
	wantComma // or the container's end
)

// A frame is an open object or array.
type frame struct {
	object           bool
	inChild          bool // a key or an element has begun, and its value has not ended
	children         int  // how many have begun
	keyStart, keyEnd int
}

// A scanner reads one value token by token, without recursion. It accepts the
// loose syntax that Mend can rewrite, and notes the first use of it, so that a
// single pass tells JSON from near-JSON and both from their prefixes.
type scanner struct {
	text     []byte
	maxDepth int

	pos   int
	want  want
	stack []frame
	tok   token // the last token read, or the part of one that the text ends in
	comma int   // offset of the last comma

	done  bool    // the value has ended, at pos
	fault Verdict // why scanning stopped before done
	loose Verdict // the first token that has a rule; Whole if there is none
}

func newScanner(text []byte, maxDepth int) scanner {
	return scanner{text: text, maxDepth: maxDepth, stack: make([]frame, 0, 8)}
}

// next reads a token into s.tok. It returns false after the value's last
// token, and at a fault.
func (s *scanner) next() bool {
	if s.done || s.fault.State != Whole {
		return false
	}
	if s.want == wantComma {
		s.top().inChild = false
	}
	for {
		s.pos = skipSpace(s.text, s.pos)
		s.tok = token{start: s.pos, end: s.pos}
		if s.pos == len(s.text) {
			return s.cut(s.openPlace())
		}
		switch c := s.text[s.pos]; {
		case s.want == wantColon && c == ':':
			s.want = wantValue
		case s.want == wantColon:
			return s.unexpected(s.pos, "a colon")
		case s.want != wantValue && c == s.top().closer():
			return s.close()
		case s.want == wantComma && c == ',':
			s.comma, s.want = s.pos, s.top().childWant()
		case s.want == wantComma:
			return s.unexpected(s.pos, "a comma or '"+string(s.top().closer())+"'")
		case s.want == wantKey:
			return s.key(c)
		default:
			return s.value(c)
		}
		s.pos++
	}
}

func (s *scanner) top() *frame { return &s.stack[len(s.stack)-1] }

func (s *scanner) raw() []byte { return s.text[s.tok.start:s.tok.end] }

// afterComma reports whether a comma has promised a child that has not begun.
func (s *scanner) afterComma() bool {
	return (s.want == wantKey || s.want == wantItem) && s.top().children > 0
}

func (f *frame) closer() byte {
	if f.object {
		return '}'
	}
	return ']'
}

func (f *frame) childWant() want {
	if f.object {
		return wantKey
	}
	return wantItem
}

func (s *scanner) key(c byte) bool {
	s.tok.kind = kindKey
	if c == '"' || c == '\'' {
		if !s.scanString(c) {
			return false
		}
	} else if !s.scanBareKey() {
		return false
	}
	f := s.top()
	f.keyStart, f.keyEnd, f.inChild = s.tok.start, s.tok.end, true
	f.children++
	s.want = wantColon
	return s.emit()
}

func (s *scanner) value(c byte) bool {
	if s.want == wantItem {
		s.top().children++
		s.top().inChild = true
		s.want = wantValue
	}
	var ok bool
	switch {
	case c == '{' || c == '[':
		return s.open(c == '{')
	case c == '"' || c == '\'':
		s.tok.kind = kindString
		ok = s.scanString(c)
	case c == '-' || isDigit(c):
		s.tok.kind = kindNumber
		ok = s.scanNumber()
	default:
		s.tok.kind = kindLiteral
		ok = s.scanLiteral()
	}
	return ok && s.endValue()
}

func (s *scanner) open(object bool) bool {
	if len(s.stack) == s.maxDepth {
		return s.fail(s.pos, fmt.Sprintf("%v of %d", ErrTooDeep, s.maxDepth))
	}
	s.stack = append(s.stack, frame{object: object})
	s.want = s.top().childWant()
	s.tok.kind, s.tok.end = kindOpen, s.pos+1
	return s.emit()
}

func (s *scanner) close() bool {
	if s.afterComma() {
		s.tok = token{kindComma, s.comma, s.comma + 1, ruleTrailingComma}
		s.want = wantComma
		return s.emit()
	}
	s.stack = s.stack[:len(s.stack)-1]
	s.tok.kind, s.tok.end = kindClose, s.pos+1
	return s.endValue()
}

func (s *scanner) endValue() bool {
	s.want, s.done = wantComma, len(s.stack) == 0
	return s.emit()
}

func (s *scanner) emit() bool {
	s.pos = s.tok.end
	if s.tok.rule != "" && s.loose.State == Whole {
		s.loose = Verdict{Malformed, s.tok.start, s.path(), looseReasons[s.tok.rule]}
	}
	return true
}

var looseReasons = map[string]string{
	ruleControlChars:  "a string holds a raw control character",
	ruleTrailingComma: "a comma has nothing after it",
	ruleUnquotedKey:   "a key has no quotes",
	ruleSingleQuotes:  "a string is in single quotes",
	rulePythonLiteral: "True, False and None are not JSON",
}

func (s *scanner) openPlace() string {
	switch {
	case len(s.stack) == 0:
		return "before any value"
	case s.want == wantColon || s.want == wantValue:
		return "after a key, before its value"
	case s.afterComma():
		return "after a comma"
	case s.top().object:
		return "inside an object"
	}
	return "inside an array"
}

func (s *scanner) cut(place string) bool {
	s.tok.end = len(s.text)
	s.fault = Verdict{Truncated, len(s.text), s.path(), "the text ends " + place}
	return false
}

func (s *scanner) fail(offset int, reason string) bool {
	s.fault = Verdict{Malformed, offset, s.path(), reason}
	return false
}

func (s *scanner) unexpected(offset int, wanted string) bool {
	return s.fail(offset, "expected "+wanted+", found "+quoteChar(s.text[offset:]))
}

func quoteChar(text []byte) string {
	r, size := utf8.DecodeRune(text)
	if r == utf8.RuneError && size == 1 {
		return fmt.Sprintf("byte %#x", text[0])
	}
	return strconv.QuoteRune(r)
}

// maxPath keeps many edits under one huge key from costing their product.
const maxPath = 4 << 10

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

func (s *scanner) path() string { return s.pathTo(len(s.stack)) }

// pathTo is the JSON Pointer through the outermost depth frames.
func (s *scanner) pathTo(depth int) string {
	var path []byte
	for _, f := range s.stack[:depth] {
		if !f.inChild || f.keyEnd-f.keyStart > maxPath {
			break
		}
		step := strconv.Itoa(f.children - 1)
		if f.object {
			step = pointerEscaper.Replace(string(appendKey(nil, s.text[f.keyStart:f.keyEnd])))
		}
		if len(path)+1+len(step) > maxPath {
			break
		}
		path = append(append(path, '/'), step...)
	}
	return string(path)
}
