package leak

import "strings"

const (
	namespace   = "functions." // before a name in Kimi and Harmony
	maxIDLength = 64
)

func (p *parser) readName(text []byte) verdict {
	if p.then != afterName && isSpace(text[p.pos]) {
		p.pos++
		return yes
	}
	name, size, v := p.findName(text[p.pos:])
	if v == yes {
		p.doubtful = p.doubtful || p.call.Name != ""
		p.call.Name, p.state = name, p.then
		p.pos += size
	}
	p.undeclared = v == no && p.then != afterMistralName // prose can follow [TOOL_CALLS]
	return v
}

// findName returns the longest declared name that text starts with, and its
// size there. It says no as soon as text departs from them all.
func (p *parser) findName(text []byte) (name string, size int, v verdict) {
	name, v = p.findDeclared(text)
	if v != no || p.then != afterKimiName && p.then != afterHarmonyName {
		return name, len(name), v
	}
	if v := compare(text, namespace); v != yes {
		return "", 0, v
	}
	name, v = p.findDeclared(text[len(namespace):])
	return name, len(namespace) + len(name), v
}

func (p *parser) findDeclared(text []byte) (longest string, v verdict) {
	for _, name := range p.declared {
		switch found := compare(text, name); {
		case found == no:
		case len(text) <= len(name):
			return "", maybe
		case len(name) > len(longest) && endsName(text[len(name)]):
			longest, v = name, yes
		}
	}
	return longest, v
}

func endsName(c byte) bool { return isSpace(c) || strings.IndexByte(`"<>[{(:`, c) >= 0 }

// readID skips the id or the number that some formats give a call, or the label of a fence.
func (p *parser) readID(text []byte) verdict {
	switch c := text[p.pos]; {
	case p.state == inID && endsName(c), c == '\n', c == '{', c == '[':
		p.state = p.then
	case p.pos-p.from == maxIDLength:
		return no
	default:
		p.pos++
	}
	return yes
}
