package args

import (
	"bytes"
	"fmt"
	"unicode/utf16"
	"unicode/utf8"
)

// The functions here take string bodies that the scanner has accepted.

// hexValue is the value of up to four hexadecimal digits, or -1.
func hexValue(digits []byte) rune {
	var r rune
	for _, c := range digits {
		switch lower := c | 0x20; {
		case isDigit(c):
			r = r<<4 | rune(c-'0')
		case 'a' <= lower && lower <= 'f':
			r = r<<4 | rune(lower-'a'+10)
		default:
			return -1
		}
	}
	return r
}

func unquoted(raw []byte) []byte { return raw[1 : len(raw)-1] }

// appendKey appends the name that a key token spells, with or without quotes.
func appendKey(dst, raw []byte) []byte {
	if raw[0] != '"' && raw[0] != '\'' {
		return append(dst, raw...)
	}
	return appendUnescaped(dst, unquoted(raw))
}

var unescaped = [256]byte{
	'"': '"', '\'': '\'', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t',
}

// appendUnescaped decodes body. A lone surrogate becomes its three WTF-8 bytes
// rather than U+FFFD, so that different strings stay different.
func appendUnescaped(dst, body []byte) []byte {
	for {
		plain, rest, found := bytes.Cut(body, []byte{'\\'})
		dst = append(dst, plain...)
		if !found {
			return dst
		}
		if rest[0] != 'u' {
			dst, body = append(dst, unescaped[rest[0]]), rest[1:]
			continue
		}
		r := hexValue(rest[1:5])
		body = rest[5:]
		if bytes.HasPrefix(body, []byte(`\u`)) {
			if pair := utf16.DecodeRune(r, hexValue(body[2:6])); pair != utf8.RuneError {
				r, body = pair, body[6:]
			}
		}
		if utf16.IsSurrogate(r) {
			dst = append(dst, 0xed, 0x80|byte(r>>6)&0x3f, 0x80|byte(r)&0x3f)
		} else {
			dst = utf8.AppendRune(dst, r)
		}
	}
}

// decodeWTF8 is utf8.DecodeRune that also knows surrogates.
func decodeWTF8(text []byte) (r rune, size int) {
	if len(text) >= 3 && text[0] == 0xed && text[1]&0xe0 == 0xa0 && text[2]&0xc0 == 0x80 {
		return 0xd000 | rune(text[1]&0x3f)<<6 | rune(text[2]&0x3f), 3
	}
	return utf8.DecodeRune(text)
}

func isHighSurrogate(r rune) bool { return 0xd800 <= r && r < 0xdc00 }

// appendEscapes spells the first two characters of text as \u escapes.
func appendEscapes(dst, text []byte) []byte {
	for n := 0; n < 2 && len(text) > 0; n++ {
		r, size := decodeWTF8(text)
		text = text[size:]
		if r > 0xffff {
			high, low := utf16.EncodeRune(r)
			dst, r = fmt.Appendf(dst, `\u%04x`, high), low
		}
		dst = fmt.Appendf(dst, `\u%04x`, r)
	}
	return dst
}

// cutHalfEscape splits the body of an unfinished string before a last escape
// that is incomplete, or that is half of a surrogate pair.
func cutHalfEscape(body []byte) (whole, half []byte) {
	afterHigh := -1 // where the last escaped high surrogate ends
	end := len(body)
	for i := 0; i < end; {
		switch {
		case body[i] != '\\':
			i++
		case i+1 < end && body[i+1] != 'u':
			i += 2
		case i+6 > end:
			end = i
		default:
			i += 6
			if isHighSurrogate(hexValue(body[i-4 : i])) {
				afterHigh = i
			}
		}
	}
	if end == afterHigh {
		end -= 6
	}
	return body[:end], body[end:]
}

// trimHalfCharacter drops an incomplete UTF-8 sequence from the end of body,
// and a raw high surrogate that then lacks its other half.
func trimHalfCharacter(body []byte) []byte {
	for n := 1; n < utf8.UTFMax && n <= len(body); n++ {
		tail := body[len(body)-n:]
		if utf8.RuneStart(tail[0]) {
			if !utf8.FullRune(tail) || n == 2 && tail[0] == 0xed {
				body = body[:len(body)-n]
			}
			break
		}
	}
	if start := len(body) - 3; start >= 0 {
		if r, _ := decodeWTF8(body[start:]); isHighSurrogate(r) {
			return body[:start]
		}
	}
	return body
}
