package leak

import (
	"bytes"
	"cmp"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A parser reads one run of envelopes. It is given the same text again, grown,
// and goes on where it stopped.
type parser struct {
	declared []string
	pos      int
	state    state
	then     state // follows the free text being read
	from     int   // where that text starts

	format string // of the envelope being read
	marked bool   // it has markup, unlike bare JSON
	owed   closer
	call   Call
	json   lexer
	value  xmlValue

	leak     Leak
	doubtful bool // something is broken or has two readings

	// Why the text is no leak, where the Watcher needs to know.
	undeclared   bool
	reasoningEnd string
}

// advance reads on, and reports whether text may still be a leak.
func (p *parser) advance(text []byte) bool {
	for p.pos < len(text) {
		var v verdict
		switch p.state {
		case inName:
			v = p.readName(text)
		case inID:
			v = p.readID(text)
		case inArgs:
			v = p.readArgs(text)
		case inKey:
			v = p.readKey(text)
		case inValue:
			v = p.readValue(text)
		default:
			v = p.readToken(text)
		}
		if v != yes {
			return v == maybe
		}
	}
	return true
}

func (p *parser) readToken(text []byte) verdict {
	if isSpace(text[p.pos]) {
		p.pos++
		return yes
	}
	edges := grammar[p.state]
	for i := range edges {
		// The first edge that fits wins, so an undecided one is waited for.
		switch n, v := match(text[p.pos:], edges[i].token); v {
		case yes:
			return p.follow(&edges[i], text, n)
		case maybe:
			return maybe
		}
	}
	return p.stray(text)
}

// stray handles text that the grammar does not expect.
func (p *parser) stray(text []byte) verdict {
	switch {
	case p.state == afterQwenValue || p.state == afterDSMLValue:
		p.state = inValue // the closing tag was part of the value
		return yes
	case p.marked && p.call.Name != "" && (text[p.pos] == '<' || text[p.pos] == '}'):
		return p.abandonCall()
	case p.state == between && p.owed != 0 && text[p.pos] == '}':
		p.pos++
		p.doubtful = true
		return yes
	}
	return no
}

// abandonCall ends a call that is broken but may yet be followed by its closing tags.
func (p *parser) abandonCall() verdict {
	p.doubtful = true
	return p.endCall()
}

func (p *parser) follow(e *edge, text []byte, size int) verdict {
	if p.state == afterQwenValue || p.state == afterDSMLValue {
		p.endValue(text)
	}
	if p.state <= between {
		p.format, p.marked = "llama", e.act != beginObject
	}
	p.format = cmp.Or(e.format, p.format)
	p.doubtful = p.doubtful || p.owed&e.opens != 0
	p.owed = p.owed&^e.closes | e.opens
	p.pos += size
	p.state, p.from = e.to, p.pos
	if e.to >= inName {
		p.then = e.then
	}
	switch e.act {
	case beginCall, beginObject:
		p.call, p.value.seen = Call{}, nil
	case beginArgs:
		p.doubtful = p.doubtful || p.call.Args != nil
		p.pos--
		p.from, p.json = p.pos, lexer{}
	case endObject:
		return p.endObject()
	case endCall:
		return p.endCall()
	case markTyped:
		p.value.typed = true
	case beginReasoning:
		for _, tags := range reasoning {
			if tags[0] == e.token {
				p.reasoningEnd = tags[1]
			}
		}
		return no
	}
	return yes
}

// isCall reports whether the call being read has said enough to count as one.
func (p *parser) isCall() bool {
	return p.call.Name != "" && (p.marked || p.call.Args != nil)
}

func (p *parser) endObject() verdict {
	if !p.isCall() {
		return no
	}
	if p.call.Args == nil {
		p.call.Args = []byte("{}")
	}
	p.endCall()
	if p.owed&endList != 0 {
		p.state = afterListItem
	}
	return yes
}

func (p *parser) endCall() verdict {
	p.leak.Format = cmp.Or(p.leak.Format, p.format)
	p.leak.Calls = append(p.leak.Calls, p.call)
	p.call, p.state = Call{}, between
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
		if p.pos++; p.json.done() {
			p.call.Args = bytes.Clone(text[p.from:p.pos])
			if _, ok := rawjson.ParseObject(p.call.Args); !ok {
				p.doubtful = true
			}
			if p.state = p.then; p.state == between {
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

// finish returns what text says now that it has ended. It works on a copy of p.
func (p parser) finish(text []byte) Leak {
	p.leak.Closed = p.state == between && p.pos == len(text) && p.owed == 0 && !p.doubtful
	switch p.state {
	case inName:
		p.call.Name, _, _ = p.findName(append(bytes.Clone(text[p.pos:]), '"'))
	case inArgs:
		p.call.Args = bytes.Clone(text[p.from:])
	}
	if p.isCall() {
		p.endCall()
	}
	return p.leak
}
