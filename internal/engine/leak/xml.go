package leak

import (
	"bytes"
	"strings"
)

const maxKeyLength = 256

// An xmlSpelling is a way to write a call's parameters as tags.
type xmlSpelling struct {
	afterName []edge
	parts     []edge // start a parameter, or end the call
	keyEnd    byte
	keyTag    string // the closing tag of a key, if it has one
	afterKey  []edge // read from keyEnd on
	valueEnd  string
	callEnd   string // if empty, the format's closing marker ends the call
	padded    bool   // the template puts a line break on each side of a value
}

// An xmlValue is the parameter being read. Values are not escaped, so a closing
// tag ends one only if another parameter or the end of the call follows it.
type xmlValue struct {
	key   string
	typed bool
	end   int             // where the last closing tag starts
	seen  map[string]bool // the call's keys so far
}

// xmlEdges returns the ways on from the states of an XML call.
func (p *parser) xmlEdges() [3][]edge {
	var lists [3][]edge
	switch p.state {
	case afterXMLName:
		return [3][]edge{p.xml.afterName}
	case afterXMLKey:
		return [3][]edge{p.xml.afterKey}
	case xmlBody:
		lists[2] = moves[beforeArgs] // JSON in the place of parameters
	}
	lists[0] = p.xml.parts
	if p.xml.callEnd == "" {
		lists[1] = p.grammar.closers
	}
	return lists
}

func (p *parser) readKey(text []byte) verdict {
	switch c := text[p.pos]; {
	case c == p.xml.keyEnd:
		p.value.key, p.value.typed = strings.TrimSpace(string(text[p.from:p.pos])), false
		p.state = afterXMLKey
	case c == '<' || p.pos-p.from > maxKeyLength || c == '\n' && p.xml.keyTag == "":
		return p.abandonCall()
	default:
		p.pos++
	}
	return yes
}

func (p *parser) readValue(text []byte) verdict {
	i := bytes.IndexByte(text[p.pos:], '<')
	if i < 0 {
		p.pos = len(text)
		return maybe
	}
	p.pos += i
	size, v := match(text[p.pos:], p.xml.valueEnd)
	if v == yes {
		p.value.end, p.state = p.pos, afterXMLValue
		p.pos += size
	}
	if v != no {
		return v
	}
	// The start of a parameter or the end of the call suggests that the value's own end is missing.
	for i := range p.xml.parts {
		if p.suspect(text, p.xml.parts[i].token) == maybe {
			return maybe
		}
	}
	if p.xml.callEnd == "" && p.wrapper != "" && p.suspect(text, p.wrapper) == maybe {
		return maybe
	}
	p.pos++
	return yes
}

// suspect makes the leak doubtful if token comes next.
func (p *parser) suspect(text []byte, token string) verdict {
	_, v := match(text[p.pos:], token)
	p.doubtful = p.doubtful || v == yes
	return v
}

func (p *parser) endValue(text []byte) {
	v := &p.value
	value := string(text[p.from:v.end])
	if p.xml.padded {
		value = trimTemplateBreaks(value)
	}
	if v.seen == nil {
		v.seen = map[string]bool{}
	}
	p.doubtful = p.doubtful || v.seen[v.key] || v.key == ""
	v.seen[v.key] = true
	p.call.Params = append(p.call.Params, Param{Name: v.key, Text: value, Typed: v.typed})
}

// trimTemplateBreaks removes the one line break that Qwen's template puts on
// each side of a value. Any others belong to the value.
func trimTemplateBreaks(value string) string {
	lineBreak := "\n"
	if strings.HasPrefix(value, "\r\n") && strings.HasSuffix(value, "\r\n") {
		lineBreak = "\r\n"
	}
	return strings.TrimSuffix(strings.TrimPrefix(value, lineBreak), lineBreak)
}
