package report

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// markupWords are those of JSON, of the chat templates that leak into text, and of framing.
const markupWords = `true false null none nan infinity json arguments parameters parameter input name type id string
	function functions tool tools call calls callid arg args key value invoke antml dsml minimax seed longcat python tag
	begin end start section argument sep channel commentary analysis assistant message constrain code to return
	think thinking thought im of text endoftext eom eot eos turn sentence observation response s
	data event done ping doctype html head body title`

// A masker overwrites the words and numbers of a text. Punctuation, white space, the
// length in bytes and the words of its vocabulary stay, and with them all syntax.
type masker struct {
	vocabulary, starts map[string]bool // in lower case; starts has the beginnings of its words

	// In the distinct style, a letter stands for its rank among those that have followed the same
	// start of a word. That keeps words and their starts equal or unequal, and is no cipher to be broken.
	distinct bool
	branches map[branch]fork
	ranks    map[branch]int // how many letters of an alphabet, named by its first, have followed a start
}

type branch struct {
	start  int
	letter byte
}

type fork struct {
	start int
	mask  byte
}

func newMasker(distinct bool) *masker {
	m := &masker{vocabulary: map[string]bool{}, starts: map[string]bool{}, distinct: distinct, branches: map[branch]fork{}, ranks: map[branch]int{}}
	m.keep(markupWords)
	return m
}

// keep adds the words of text to the vocabulary.
func (m *masker) keep(text string) {
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return r < utf8.RuneSelf && !isWordByte(byte(r)) }) {
		m.vocabulary[word] = true
		for i := range word {
			m.starts[word[:i]] = true
		}
	}
}

func isWordByte(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' }

// mask returns text with every word overwritten that is neither in the vocabulary nor in more.
func (m *masker) mask(text []byte, more map[string]bool) []byte {
	out := make([]byte, 0, len(text))
	for len(out) < len(text) {
		switch rest := text[len(out):]; {
		case rest[0] == '\\':
			out = append(out, maskEscape(rest)...)
		case rest[0] >= utf8.RuneSelf:
			out = append(out, maskRune(rest)...)
		case isWordByte(rest[0]):
			out = m.appendWord(out, rest, more)
		default:
			out = append(out, rest[0])
		}
	}
	return out
}

var (
	// beforeSyntax matches where a key, a literal or a tag may start.
	beforeSyntax = regexp.MustCompile(`([{,]\s*\\?"|[:,\[]\s*|[<|/_])$`)
	exponent     = regexp.MustCompile(`^\d+[eE]\d{0,3}$`)
)

// appendWord masks the word that starts rest. out is all that precedes it.
func (m *masker) appendWord(out, rest []byte, more map[string]bool) []byte {
	n := 0
	for n < len(rest) && isWordByte(rest[n]) {
		n++
	}
	word, lower := rest[:n], strings.ToLower(string(rest[:n]))
	cut := n == len(rest) || rest[n] == '{'
	if m.vocabulary[lower] || more[lower] || cut && m.starts[lower] && beforeSyntax.Match(out[max(0, len(out)-8):]) {
		return append(out, word...)
	}
	isNumber, start := word[0] <= '9' && exponent.Match(word), 0
	for i, c := range word {
		next := m.follow(start, c)
		if i == 0 && c == '0' || isNumber && c > '9' { // these decide whether a number is valid
			next.mask = c
		}
		out, start = append(out, next.mask), next.start
	}
	return out
}

func (m *masker) follow(start int, c byte) fork {
	alphabet := "xyzabcdefghijklmnopqrstuvw"
	switch {
	case c == '0' && start == 0 && m.distinct:
		alphabet = "0"
	case c <= '9':
		alphabet = "1234567890"
	case c <= 'Z':
		alphabet = "XYZABCDEFGHIJKLMNOPQRSTUVW"
	}
	if !m.distinct {
		return fork{mask: alphabet[0]}
	}
	next, known := m.branches[branch{start, c}]
	if !known {
		class := branch{start, alphabet[0]}
		next = fork{len(m.branches) + 1, alphabet[m.ranks[class]]}
		m.branches[branch{start, c}] = next
		m.ranks[class]++
	}
	return next
}

var unicodeEscape = regexp.MustCompile(`^\\u[0-9a-fA-F]{0,4}`)

// maskEscape returns what stands for the backslash that starts text, and for the escape that it opens.
func maskEscape(text []byte) []byte {
	escape := unicodeEscape.Find(text[:min(len(text), len(`\u0000`))])
	switch {
	case len(escape) == len(`\u0000`):
		code, _ := strconv.ParseUint(string(escape[2:]), 16, 16) // the pattern has checked it
		if other := standIn(rune(code)); other != rune(code) {
			return fmt.Appendf(nil, `\u%04x`, other)
		}
		return escape
	case escape != nil:
		return []byte(`\u000`)[:len(escape)]
	case len(text) == 1 || !isWordByte(text[1]):
		return text[:1]
	case bytes.IndexByte([]byte("bfnrt"), text[1]) >= 0:
		return text[:2]
	}
	return []byte(`\x`)
}

// maskRune returns what stands for the character that starts text, which is not ASCII.
func maskRune(text []byte) []byte {
	r, size := utf8.DecodeRune(text)
	switch {
	case size > 1:
		return utf8.AppendRune(nil, standIn(r))
	case len(text) >= 3 && text[0] == 0xed && text[1]&0xe0 == 0xa0: // half a surrogate pair, as rawjson spells it
		half := standIn(0xd000 | rune(text[1]&0x3f)<<6)
		return []byte{0xed, 0x80 | byte(half>>6)&0x3f, 0x80 | byte(half)&0x3f}
	}
	return []byte{0xff}
}

// standIn returns a character of the same size and sort as r.
func standIn(r rune) rune {
	const emoji = '🙂'
	high, low := utf16.EncodeRune(emoji)
	switch {
	case r < utf8.RuneSelf && isWordByte(byte(r)):
		return 'x'
	case r < utf8.RuneSelf || unicode.IsSpace(r) || strings.ContainsRune("｜│¦▁\ufeff\ufffd", r):
		return r
	case utf16.IsSurrogate(r) && r < 0xdc00:
		return high
	case utf16.IsSurrogate(r):
		return low
	}
	return []rune{2: 'é', 3: '字', 4: emoji}[utf8.RuneLen(r)]
}
