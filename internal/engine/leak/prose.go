package leak

// prose follows text that is not held, to know where a marker counts.
type prose struct {
	midLine bool // the line has more than white space
	quoted  bool // the line starts with ">"

	run     run  // of backticks or tildes, still growing
	code    run  // that opened the code span or fence we are in
	oneLine bool // the code began on this line

	reasoningEnd string // the tag that ends the reasoning we are in
	matched      int    // how much of it has been seen

	json lexer // inside a JSON value that is no call, while depth > 0
}

type run struct {
	char      byte
	length    int
	lineStart bool
}

const fenceLength = 3

var notable = [256]bool{'<': true, '[': true, '{': true, '`': true, '~': true, '\n': true}

// skip reads text up to the first byte that may start a marker, and returns its index.
func (p *prose) skip(text []byte) int {
	for i := 0; i < len(text); i++ {
		if p.midLine && p.run.length == 0 && p.reasoningEnd == "" && p.json.depth == 0 {
			for !notable[text[i]] {
				if i++; i == len(text) {
					return i
				}
			}
		}
		if p.read(text[i]) {
			return i
		}
	}
	return len(text)
}

// resume goes on after held text that was no leak.
func (p *prose) resume(reasoningEnd string, json lexer) {
	p.midLine, p.reasoningEnd, p.json = true, reasoningEnd, json
}

// read takes one byte, and reports whether it may start a marker.
func (p *prose) read(c byte) bool {
	if p.reasoningEnd != "" {
		p.readReasoning(c)
		return false
	}
	if p.json.depth > 0 {
		if (c != '\n' || !p.json.inString) && p.json.read(c) {
			return false
		}
		p.json = lexer{}
	}
	if p.run.length > 0 && c != p.run.char {
		p.endRun(c)
	}
	switch c {
	case ' ', '\t', '\r':
		return false
	case '\n':
		p.midLine, p.quoted, p.oneLine = false, false, false
		if p.code.length < fenceLength {
			p.code = run{} // a stray backtick must not hide the rest of the message
		}
		return false
	case '`', '~':
		if p.run.length == 0 {
			p.run = run{char: c, lineStart: !p.midLine}
		}
		p.run.length++
	case '>':
		p.quoted = p.quoted || !p.midLine
	case '<', '[', '{':
		if p.code.length == 0 && !p.quoted {
			return true
		}
	}
	p.midLine = true
	return false
}

func (p *prose) readReasoning(c byte) {
	if c != p.reasoningEnd[p.matched] {
		p.matched = 0
	}
	if c == p.reasoningEnd[p.matched] {
		p.matched++
	}
	if p.matched == len(p.reasoningEnd) {
		p.reasoningEnd, p.matched, p.midLine = "", 0, false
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
