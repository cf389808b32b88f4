package leak

import (
	"strings"

	"github.com/wholecall/wholecall/internal/text/braces"
)

// prose follows text that is not held, to know where a marker counts.
type prose struct {
	grammar *grammar
	words   [256]bool // the grammar's, and the first bytes of the tools' names

	begun      bool // the message has more than white space and reasoning
	inSentence bool
	midLine    bool // the line has more than white space
	quoted     bool // the line starts with ">"

	run     run  // of backticks or tildes, still growing
	code    run  // that opened the code span or fence we are in
	oneLine bool // the code began on this line

	reasoningEnd string // the tag that ends the reasoning we are in
	matched      int    // how much of it has been seen

	json braces.Scanner // inside a JSON value that is no call, while Depth > 0
}

type run struct {
	char      byte
	length    int
	lineStart bool
}

const fenceLength = 3

const sentenceEnds = ".!?"

// skip reads text up to the first byte that may start a marker, and returns its index.
func (p *prose) skip(text []byte) int {
	for i := 0; i < len(text); i++ {
		if p.inSentence && p.run.length == 0 && p.reasoningEnd == "" && p.json.Depth == 0 {
			for i < len(text) && !p.grammar.notable[text[i]] {
				i++
			}
			if i == len(text) {
				break
			}
		}
		if consumed := p.readNested(text[i]); consumed {
			continue
		}
		if p.mayStartMarker(text[i]) {
			return i
		}
		p.read(text[i])
	}
	return len(text)
}

func (p *prose) mayStartMarker(c byte) bool {
	return (p.grammar.anywhere[c] || p.words[c] && !p.inSentence) && p.code.length == 0 && p.run.length == 0 && !p.quoted
}

func (p *prose) place() (at place) {
	if !p.begun {
		at |= messageStart
	}
	if !p.inSentence {
		at |= sentenceStart
	}
	return at
}

// resume goes on after held markup that was no leak.
func (p *prose) resume(reasoningEnd string, json braces.Scanner) {
	p.begun = p.begun || reasoningEnd == ""
	p.midLine, p.inSentence, p.reasoningEnd, p.json = true, true, reasoningEnd, json
}

// reread goes on after held text that was prose after all.
func (p *prose) reread(text []byte) {
	for _, c := range text {
		if consumed := p.readNested(c); !consumed {
			p.read(c)
		}
	}
}

// readNested gives c to the reasoning or the JSON that we are in, and reports
// whether it belonged there. If not, it ends whatever c ends.
func (p *prose) readNested(c byte) (consumed bool) {
	if p.reasoningEnd != "" {
		p.readReasoning(c)
		return true
	}
	if p.json.Depth > 0 && (c != '\n' || !p.json.InString) {
		consumed = readJSON(&p.json, c)
	}
	if consumed {
		return true
	}
	p.json = braces.Scanner{}
	if p.run.length > 0 && c != p.run.char {
		p.endRun(c)
	}
	return false
}

func (p *prose) read(c byte) {
	switch c {
	case ' ', '\t', '\r':
		return
	case '\n':
		p.midLine, p.inSentence, p.quoted, p.oneLine = false, false, false, false
		if p.code.length < fenceLength {
			p.code = run{} // a stray backtick must not hide the rest of the message
		}
		return
	case '`', '~':
		if p.run.length == 0 {
			p.run = run{char: c, lineStart: !p.midLine}
		}
		p.run.length++
	case '>':
		p.quoted = p.quoted || !p.midLine
	}
	p.begun, p.midLine, p.inSentence = true, true, strings.IndexByte(sentenceEnds, c) < 0
}

func (p *prose) readReasoning(c byte) {
	if c != p.reasoningEnd[p.matched] {
		p.matched = 0
	}
	if c == p.reasoningEnd[p.matched] {
		p.matched++
	}
	if p.matched == len(p.reasoningEnd) {
		p.reasoningEnd, p.matched, p.midLine, p.inSentence = "", 0, false, false
	}
}

// endRun opens or closes code with the run that next follows.
func (p *prose) endRun(next byte) {
	r := p.run
	p.run = run{}
	switch {
	case p.code.length == 0:
		if r.char == '`' || r.lineStart && r.length >= fenceLength {
			p.code, p.oneLine = r, true
		}
	case r.char != p.code.char:
	case p.oneLine && r.length == p.code.length,
		r.lineStart && r.length >= p.code.length && (isSpace(next) || next == '<'):
		p.code = run{}
	}
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }
