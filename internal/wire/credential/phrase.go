package credential

import (
	"bytes"
	"iter"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/wholecall/wholecall/internal/text/stock"
)

// A phrase is the letters and digits that follow the start of a word. It leaves out punctuation
// and undoes escapes, so that a text has the same phrases however it is quoted.
type phrase [12]byte

// minPhrase is the fewest letters that a phrase has. Fewer match by chance.
const minPhrase = 3

// A span is a range of bytes in a text.
type span struct{ from, to int }

// phrases yields each phrase of text with its place. One that is not full ends with a word.
func phrases(text []byte) iter.Seq2[phrase, span] {
	return func(yield func(phrase, span) bool) {
		for from, to := nextWord(text, 0); from < to; from, to = nextWord(text, to) {
			var p phrase
			n := 0
			for at, end := from, to; at < end && n < len(p); at, end = nextWord(text, end) {
				n = p.add(n, text[at:end])
				if n >= minPhrase && !yield(p, span{from, end}) {
					return
				}
			}
		}
	}
}

func (p *phrase) isFull() bool { return p[len(p)-1] != 0 }

// add puts as much of a word as fits after the first n bytes, and returns the new length.
func (p *phrase) add(n int, word []byte) int {
	var spelled [utf8.UTFMax]byte
	for len(word) > 0 && n < len(p) {
		if word[0] < utf8.RuneSelf && word[0] != '\\' {
			p[n], n, word = word[0], n+1, word[1:]
			continue
		}
		r, size := letter(word)
		n += copy(p[n:], utf8.AppendRune(spelled[:0], r))
		word = word[size:]
	}
	return n
}

// nextWord finds the first word at or after from. At the end of the text, that word is empty.
func nextWord(text []byte, from int) (start, end int) {
	const firstUnspaced = 0x800 // from here on come the scripts that put no spaces between words
	start, end = from, from
	for end < len(text) {
		r, size := letter(text[end:])
		switch {
		case start < end && (r == 0 || r >= firstUnspaced):
			return start, end
		case r >= firstUnspaced:
			return start, end + size
		case r == 0:
			start += size
		}
		end += size
	}
	return start, end
}

// letter reads the first character of text, which may be an escape with any number of backslashes.
// It returns 0 for one that is neither a letter nor a digit.
func letter(text []byte) (r rune, size int) {
	if isAlphanumeric(rune(text[0])) {
		return rune(text[0]), 1
	}
	r, size = utf8.DecodeRune(text)
	if r == '\\' {
		rest := bytes.TrimLeft(text, `\`)
		size = len(text) - len(rest)
		if len(rest) > 0 && strings.IndexByte("bfnrt", rest[0]) >= 0 {
			size++
		} else if len(rest) > 4 && rest[0] == 'u' {
			if code, err := strconv.ParseUint(string(rest[1:5]), 16, 16); err == nil {
				r, size = rune(code), size+5
			}
		}
	}
	if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
		return 0, size
	}
	return r, size
}

// isStock reports whether text has only words that any provider's error may have.
func isStock(text []byte) bool {
	for from, to := nextWord(text, 0); from < to; from, to = nextWord(text, to) {
		if !stock.ErrorWords[strings.ToLower(string(text[from:to]))] {
			return false
		}
	}
	return true
}
