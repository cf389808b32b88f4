package rawjson

import "bytes"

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
	if at = skipSpace(b, at); b[at] == ',' {
		return skipSpace(b, at+1)
	}
	return at
}

func skipString(b []byte, at int) int {
	for {
		at += 1 + bytes.IndexByte(b[at+1:], '"')
		slashes := 0
		for b[at-1-slashes] == '\\' {
			slashes++
		}
		if slashes%2 == 0 {
			return at + 1
		}
	}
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
			if depth--; depth == 0 {
				return at + 1
			}
		}
		at++
	}
}
