package args

import "fmt"

// maxEditsPerRule keeps the list of edits from dwarfing the text.
const maxEditsPerRule = 1000

// A rewriter copies text while making edits to it, from left to right.
type rewriter struct {
	text   []byte
	copied int // text[:copied] is accounted for in result.Text
	counts map[string]int
	result Result
}

func newRewriter(text []byte) *rewriter {
	return &rewriter{text: text, counts: map[string]int{}}
}

// replace puts after in the place of text[e.Offset:end]. It calls path only if
// the edit is listed.
func (w *rewriter) replace(e Edit, end int, after []byte, path func() string) {
	w.result.Text = append(append(w.result.Text, w.text[w.copied:e.Offset]...), after...)
	w.copied = end
	w.counts[e.Rule]++
	if w.counts[e.Rule] <= maxEditsPerRule {
		e.Path, e.Before, e.After = path(), string(w.text[e.Offset:end]), string(after)
		w.result.Edits = append(w.result.Edits, e)
	}
}

func (w *rewriter) finish() Result {
	w.result.Text = append(w.result.Text, w.text[w.copied:]...)
	return w.result
}

// tighten runs s to its end and rewrites, as JSON, the loose tokens that start
// before limit.
func (w *rewriter) tighten(s *scanner, limit int) {
	var after []byte
	for s.next() {
		if t := s.tok; t.rule != "" && t.start < limit {
			after = appendStrict(after[:0], t.rule, s.raw())
			w.replace(Edit{Rule: t.rule, Offset: t.start}, t.end, after, s.path)
		}
	}
}

// readLooseSyntax rewrites a complete object in JavaScript's or Python's
// notation, or with raw control characters, as JSON.
func readLooseSyntax(text []byte, o Options) (Result, bool) {
	s, w := newScanner(text, o.maxDepth()), newRewriter(text)
	w.tighten(&s, len(text))
	if !s.done || s.loose.State == Whole {
		return Result{}, false
	}
	return w.finish(), true
}

// appendStrict appends the JSON for a loose token: nothing, for a comma.
func appendStrict(dst []byte, rule string, raw []byte) []byte {
	switch rule {
	case ruleUnquotedKey:
		return append(append(append(dst, '"'), raw...), '"')
	case ruleSingleQuotes, ruleControlChars:
		return append(appendOpenString(dst, unquoted(raw)), '"')
	case rulePythonLiteral:
		for _, l := range literals {
			if l.written == string(raw) {
				return append(dst, l.json...)
			}
		}
	}
	return dst
}

var shortEscapes = [...]string{'\b': `\b`, '\f': `\f`, '\n': `\n`, '\r': `\r`, '\t': `\t`, '"': `\"`}

// appendOpenString appends a quote and the body of a loose string as JSON.
func appendOpenString(dst, body []byte) []byte {
	dst = append(dst, '"')
	for i := 0; i < len(body); i++ {
		switch c := body[i]; {
		case c == '\\':
			i++
			if body[i] != '\'' {
				dst = append(dst, '\\')
			}
			dst = append(dst, body[i])
		case c >= ' ' && c != '"':
			dst = append(dst, c)
		case shortEscapes[c] != "":
			dst = append(dst, shortEscapes[c]...)
		default:
			dst = fmt.Appendf(dst, `\u%04x`, c)
		}
	}
	return dst
}
