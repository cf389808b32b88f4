package rawjson

import (
	"bytes"
	"iter"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Unescaped text is WTF-8: half a surrogate pair is kept as the three bytes its
// code point would have, and invalid UTF-8 is kept as it is. A character split
// between two fragments is therefore whole again after Join, where a standard
// decoder would have replaced both halves with U+FFFD.

// Bytes returns a string's text, or nil for other values. It may be a slice of v.
func (v Value) Bytes() []byte {
	if !v.IsString() {
		return nil
	}
	if inner := v[1 : len(v)-1]; bytes.IndexByte(inner, '\\') < 0 {
		return inner
	}
	return v.AppendText(make([]byte, 0, len(v)))
}

// Text returns a string's text, or "" for other values.
func (v Value) Text() string {
	if len(v) <= pieceSize || !v.IsString() {
		return string(v.Bytes())
	}
	var text strings.Builder
	text.Grow(len(v))
	for piece := range v.TextPieces() {
		text.Write(piece)
	}
	return text.String()
}

// Is reports whether v is the string s.
func (v Value) Is(s string) bool { return v.IsString() && string(v.Bytes()) == s }

var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// AppendText appends a string's text to dst. Other values append nothing.
func (v Value) AppendText(dst []byte) []byte {
	if !v.IsString() {
		return dst
	}
	for rest := v[1 : len(v)-1]; ; {
		i := bytes.IndexByte(rest, '\\')
		if i < 0 {
			return append(dst, rest...)
		}
		dst = append(dst, rest[:i]...)
		if rest[i+1] != 'u' {
			dst, rest = append(dst, unescaped[rest[i+1]]), rest[i+2:]
			continue
		}
		r := hex4(rest[i+2:])
		if utf16.IsSurrogate(r) {
			dst = Join(dst, []byte{0xED, byte(0x80 | r>>6&0x3F), byte(0x80 | r&0x3F)})
		} else {
			dst = utf8.AppendRune(dst, r)
		}
		rest = rest[i+6:]
	}
}

func hex4(b []byte) (r rune) {
	for _, c := range b[:4] {
		if c > '9' {
			c = c | 0x20 - 'a' + 10 + '0'
		}
		r = r<<4 | rune(c-'0')
	}
	return r
}

// surrogate returns the surrogate half that b starts with, or 0.
func surrogate(b []byte) rune {
	if len(b) < 3 || b[0] != 0xED || b[1]&0xE0 != 0xA0 || b[2]&0xC0 != 0x80 {
		return 0
	}
	return 0xD000 | rune(b[1]&0x3F)<<6 | rune(b[2]&0x3F)
}

// Join appends text to dst, uniting a surrogate pair that meets at the seam.
func Join(dst, text []byte) []byte {
	if low := surrogate(text); low != 0 && len(dst) >= 3 {
		if r := utf16.DecodeRune(surrogate(dst[len(dst)-3:]), low); r != utf8.RuneError {
			return append(utf8.AppendRune(dst[:len(dst)-3], r), text[3:]...)
		}
	}
	return append(dst, text...)
}

var escaped = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

// AppendString appends text to dst as a JSON string.
func AppendString(dst, text []byte) []byte {
	dst = append(dst, '"')
	start := 0
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case c >= ' ' && c != '"' && c != '\\' && (c != 0xED || surrogate(text[i:]) == 0):
			continue
		case escaped[c] != 0:
			dst = append(append(dst, text[start:i]...), '\\', escaped[c])
		case c < ' ':
			dst = appendEscape(append(dst, text[start:i]...), rune(c))
		default:
			dst = appendEscape(append(dst, text[start:i]...), surrogate(text[i:]))
			i += 2
		}
		start = i + 1
	}
	return append(append(dst, text[start:]...), '"')
}

func appendEscape(dst []byte, r rune) []byte {
	const hex = "0123456789abcdef"
	return append(dst, '\\', 'u', hex[r>>12&15], hex[r>>8&15], hex[r>>4&15], hex[r&15])
}

// Pieces yields text in parts of at most size bytes, split between characters.
func Pieces(text []byte, size int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for len(text) > 0 {
			n := min(len(text), size)
			for back := 1; back < utf8.UTFMax && 1 < n && n < len(text) && !utf8.RuneStart(text[n]); back++ {
				n--
			}
			if !yield(text[:n]) {
				return
			}
			text = text[n:]
		}
	}
}

// ScalarLength returns the length of the valid string or unsigned integer that b starts
// with, or 0. Unlike the functions above, it takes any bytes.
func ScalarLength(b []byte) (n int) {
	if len(b) == 0 || b[0] != '"' {
		for n < len(b) && '0' <= b[n] && b[n] <= '9' && (n == 0 || b[0] != '0') {
			n++
		}
		return n
	}
	for n = 1; n < len(b) && b[n] >= ' '; n++ {
		switch rest := b[n+1:]; {
		case b[n] == '"':
			return n + 1
		case b[n] != '\\':
		case len(rest) > 0 && unescaped[rest[0]] != 0:
			n++
		case len(rest) > 4 && rest[0] == 'u' && len(bytes.TrimLeft(rest[1:5], "0123456789abcdefABCDEF")) == 0:
			n += 5
		default:
			return 0
		}
	}
	return 0
}
