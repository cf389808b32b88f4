package frame

import (
	"bytes"
	"errors"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// Lines is the Framing of one JSON object a line. A body whose first line
// is a lone brace is one indented document, which is read at its end.
type Lines struct {
	searched int  // how far the current line has been searched for its end
	started  bool // a line that is not blank has come
	indented bool
}

// Streams implements Framing.
func (*Lines) Streams() bool { return true }

// ContentType implements Framing.
func (*Lines) ContentType() string { return "application/x-ndjson" }

// Split implements Framing.
func (l *Lines) Split(data []byte) int {
	if l.indented {
		return 0
	}
	i := bytes.IndexByte(data[l.searched:], '\n')
	if i < 0 {
		l.searched = len(data)
		return 0
	}
	n := l.searched + i + 1
	l.searched = 0
	if !l.started {
		first := rawjson.TrimSpace(data[:n])
		l.started, l.indented = len(first) > 0, string(first) == "{"
	}
	if l.indented {
		return 0
	}
	return n
}

// Last implements Framing.
func (l *Lines) Last(rest []byte) (raw []byte, torn bool) {
	if data, ok := rawjson.ParseObject(rest); ok {
		return l.Append(nil, Frame{Data: data}), false
	}
	return nil, len(rawjson.TrimSpace(rest)) > 0
}

// Open implements Framing.
func (*Lines) Open(raw []byte) (Frame, error) {
	if data, ok := rawjson.ParseObject(raw); ok {
		return Frame{Data: data, Raw: raw}, nil
	}
	if len(rawjson.TrimSpace(raw)) > 0 {
		return Frame{}, errors.New("a line is no JSON object")
	}
	return Frame{Kind: Filler, Raw: raw}, nil
}

// Append implements Framing.
func (*Lines) Append(dst []byte, f Frame) []byte {
	if f.Raw != nil {
		return append(dst, f.Raw...)
	}
	return append(append(dst, f.Data.OneLine()...), '\n')
}
