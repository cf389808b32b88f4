// Package termtext prepares untrusted text for a terminal.
package termtext

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// Line returns text on one line, with control characters, direction overrides
// and invalid bytes written as escapes, so that it cannot act on the terminal.
func Line(text string) string {
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&b, `\x%02x`, text[0])
		case unicode.IsGraphic(r):
			b.WriteRune(r)
		default:
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
		text = text[size:]
	}
	return b.String()
}

// Block is Line for text whose line feeds are kept.
func Block(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Line(line)
	}
	return strings.Join(lines, "\n")
}

// Width returns the number of columns that printable text takes.
func Width(text string) (columns int) {
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			columns += 2
		case !unicode.Is(unicode.Mn, r):
			columns++
		}
	}
	return columns
}

// Point returns two lines, each after indent: the text around a byte offset, and a caret under it.
func Point(text []byte, offset int, indent string) string {
	const before, after = 48, 20
	offset = min(max(offset, 0), len(text))
	from, to := max(offset-before, 0), min(offset+after, len(text))
	for from < offset && !utf8.RuneStart(text[from]) {
		from++
	}
	for to > offset && to < len(text) && !utf8.RuneStart(text[to]) {
		to--
	}
	left, right := Line(string(text[from:offset])), Line(string(text[offset:to]))
	if from > 0 {
		left = "…" + left
	}
	if to < len(text) {
		right += "…"
	}
	return indent + left + right + "\n" + indent + strings.Repeat(" ", Width(left)) + "^\n"
}
