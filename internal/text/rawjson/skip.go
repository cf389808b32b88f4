package rawjson

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// These functions step over valid JSON. Each takes the offset at which
// something starts and returns the offset just past it.

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

func skipSpace(b []byte, at int) int {
	for at < len(b) && b[at] <= ' ' && isSpace(b[at]) {
		at++
	}
	return at
}

func skipComma(b []byte, at int) int {
	at = skipSpace(b, at)
	if b[at] == ',' {
		return skipSpace(b, at+1)
	}
	return at
}

func skipString(b []byte, at int) int {
	for {
		at = nextQuote(b, at+1)
		slashes := 0
		for b[at-1-slashes] == '\\' {
			slashes++
		}
		if slashes%2 == 0 {
			return at + 1
		}
	}
}

// nextQuote looks at the first sixteen bytes itself, a word at a time. Most quotes
// are that near, and reaching bytes.IndexByte costs more than that.
func nextQuote(b []byte, at int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for end := min(at+16, len(b)-7); at < end; at += 8 {
		word := binary.LittleEndian.Uint64(b[at:]) ^ ones*'"'
		if zeros := (word - ones) &^ word & highs; zeros != 0 {
			return at + bits.TrailingZeros64(zeros)/8
		}
	}
	return at + bytes.IndexByte(b[at:], '"')
}

func skipValue(b []byte, at int) int {
	switch b[at] {
	case '"':
		return skipString(b, at)
	case '{', '[':
		return skipNested(b, at)
	}
	for at < len(b) && b[at] != ',' && b[at] != '}' && b[at] != ']' && b[at] > ' ' {
		at++
	}
	return at
}

func skipNested(b []byte, at int) int {
	for depth := 0; ; {
		switch b[at] {
		case '"':
			at = skipString(b, at)
			continue
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if depth == 0 {
				return at + 1
			}
		}
		at++
	}
}
