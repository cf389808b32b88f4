package leak

import (
	"bytes"
	"cmp"
	"slices"
	"unicode/utf8"

	"github.com/wholecall/wholecall/internal/text/braces"
)

// A parser reads one run of envelopes. It is given the same text again, grown,
// and goes on where it stopped.
type parser struct {
	grammar  *grammar
	declared []string
	opened   *openTags // by the text before the run
	place    place
	mention  bool // the run starts after a word and a space, as a marker does that a sentence mentions

	pos   int
	state state
	then  state // follows the free text being read
	from  int   // where that text starts

	// The envelope being read.
	format    string
	marked    bool // it has markup, unlike bare JSON
	needsArgs bool
	inside    []edge   // how a call starts after its opening marker
	wrapper   string   // its closing marker
	owed      []string // the closing markers that are yet to come
	call      Call
	json      braces.Scanner
	loose     looseArgs
	xml       *xmlSpelling
	value     xmlValue

	leak     Leak
	vouched  bool // some call has markup or arguments
	doubtful bool // something is broken or has two readings
	lost     bool // the run starts with a closing tag
	closers  int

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
		case inID, inLabel:
			v = p.readID(text)
		case inArgs:
			v = p.readArgs(text)
		case inLooseArgs:
			v = p.readLooseArgs(text)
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
	for _, edges := range p.edges() {
		for i := range edges {
			// The first edge that fits wins, so an undecided one is waited for.
			switch size, v := match(text[p.pos:], edges[i].token); {
			case v == no || !p.allows(&edges[i]):
			case v == maybe:
				return maybe
			default:
				return p.follow(&edges[i], text, size)
			}
		}
	}
	return p.stray(text)
}

// edges returns the ways on from the state, in the order to try them.
func (p *parser) edges() [3][]edge {
	switch p.state {
	case atStart:
		return [3][]edge{p.grammar.first, echoCalls}
	case between:
		lists := [3][]edge{p.grammar.next}
		if len(p.owed) > 0 {
			lists[1] = extraBrace
		}
		if p.owes(p.wrapper) {
			lists[2] = p.inside // one pair of markers may hold several calls
		} else if p.leak.Echo {
			lists[2] = echoCalls
		}
		return lists
	case inside:
		return [3][]edge{p.inside}
	case afterXMLName, xmlBody, afterXMLKey, afterXMLValue:
		return p.xmlEdges()
	}
	return [3][]edge{moves[p.state]}
}

func (p *parser) allows(e *edge) bool {
	return e.needs&^p.place == 0 && (!e.ifOwed || p.owes(e.closes)) && (e.act != beginClosers || !p.opened.has(e.token))
}

func (p *parser) owes(closer string) bool { return slices.Contains(p.owed, closer) }

// stray handles text that the grammar does not expect.
func (p *parser) stray(text []byte) verdict {
	switch c := text[p.pos]; {
	case p.state == afterXMLValue:
		p.state = inValue // the closing tag was part of the value
		return yes
	case p.marked && p.isCall() && (c == '<' || c == '}'):
		return p.abandonCall()
	case p.state == afterHarmonyName && c >= utf8.RuneSelf && p.pos-p.from < maxIDLength:
		// Models that lose Harmony's tokens write noise in their place.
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
	if p.state == afterXMLValue {
		p.endValue(text)
	}
	if p.state <= between {
		p.marked = !e.plain
	}
	if p.state == inside && e.wrapper != "" {
		p.wrapper = e.wrapper
		p.owe(e.wrapper)
	}
	p.owe(e.opens)
	if e.closes != "" {
		p.closers++
		p.owed = slices.DeleteFunc(p.owed, func(closer string) bool { return closer == e.closes })
	}
	if e.inside != nil {
		p.inside = e.inside
	}
	p.format, p.place = cmp.Or(e.format, p.format), sentenceStart
	p.pos += size
	p.state, p.from = e.to, p.pos
	if e.to >= inName {
		p.then = e.then
	}
	return p.act(e)
}

func (p *parser) owe(closer string) {
	switch {
	case p.owes(closer):
		p.doubtful = true
	case closer != "":
		p.owed = append(p.owed, closer)
	}
}

func (p *parser) act(e *edge) verdict {
	switch e.act {
	case beginCall, beginObject, beginEcho:
		p.leak.Echo = e.act == beginEcho
		p.doubtful = p.doubtful || p.leak.Echo
		p.call, p.value.seen, p.xml, p.needsArgs = Call{}, nil, e.xml, e.needsArgs
	case beginArgs:
		p.doubtful = p.doubtful || p.call.Args != nil
		p.pos--
		p.from, p.json, p.loose = p.pos, braces.Scanner{}, looseArgs{}
	case endObject:
		return p.endObject()
	case endCall:
		return p.endCall()
	case markTyped:
		p.value.typed = true
	case markDoubtful:
		return p.abandonCall()
	case beginClosers:
		p.lost, p.doubtful, p.leak.Format = true, true, e.format
	case beginReasoning:
		p.reasoningEnd = e.opens
		return no
	}
	return yes
}

// isCall reports whether the call being read has said enough to count as one.
func (p *parser) isCall() bool {
	return p.call.Name != "" && (p.marked && !p.needsArgs || p.call.Args != nil)
}

// endCall ends the call being read, if there is one.
func (p *parser) endCall() verdict {
	if p.isCall() {
		p.vouched = true
		p.keepCall()
	}
	p.state = between
	return yes
}

func (p *parser) keepCall() {
	p.leak.Format = cmp.Or(p.leak.Format, p.format)
	p.leak.Calls = append(p.leak.Calls, p.call)
	p.call, p.state = Call{}, between
}

// finish returns the leak that text is, now that it has ended. It works on a copy of p.
func (p parser) finish(text []byte) (Leak, bool) {
	atRest := (p.state == between || p.state == afterFence) && p.pos == len(text)
	p.leak.Closed = atRest && len(p.owed) == 0 && !p.doubtful
	switch p.state {
	case inName:
		p.call.Name, _, _ = p.findName(append(bytes.Clone(text[p.pos:]), '"'))
	case inArgs, inLooseArgs:
		p.call.Args = bytes.Clone(text[p.from:])
	}
	p.endCall()
	return p.leak, p.vouched || p.lost && atRest && (!p.mention || p.closers > 1)
}
