package leak

import (
	"bytes"
	"strings"
)

const maxKeyLength = 256

// An xmlValue is the parameter being read. Values are not escaped, so a closing
// tag ends one only if another parameter or the end of the call follows it.
type xmlValue struct {
	key   string
	typed bool
	end   int             // where the last closing tag starts
	seen  map[string]bool // the call's keys so far
}

// valueTags are the tags that matter inside a value: its end, and those that
// suggest that its end is missing.
var valueTags = map[state]struct {
	end      string
	suspects []edge
}{
	afterQwenValue: {"</parameter>", qwenParts},
	afterDSMLValue: {"</ | DSML | parameter>", dsmlParts},
}

func (p *parser) readKey(text []byte) verdict {
	end := byte('>')
	if p.then == afterDSMLKey {
		end = '"'
	}
	c := text[p.pos]
	if c == '\n' || c == '<' || p.pos-p.from > maxKeyLength {
		return p.abandonCall()
	}
	if p.pos++; c != end {
		return yes
	}
	p.value.key, p.value.typed = strings.TrimSpace(string(text[p.from:p.pos-1])), false
	if p.state = p.then; p.state == qwenBody {
		p.state, p.then, p.from = inValue, afterQwenValue, p.pos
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
	tags := valueTags[p.then]
	size, v := match(text[p.pos:], tags.end)
	if v == yes {
		p.value.end, p.state = p.pos, p.then
		p.pos += size
	}
	if v != no {
		return v
	}
	for i := range tags.suspects {
		switch _, v := match(text[p.pos:], tags.suspects[i].token); v {
		case maybe:
			return maybe
		case yes:
			p.doubtful = true
		}
	}
	p.pos++
	return yes
}

func (p *parser) endValue(text []byte) {
	v := &p.value
	value := string(text[p.from:v.end])
	if p.state == afterQwenValue {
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
