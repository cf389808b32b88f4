package credential

import (
	"bytes"
	"strconv"
	"strings"
)

// blank puts asterisks over each place in text that spells secret, or enough of its start, and reports whether there was one.
// Encoders escape punctuation in many ways, but leave letters and digits alone, so the search is for the first run of those.
func blank(text []byte, secret string) (found bool) {
	isPlain := func(r rune) bool { return isAlphanumeric(r) || r == '-' || r == '_' }
	if start := strings.IndexFunc(secret, isPlain); start > 0 && len(secret)-start >= minSecret {
		secret = secret[start:]
	}
	enough := min(len(secret), minStart)
	anchor := []byte(secret[:enough])
	if end := bytes.IndexFunc(anchor, func(r rune) bool { return !isPlain(r) }); end > 0 {
		anchor = anchor[:end]
	}
	for {
		at := bytes.Index(text, anchor)
		if at < 0 {
			return found
		}
		text = text[at:]
		length, matched := spelled(text, secret)
		if matched < enough {
			text = text[1:]
			continue
		}
		copy(text, bytes.Repeat([]byte("*"), length))
		text, found = text[length:], true
	}
}

func isAlphanumeric(r rune) bool { return r >= '0' && r <= '9' || r|0x20 >= 'a' && r|0x20 <= 'z' }

// spelled returns the length of the start of text that spells a start of secret, and the length of that.
func spelled(text []byte, secret string) (length, matched int) {
	for ; matched < len(secret) && length < len(text); matched++ {
		n := spelling(text[length:], secret[matched])
		if n == 0 {
			break
		}
		length += n
	}
	return length, matched
}

// spelling returns the length of the spelling of c that text starts with, or 0: itself, a URL's
// escape, or JSON's, whose backslash is doubled where one JSON text is quoted in another.
func spelling(text []byte, c byte) int {
	if text[0] == c {
		return 1
	}
	isHex := func(digits []byte, n int) bool {
		value, err := strconv.ParseUint(string(digits[:min(len(digits), n)]), 16, 8)
		return len(digits) >= n && err == nil && byte(value) == c
	}
	const mostBackslashes = 8
	head := text[:min(len(text), mostBackslashes)]
	backslashes := len(head) - len(bytes.TrimLeft(head, `\`))
	switch rest := text[backslashes:]; {
	case text[0] == '%' && isHex(text[1:], 2):
		return 3
	case backslashes == 0 || len(rest) == 0:
		return 0
	case rest[0] == c && (c == '/' || c == '"'):
		return backslashes + 1
	case rest[0] == 'u' && isHex(rest[1:], 4):
		return backslashes + 5
	}
	return 0
}
