package frame

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/text/braces"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// SSEType is the media type of server-sent events.
const SSEType = "text/event-stream"

// Comment is a server-sent event that every conforming client ignores.
const Comment = ": keep-alive\n\n"

const done = "[DONE]"

// IsSSE reports whether a reply is server-sent events and not one JSON document.
// Its first bytes decide, since servers mislabel both.
func IsSSE(contentType string, head []byte) bool {
	head = rawjson.TrimSpace(head)
	if len(head) > 0 {
		return head[0] != '{' && head[0] != '['
	}
	return !strings.Contains(contentType, "json")
}

// SSEOrDocument returns the one of the two that a reply has.
func SSEOrDocument(contentType string, head []byte) Framing {
	if IsSSE(contentType, head) {
		return new(SSE)
	}
	return Document{}
}

// SSE is the Framing of server-sent events.
type SSE struct {
	CRLF bool // new frames end their lines so, and not with LF

	line int // where the current line starts
	at   int // how far it has been searched
}

// Streams implements Framing.
func (*SSE) Streams() bool { return true }

// ContentType implements Framing.
func (*SSE) ContentType() string { return SSEType }

// Split implements Framing.
func (s *SSE) Split(data []byte) int {
	for {
		i := lineEnd(data[s.at:])
		if i < 0 {
			s.at = len(data)
			return 0
		}
		end := s.at + i
		next := end + 1
		if data[end] == '\r' {
			if next == len(data) { // a line feed may follow
				s.at = end
				return 0
			}
			if data[next] == '\n' {
				next++
			}
		}
		if end == s.line {
			s.line, s.at = 0, 0
			return next
		}
		s.line, s.at = next, next
	}
}

// lineEnd returns the offset of the first CR or LF, or -1.
func lineEnd(b []byte) int {
	const window = 4 << 10 // bounds the search for one when only the other is in use
	for from := 0; from < len(b); from += window {
		part := b[from:min(len(b), from+window)]
		lf := bytes.IndexByte(part, '\n')
		if lf >= 0 {
			part = part[:lf]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			return from + cr
		}
		if lf >= 0 {
			return from + lf
		}
	}
	return -1
}

// Last implements Framing.
func (*SSE) Last(rest []byte) (raw []byte, torn bool) {
	rest = rawjson.TrimSpace(rest)
	name, payload := fields(rest)
	data, ok := rawjson.ParseObject(payload)
	switch {
	case ok:
		return AppendSSE(nil, string(name), data), false
	case string(payload) == done:
		return AppendSSE(nil, "", payload), false
	}
	return nil, len(rest) > 0 && (rest[0] != ':' || bytes.ContainsAny(rest, "\r\n"))
}

// Open implements Framing.
func (*SSE) Open(raw []byte) (Frame, error) {
	name, payload := fields(raw)
	payload = rawjson.TrimSpace(payload)
	f := Frame{Name: string(name), Raw: raw}
	data, valid := rawjson.Parse(payload)
	switch {
	case bytes.HasPrefix(payload, []byte(done)):
		f.Kind = Terminator
	case f.Name == "error":
		f.Kind, f.Data = Failure, data.Or(rawjson.String(payload))
	case valid && data.IsObject():
		f.Data = data
	case bytes.IndexByte(payload, '{') >= 0:
		return f, errNotJSON
	case isRemnant(raw):
		return f, errors.New("an event has lost its start")
	default:
		f.Kind, f.Text = Filler, payload
	}
	return f, nil
}

// fields reads an event's name and data. Two habits of real servers count as data
// too: an "error:" field, and a JSON object with no field name at all.
func fields(raw []byte) (name, data []byte) {
	if len(raw) > 0 && raw[0] == '{' {
		return nil, rawjson.TrimSpace(raw)
	}
	copied := false
	for len(raw) > 0 {
		line := raw
		raw = nil
		if end := lineEnd(line); end >= 0 {
			line, raw = line[:end], line[end+1:]
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "event":
			name = value
		case "error":
			name, data, copied = field, value, false
		case "data":
			switch {
			case data == nil:
				data = value
			case !copied:
				data, copied = slices.Concat(data, []byte("\n"), value), true
			default:
				data = append(append(data, '\n'), value...)
			}
		}
	}
	return name, data
}

// isRemnant reports whether an event whose data is no JSON object is what is left of one, and no
// keep-alive. To skip it could lose a call, or leave one that parses with a piece missing.
func isRemnant(raw []byte) bool {
	for line := range bytes.Lines(raw) {
		if line[0] != ':' && bytes.IndexByte(line, '}') >= 0 || lacksOpening(rawjson.TrimSpace(line)) {
			return true
		}
	}
	return false
}

// lacksOpening reports whether a line ends in an object that it does not begin. That tells JSON
// which was cut just before a colon from a comment, in which some servers put whole objects.
func lacksOpening(line []byte) bool {
	return bytes.HasSuffix(line, []byte("}")) && braces.LastObjectStart(line) < 0
}

// Append implements Framing. A new Filler is a blank event.
func (s *SSE) Append(dst []byte, f Frame) []byte {
	eol := "\n"
	if s.CRLF {
		eol = "\r\n"
	}
	switch {
	case f.Raw != nil:
		return append(dst, f.Raw...)
	case f.Kind == Filler:
		return append(append(dst, eol...), eol...)
	case f.Kind == Terminator:
		return appendEvent(dst, "", rawjson.Value(done), eol)
	}
	return appendEvent(dst, f.Name, f.Data, eol)
}

// AppendSSE appends a server-sent event that holds JSON. An empty name is left out.
func AppendSSE(dst []byte, name string, data rawjson.Value) []byte {
	return appendEvent(dst, name, data, "\n")
}

func appendEvent(dst []byte, name string, data rawjson.Value, eol string) []byte {
	dst = rawjson.Grow(dst, len(name)+len(data)+len("event: data: ")+3*len(eol))
	if name != "" {
		dst = append(append(append(dst, "event: "...), name...), eol...)
	}
	dst = append(append(dst, "data: "...), data.OneLine()...)
	return append(append(dst, eol...), eol...)
}
