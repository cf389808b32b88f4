package rawjson

import (
	"bytes"
	"iter"
	"unicode/utf8"
)

// pieceSize is how much of a long string is unescaped at a time.
const pieceSize = 32 << 10

// TextPieces yields a string's text a piece at a time, so that a long one need
// not be copied whole. Each piece is valid until the next.
func (v Value) TextPieces() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if !v.IsString() {
			return
		}
		var quoted Value
		var text []byte
		for piece := range EscapedPieces(v[1:len(v)-1], pieceSize) {
			quoted = append(append(append(quoted[:0], '"'), piece...), '"')
			text = quoted.AppendText(text[:0])
			if !yield(text) {
				return
			}
		}
	}
}

// EscapedPieces is Pieces for the inside of a valid JSON string. No piece has more than size bytes of text, which must be over 8.
func EscapedPieces(inner []byte, size int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := inner; len(rest) > 0; {
			n := wholeEscapes(rest, min(size-2*utf8.UTFMax, len(rest)))
			for limit := min(n+utf8.UTFMax-1, len(rest)); n < limit && !utf8.RuneStart(rest[n]); {
				n++
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// wholeEscapes returns the least length from size on that splits no escape, nor the two of one character.
func wholeEscapes(inner []byte, size int) (n int) {
	for n < size {
		i := bytes.IndexByte(inner[n:size], '\\')
		if i < 0 {
			return size
		}
		n += i + escapeLength(inner[n+i:])
	}
	return n
}

func escapeLength(text []byte) int {
	const short, long = len(`\n`), len(`\u0000`)
	switch {
	case text[1] != 'u':
		return short
	case text[2]|0x20 == 'd' && bytes.IndexByte([]byte("89abAB"), text[3]) >= 0 && bytes.HasPrefix(text[long:], []byte(`\u`)):
		return 2 * long
	}
	return long
}
