package gemini

import (
	"bytes"
	"net/url"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/sse"
)

// A form is a way of framing chunks. The two forms of server-sent events are named by what ends an event.
type form string

const (
	formCRLF     form = "\r\n\r\n"
	formLF       form = "\n\n"
	formArray    form = "array"
	formDocument form = "document"
)

func (f form) isEvents() bool { return f == formCRLF || f == formLF }

// formAsked returns the form of stream that Google would answer with.
func formAsked(r *core.Request) form {
	query, _ := url.ParseQuery(r.Query) // returns all pairs that are well formed
	if query.Get("alt") == "sse" || query.Get("$alt") == "sse" {
		return formCRLF
	}
	return formArray
}

// formOf goes by a reply's first byte. Which line endings events have shows only later.
func formOf(r *core.Request, contentType string, head []byte) form {
	head = rawjson.TrimSpace(head)
	switch {
	case len(head) == 0 && r.Stream:
		return formAsked(r)
	case len(head) > 0 && (head[0] == '[' || head[0] == ',' || head[0] == ']'): // an array may be joined between two elements
		return formArray
	case sse.IsStream(contentType, head):
		return formCRLF
	}
	return formDocument
}

// An arraySplitter finds the frames of a streamed array: each object with the punctuation
// before it, and the closing bracket. It looks at each byte once, however the stream is sliced.
type arraySplitter struct {
	at, depth          int
	inString, escaping bool
}

// cut returns the length of the first whole frame in data, or 0. A byte that has no place between elements ends a frame too.
func (s *arraySplitter) cut(data []byte) int {
	for ; s.at < len(data); s.at++ {
		if s.endsFrame(data[s.at]) {
			n := s.at + 1
			*s = arraySplitter{}
			return n
		}
	}
	return 0
}

func (s *arraySplitter) endsFrame(c byte) bool {
	switch {
	case s.escaping:
		s.escaping = false
	case s.inString:
		s.escaping, s.inString = c == '\\', c != '"'
	case c == '{':
		s.depth++
	case s.depth == 0:
		return c != '[' && c != ',' && c != ' ' && c != '\n' && c != '\r' && c != '\t'
	case c == '"':
		s.inString = true
	case c == '}':
		s.depth--
		return s.depth == 0
	}
	return false
}

// unframe returns the chunk in a frame of any form, and what stands before it.
func unframe(frame []byte) (lead []byte, data rawjson.Value) {
	start := bytes.IndexByte(frame, '{')
	if start < 0 {
		return rawjson.TrimSpace(frame), nil
	}
	return rawjson.TrimSpace(frame[:start]), frame[start:max(start, bytes.LastIndexByte(frame, '}')+1)]
}

// isPlainEvent reports whether an event is one data line and no more. The Go SDK fails on any other.
func isPlainEvent(frame []byte) bool {
	line := bytes.TrimRight(frame, "\r\n")
	return bytes.HasPrefix(line, []byte("data:")) && bytes.IndexByte(line, '\n') < 0 && bytes.IndexByte(line, '\r') < 0
}

// A writer frames a response in one form throughout: the Go SDK runs events together where line endings are mixed.
type writer struct {
	form   form
	open   bool // something has been written, so the form is settled
	chunks int
}

// chunk writes raw, the frame that data came in, if that fits here, and otherwise frames data anew.
func (w *writer) chunk(dst, raw []byte, data rawjson.Value) []byte {
	first := w.chunks == 0
	w.open, w.chunks = true, w.chunks+1
	lead, _ := unframe(raw)
	switch {
	case w.form.isEvents() && string(lead) == "data:" && bytes.HasSuffix(raw, []byte(w.form)):
		return append(dst, raw...)
	case w.form.isEvents():
		return append(append(append(dst, "data: "...), data.OneLine()...), w.form...)
	case first && string(lead) == "[" || !first && string(lead) == ",":
		return append(dst, raw...)
	case first:
		return append(append(dst, '['), data...)
	}
	return append(append(dst, ",\r\n"...), data...)
}

// blank writes white space that every reader skips.
func (w *writer) blank(dst []byte) []byte {
	if w.open = true; w.form.isEvents() {
		return append(dst, w.form...)
	}
	return append(dst, "\r\n"...)
}

// end closes an array, with the upstream's own frame if there is one.
func (w *writer) end(dst, raw []byte) []byte {
	switch {
	case w.form.isEvents():
		return dst
	case raw != nil:
		return append(dst, raw...)
	}
	return append(dst, ']')
}
