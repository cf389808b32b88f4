package leak

import (
	"bytes"
	"unicode"

	"github.com/wholecall/wholecall/args"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// looseArgs are arguments in Gemma's or Python's notation. While they are read,
// they are rewritten into the loose syntax that package args turns into JSON.
type looseArgs struct {
	depth int
	quote string // that opened the string being read
	from  int    // where that string's text starts
	text  []byte
	keyed bool // it has started as arguments do
}

// Where one quote starts with another, the longer comes first.
var quotes = []string{gemmaQuote, `"""`, `'''`, `"`, `'`}

func (p *parser) readLooseArgs(text []byte) verdict {
	l := &p.loose
	if l.quote != "" {
		return p.readLooseString(text)
	}
	if p.leak.Echo && !l.mayBeArguments(text[p.pos]) {
		return no
	}
	for _, quote := range quotes {
		size, v := match(text[p.pos:], quote)
		if v == yes {
			p.pos += size
			l.quote, l.from = quote, p.pos
		}
		if v != no {
			return v
		}
	}
	c := text[p.pos]
	switch c {
	case '`':
		return no
	case '<':
		p.call.Args = bytes.Clone(text[p.from:p.pos])
		return p.abandonCall()
	}
	p.pos++
	l.text = append(l.text, l.rewrite(c))
	if l.depth == 0 {
		p.endLooseArgs(text)
	}
	return yes
}

// mayBeArguments takes a byte outside strings. It tells f(k=1) and f({"k":1}) from
// words in brackets, which must not be held until their bracket closes.
func (l *looseArgs) mayBeArguments(c byte) bool {
	l.keyed = l.keyed || c == '=' || c == '{'
	return l.keyed || c == '(' || c == ')' || c == '_' || unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c))
}

// rewrite takes a byte outside strings, and returns JSON's for it.
func (l *looseArgs) rewrite(c byte) byte {
	switch c {
	case '(', '[', '{':
		l.depth++
		if l.depth == 1 {
			return '{'
		}
	case ')', ']', '}':
		l.depth--
		if l.depth == 0 && c == ')' {
			return '}'
		}
	case '=':
		if l.depth == 1 {
			return ':'
		}
	}
	return c
}

func (p *parser) readLooseString(text []byte) verdict {
	l := &p.loose
	if text[p.pos] == '\\' && l.quote != gemmaQuote {
		if p.pos+1 == len(text) {
			return maybe
		}
		p.doubtful = p.doubtful || text[p.pos+1] == '/' // Python keeps this backslash, and JSON drops it
		p.pos += 2
		return yes
	}
	size, v := match(text[p.pos:], l.quote)
	switch {
	case v == maybe:
		return maybe
	case v == no:
		p.pos++
		return yes
	case l.quote == gemmaQuote:
		l.text = rawjson.AppendString(l.text, text[l.from:p.pos])
	default:
		l.text = append(l.text, text[l.from-size:p.pos+size]...)
	}
	p.pos, l.quote = p.pos+size, ""
	return yes
}

func (p *parser) endLooseArgs(text []byte) {
	if result, err := args.Mend(p.loose.text, args.Options{}); err == nil {
		p.call.Args = result.Text
	} else {
		p.call.Args, p.doubtful = bytes.Clone(text[p.from:p.pos]), true
	}
	p.endCall()
	p.state = p.then
}
