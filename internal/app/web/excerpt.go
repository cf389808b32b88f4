package web

import (
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A part is one piece of a value as the page shows it. Splitting happens here
// because faults are placed in bytes, which JavaScript's strings do not count.
type part struct {
	Kind  string `json:"kind"`
	Text  string `json:"text,omitempty"`
	Bytes int    `json:"bytes,omitempty"` // how much a gap leaves out
}

// The kinds of part.
const (
	plainPart  = "text"
	gapPart    = "gap"
	damagePart = "damage" // where a fault is
	cutPart    = "cut"    // the last bytes that arrived
)

// edgeBytes is how much is kept at each end of a long stretch of text.
const edgeBytes = 400

// A mark is a range of bytes to highlight. The zero value marks nothing.
type mark struct {
	kind     string
	from, to int
}

// cutMark marks the end of text.
func cutMark(text []byte) mark {
	const tail = 16
	return mark{cutPart, len(text) - tail, len(text)}
}

// valueMark marks the value in args that a JSON Pointer names, if there is one below the top.
func valueMark(args []byte, pointer string) mark {
	value, ok := rawjson.Parse(args)
	if !ok || pointer == "" {
		return mark{}
	}
	for token := range jsontext.Pointer(pointer).Tokens() {
		if value = child(value, token); len(value) == 0 {
			return mark{}
		}
	}
	from := rawjson.Offset(args, value)
	return mark{damagePart, from, from + len(value)}
}

func child(parent rawjson.Value, token string) rawjson.Value {
	for i, element := range parent.Elements() {
		if strconv.Itoa(i) == token {
			return element
		}
	}
	return parent.Get(token)
}

// excerpt returns text in parts of bounded size: its start, its end, and the
// mark with what surrounds it. The mark is widened to whole characters.
func excerpt(text []byte, m mark) []part {
	if m.kind == "" {
		return clip(text)
	}
	from := runeStart(text, min(max(m.from, 0), len(text)))
	to := runeEnd(text, min(max(m.to, from), from+edgeBytes, len(text)))
	parts := append(clip(text[:from]), part{Kind: m.kind, Text: string(text[from:to])})
	return append(parts, clip(text[to:])...)
}

// clip returns text whole if it is short, and else its two ends around a gap.
func clip(text []byte) []part {
	switch {
	case len(text) == 0:
		return nil
	case len(text) <= 3*edgeBytes:
		return []part{{Kind: plainPart, Text: string(text)}}
	}
	head, tail := runeStart(text, edgeBytes), runeEnd(text, len(text)-edgeBytes)
	return []part{
		{Kind: plainPart, Text: string(text[:head])},
		{Kind: gapPart, Bytes: tail - head},
		{Kind: plainPart, Text: string(text[tail:])},
	}
}

// runeStart moves i back to the start of the character that it is in.
func runeStart(text []byte, i int) int {
	for limit := max(i-utf8.UTFMax+1, 0); i > limit && i < len(text) && !utf8.RuneStart(text[i]); {
		i--
	}
	return i
}

// runeEnd moves i on to the end of the character that it is in.
func runeEnd(text []byte, i int) int {
	for limit := min(i+utf8.UTFMax-1, len(text)); i < limit && !utf8.RuneStart(text[i]); {
		i++
	}
	return i
}
