package leak

import (
	"bytes"
	"strings"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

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

func (p *parser) endObject() verdict {
	if p.call.Name == "" {
		return no
	}
	// Bare JSON with a name alone is a call only beside one that says more.
	if p.call.Args == nil {
		p.call.Args = []byte("{}")
	} else {
		p.vouched = true
	}
	p.vouched = p.vouched || p.marked
	p.keepCall()
	if p.owes(endList) {
		p.state = afterListItem
	}
	return yes
}

func (p *parser) readArgs(text []byte) verdict {
	for p.pos < len(text) {
		c := text[p.pos]
		if !p.json.read(c) {
			// Markup vouches for a call with sloppy JSON, up to a tag or a new paragraph.
			switch {
			case !p.marked || p.call.Name == "" || c == '`' || bytes.HasSuffix(text[:p.pos], []byte("\n\n")):
				return no
			case c == '<':
				p.call.Args = bytes.Clone(text[p.from:p.pos])
				return p.abandonCall()
			}
		}
		p.pos++
		if p.json.done() {
			p.call.Args = bytes.Clone(text[p.from:p.pos])
			if _, ok := rawjson.ParseObject(p.call.Args); !ok {
				p.doubtful = true
			}
			p.state = p.then
			if p.state == between {
				p.endCall()
			}
			return yes
		}
	}
	return maybe
}

// openJSON returns how far inside a JSON object the parser gave up.
func (p *parser) openJSON() lexer {
	switch {
	case p.state == afterName, p.state == inName && p.then == afterName:
		return lexer{depth: 1, inString: true}
	case p.state >= beforeKey && p.state <= afterMember:
		return lexer{depth: 1}
	}
	return lexer{}
}
