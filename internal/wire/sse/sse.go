// Package sse frames server-sent events. Unlike a general client, it keeps each
// event's raw bytes, passes comments on, and tells a cut event from a whole one.
package sse

import (
	"bytes"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/text/braces"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// ContentType is the media type of an event stream.
const ContentType = "text/event-stream"

// Comment is a frame that every conforming client ignores.
const Comment = ": keep-alive\n\n"

// IsStream reports whether a reply is an event stream and not one JSON document.
// Its first bytes decide, since servers mislabel both.
func IsStream(contentType string, head []byte) bool {
	if head = rawjson.TrimSpace(head); len(head) > 0 {
		return head[0] != '{' && head[0] != '['
	}
	return !strings.Contains(contentType, "json")
}

// A Splitter finds where frames end. It looks at each byte once, however the stream is sliced.
type Splitter struct {
	line int // where the current line starts
	at   int // how far it has been searched
}

// Split returns the length of the first whole frame in data, or 0. After a 0, the
// next call must have the same data and more.
func (s *Splitter) Split(data []byte) int {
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
			*s = Splitter{}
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

// An Event is the content of one frame. Data is nil if it has none, as in a comment.
type Event struct {
	Name, Data []byte
}

// Parse reads a frame. Two habits of real servers count as data too: an "error:"
// field, and a JSON object with no field name at all.
func Parse(frame []byte) (e Event) {
	if len(frame) > 0 && frame[0] == '{' {
		return Event{Data: rawjson.TrimSpace(frame)}
	}
	copied := false
	for len(frame) > 0 {
		line := frame
		frame = nil
		if end := lineEnd(line); end >= 0 {
			line, frame = line[:end], line[end+1:]
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "event":
			e.Name = value
		case "error":
			e.Name, e.Data, copied = field, value, false
		case "data":
			switch {
			case e.Data == nil:
				e.Data = value
			case !copied:
				e.Data, copied = slices.Concat(e.Data, []byte("\n"), value), true
			default:
				e.Data = append(append(e.Data, '\n'), value...)
			}
		}
	}
	return e
}

// IsRemnant reports whether a frame whose data is no JSON object is what is left of one, and no
// keep-alive. To skip it could lose a call, or leave one that parses with a piece missing.
func IsRemnant(frame []byte) bool {
	for line := range bytes.Lines(frame) {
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

// Last reads what follows a stream's last whole frame. Data that is whole JSON
// lacks only its blank line, and comes back as a frame. torn reports an event
// that was cut short.
func Last(rest []byte) (frame []byte, torn bool) {
	rest = rawjson.TrimSpace(rest)
	e := Parse(rest)
	if data, ok := rawjson.ParseObject(e.Data); ok {
		return Append(nil, string(e.Name), data), false
	}
	if string(e.Data) == "[DONE]" {
		return Append(nil, "", e.Data), false
	}
	return nil, len(rest) > 0 && (rest[0] != ':' || bytes.ContainsAny(rest, "\r\n"))
}

// Append appends a frame that holds JSON. An empty name is left out.
func Append(dst []byte, name string, data rawjson.Value) []byte {
	dst = rawjson.Grow(dst, len(name)+len(data)+len("event: \ndata: \n\n"))
	if name != "" {
		dst = append(append(append(dst, "event: "...), name...), '\n')
	}
	return append(append(append(dst, "data: "...), data.OneLine()...), "\n\n"...)
}
