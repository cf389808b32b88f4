// Package frame cuts a response into frames, and writes them. Unlike a general client,
// it keeps each frame's bytes, passes filler on, and tells a cut frame from a whole one.
package frame

import (
	"errors"
	"iter"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A Framing is a way of carrying JSON objects in a body. It has state, so one serves
// one response in one direction. A decoder that embeds it has its Streams and Split.
type Framing interface {
	// Streams reports whether the body is a stream, and not one document.
	Streams() bool
	ContentType() string

	// Split returns the length of the first whole frame in data, or 0. After a 0, the next
	// call must have the same data and more: no byte is searched twice, however it is sliced.
	Split(data []byte) int

	// Last reads what follows the last whole frame. What lacks only its delimiter
	// comes back as a frame, and so does a document. torn reports a frame cut short.
	Last(rest []byte) (raw []byte, torn bool)

	// Open reads a frame. An error means that it is damaged, and may have held part of a call.
	Open(raw []byte) (Frame, error)

	// Append appends f.Raw if there is one, and otherwise frames f anew.
	Append(dst []byte, f Frame) []byte
}

// A Kind says what a frame holds.
type Kind uint8

const (
	// Object is a frame of one JSON object.
	Object Kind = iota

	// Filler is a frame that holds none, and is not what is left of one: a comment, a blank line, "ping".
	Filler

	// Terminator ends a stream: [DONE], or an array's bracket.
	Terminator

	// Failure is what the framing itself calls an error: an event named so, or an AWS exception.
	Failure
)

// A Frame is one unit of a body. Its slices point into the bytes that it was read from.
type Frame struct {
	Kind Kind
	Name string // the event's type, where the framing has a place for it

	// Data is an Object's JSON, or a Failure's, which is a string if it came as plain text.
	Data rawjson.Value

	Text []byte // a Filler's data, if it has any
	Raw  []byte // the frame as it came; nil for one that is new or changed
}

var errNotJSON = errors.New("an event is not valid JSON")

// All yields the frames of a whole body, up to the first that is damaged or cut short.
func All(f Framing, body []byte) iter.Seq[Frame] {
	return func(yield func(Frame) bool) {
		for len(body) > 0 {
			n := f.Split(body)
			raw, rest := body[:n], body[n:]
			if n == 0 {
				raw, _ = f.Last(body)
				rest = nil
			}
			next, err := f.Open(raw)
			if raw == nil || err != nil || !yield(next) {
				return
			}
			body = rest
		}
	}
}

// Document is the Framing of a body that is one JSON object.
type Document struct{}

// Streams implements Framing.
func (Document) Streams() bool { return false }

// ContentType implements Framing.
func (Document) ContentType() string { return "application/json" }

// Split implements Framing. A document ends only with its body.
func (Document) Split([]byte) int { return 0 }

// Last implements Framing. Whether the document is whole is for Open to say.
func (Document) Last(rest []byte) (raw []byte, torn bool) { return rest, false }

// Open implements Framing.
func (Document) Open(raw []byte) (Frame, error) {
	data, ok := rawjson.ParseObject(raw)
	if !ok {
		return Frame{}, errors.New("the reply is not one whole JSON object")
	}
	return Frame{Data: data, Raw: raw}, nil
}

// Append implements Framing.
func (Document) Append(dst []byte, f Frame) []byte {
	if f.Raw != nil {
		return append(dst, f.Raw...)
	}
	return append(dst, f.Data...)
}
