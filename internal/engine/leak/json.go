package leak

import (
	"bytes"
	"strings"

	"github.com/wholecall/wholecall/internal/text/braces"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// readJSON gives a scanner one byte, and reports whether JSON can have that byte there.
func readJSON(s *braces.Scanner, c byte) bool {
	return s.Read(c) || isSpace(c) || strings.IndexByte(",:0123456789+-.Etrufalsen", c) >= 0
}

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
		if !readJSON(&p.json, c) {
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
		if p.json.Closed() {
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
func (p *parser) openJSON() braces.Scanner {
	switch {
	case p.state == afterName, p.state == inName && p.then == afterName:
		return braces.Scanner{Depth: 1, InString: true}
	case p.state >= beforeKey && p.state <= afterMember:
		return braces.Scanner{Depth: 1}
	}
	return braces.Scanner{}
}
