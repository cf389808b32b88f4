package frame

import (
	"bytes"
	"errors"

	"github.com/wholecall/wholecall/internal/text/braces"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// Array is the Framing of a JSON array that comes an element at a time. Its
// frames are each object with the punctuation before it, and the closing bracket.
type Array struct {
	at      int
	element braces.Scanner

	begun bool // an element has been written
}

// IsArray reports whether a body with this start is an array, which may be joined between two elements.
func IsArray(head []byte) bool {
	head = rawjson.TrimSpace(head)
	return len(head) > 0 && (head[0] == '[' || head[0] == ',' || head[0] == ']')
}

// Streams implements Framing.
func (*Array) Streams() bool { return true }

// ContentType implements Framing.
func (*Array) ContentType() string { return "application/json" }

// Split implements Framing. A byte that has no place between elements ends a frame too, which Open refuses.
func (a *Array) Split(data []byte) int {
	for ; a.at < len(data); a.at++ {
		ends := a.scan(data[a.at])
		if ends {
			n := a.at + 1
			a.at = 0
			return n
		}
	}
	return 0
}

func (a *Array) scan(c byte) (endsFrame bool) {
	if a.element.Closed() && c != '{' {
		return c != '[' && c != ',' && c != ' ' && c != '\n' && c != '\r' && c != '\t'
	}
	a.element.Read(c)
	return a.element.Closed()
}

// Last implements Framing.
func (*Array) Last(rest []byte) (raw []byte, torn bool) { return nil, len(rawjson.TrimSpace(rest)) > 0 }

// Open implements Framing.
func (*Array) Open(raw []byte) (Frame, error) {
	lead, element := punctuation(raw)
	data, ok := rawjson.ParseObject(element)
	switch {
	case ok:
		return Frame{Data: data, Raw: raw}, nil
	case element != nil:
		return Frame{}, errNotJSON
	case bytes.HasSuffix(lead, []byte("]")):
		return Frame{Kind: Terminator, Raw: raw}, nil
	}
	return Frame{}, errors.New("an element of the array is no JSON object")
}

// punctuation cuts a frame where its object starts.
func punctuation(raw []byte) (lead, element []byte) {
	start := bytes.IndexByte(raw, '{')
	if start < 0 {
		return rawjson.TrimSpace(raw), nil
	}
	return rawjson.TrimSpace(raw[:start]), raw[start:]
}

// Append implements Framing. It takes f.Raw only if that has the punctuation that is due here.
func (a *Array) Append(dst []byte, f Frame) []byte {
	due := "["
	switch {
	case f.Kind == Filler:
		return append(dst, "\r\n"...)
	case f.Kind == Terminator && a.begun:
		due = "]"
	case f.Kind == Terminator:
		due = "[]"
	case a.begun:
		due = ",\r\n"
	}
	a.begun = true
	if lead, _ := punctuation(f.Raw); bytes.Equal(lead, rawjson.TrimSpace([]byte(due))) {
		return append(dst, f.Raw...)
	}
	return append(append(dst, due...), f.Data...)
}
