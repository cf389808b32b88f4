package gemini

import (
	"bytes"
	"net/url"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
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

func (f form) framing() frame.Framing {
	switch f {
	case formArray:
		return new(frame.Array)
	case formDocument:
		return frame.Document{}
	}
	return &frame.SSE{CRLF: f == formCRLF}
}

// formAsked returns the form of stream that Google would answer with.
func formAsked(rawQuery string) form {
	query, _ := url.ParseQuery(rawQuery) // returns all pairs that are well formed
	if query.Get("alt") == "sse" || query.Get("$alt") == "sse" {
		return formCRLF
	}
	return formArray
}

// formOf goes by a reply's first byte. Which line endings events have shows only later.
func formOf(r *core.Request, contentType string, head []byte) form {
	switch {
	case len(rawjson.TrimSpace(head)) == 0 && r.Stream:
		return formAsked(r.Query)
	case frame.IsArray(head):
		return formArray
	case frame.IsSSE(contentType, head):
		return formCRLF
	}
	return formDocument
}

// unframe returns the chunk in a sound frame of any form.
func unframe(raw []byte) rawjson.Value {
	return raw[bytes.IndexByte(raw, '{') : bytes.LastIndexByte(raw, '}')+1]
}

// isPlainEvent reports whether an event is one data line and no more. The Go SDK fails on any other.
func isPlainEvent(raw []byte) bool {
	line := bytes.TrimRight(raw, "\r\n")
	return bytes.HasPrefix(line, []byte("data:")) && bytes.IndexByte(line, '\n') < 0 && bytes.IndexByte(line, '\r') < 0
}

// A writer frames a response in one form throughout: the Go SDK runs events together where line endings are mixed.
type writer struct {
	form    form
	framing frame.Framing // set by the first write, which settles the form
	chunks  int
}

func (w *writer) write(dst []byte, f frame.Frame) []byte {
	if w.framing == nil {
		w.framing = w.form.framing()
	}
	return w.framing.Append(dst, f)
}

// chunk writes raw, the frame that data came in, if that fits here, and otherwise frames data anew.
func (w *writer) chunk(dst, raw []byte, data rawjson.Value) []byte {
	w.chunks++
	if w.form.isEvents() && (!bytes.HasPrefix(raw, []byte("data:")) || !bytes.HasSuffix(raw, []byte(w.form))) {
		raw = nil
	}
	return w.write(dst, frame.Frame{Raw: raw, Data: data})
}

// end closes an array, with the upstream's own frame if there is one.
func (w *writer) end(dst, raw []byte) []byte {
	if w.form.isEvents() {
		return dst
	}
	return w.write(dst, frame.Frame{Kind: frame.Terminator, Raw: raw})
}
