// Package awsframe reads and writes the binary event stream in which Bedrock answers.
//
// AWS's decoder takes a frame that is cut short for a clean end, so a frame is
// given to it only once all its bytes are there.
package awsframe

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"net/http"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/protocol/eventstream"

	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/event"
	"github.com/wholecall/wholecall/internal/rawjson"
)

// ContentType is the media type of an event stream.
const ContentType = "application/vnd.amazon.eventstream"

const (
	preludeSize = 12 // two lengths and their checksum
	minFrame    = preludeSize + 4
)

// IsStream reports whether a body with this start is an event stream. No text starts with so low a byte.
func IsStream(head []byte) bool { return len(head) > 0 && head[0] < '\t' }

// Cut returns the length of the first whole frame in data, or 0. A damaged
// prelude is a frame of its own, which Reader.Read refuses.
func Cut(data []byte) int {
	if len(data) < preludeSize {
		return 0
	}
	total, headers := int64(binary.BigEndian.Uint32(data)), int64(binary.BigEndian.Uint32(data[4:]))
	switch {
	case crc32.ChecksumIEEE(data[:8]) != binary.BigEndian.Uint32(data[8:]) || total < minFrame+headers:
		return preludeSize
	case total > int64(len(data)):
		return 0
	}
	return int(total)
}

// A Reader decodes frames.
type Reader struct {
	decoder *eventstream.Decoder
	source  bytes.Reader
	payload []byte
}

// Read returns a frame's event type and payload, which is valid until the next call.
// For an exception or a damaged frame, it returns the Ending instead.
func (r *Reader) Read(frame []byte) (name string, payload rawjson.Value, failure *event.Ending) {
	unreadable := func(why string) *event.Ending { return &event.Ending{Fault: event.UnreadableEvent, Reason: why} }
	if len(frame) < minFrame {
		return "", nil, unreadable("a frame's length is damaged")
	}
	if r.decoder == nil {
		r.decoder = eventstream.NewDecoder()
	}
	r.source.Reset(frame)
	message, err := r.decoder.Decode(&r.source, r.payload)
	if err != nil {
		return "", nil, unreadable("a frame is damaged: " + err.Error())
	}
	if len(message.Payload) < 4<<10 {
		r.payload = message.Payload
	}
	header := func(name string) string {
		if value := message.Headers.Get(name); value != nil {
			return value.String()
		}
		return ""
	}
	payload, ok := rawjson.ParseObject(message.Payload)
	switch {
	case header(":message-type") == "exception":
		return "", nil, readException(header(":exception-type"), payload)
	case header(":message-type") == "error":
		return "", nil, readException(header(":error-code"), rawjson.Object("message", header(":error-message")))
	case !ok:
		return "", nil, unreadable("an event is not valid JSON")
	}
	return header(":event-type"), payload, nil
}

func readException(name string, payload rawjson.Value) *event.Ending {
	end := apierr.Read(payload.With("__type", name))
	switch strings.ToLower(name) {
	case "validationexception", "accessdeniedexception", "resourcenotfoundexception":
		if end.Fault == event.InBandError {
			end.Class = event.Rejected
		}
	}
	return &end
}

// Append appends an event.
func Append(dst []byte, name string, payload []byte) []byte {
	return appendFrame(dst, "event", name, payload)
}

// AppendFailure appends an exception. The SDKs report nothing for a connection that is merely broken.
func AppendFailure(dst []byte, f event.Failure) []byte {
	name := exceptionName(f)
	return appendFrame(dst, "exception", strings.ToLower(name[:1])+name[1:], rawjson.Object("message", f.Message))
}

// ErrorBody returns f as the body of an HTTP error, and names its type in h.
func ErrorBody(h http.Header, f event.Failure) []byte {
	h.Set("X-Amzn-Errortype", exceptionName(f))
	return rawjson.Object("message", f.Message)
}

func exceptionName(f event.Failure) string {
	switch name := rawjson.Value(f.Provider).Get("__type").Text(); {
	case name != "" && len(name) < 100:
		return name
	case f.Retry:
		return "InternalServerException"
	}
	return "ValidationException"
}

func appendFrame(dst []byte, kind, name string, payload []byte) []byte {
	message := eventstream.Message{Payload: payload}
	message.Headers.Set(":"+kind+"-type", eventstream.StringValue(name))
	message.Headers.Set(":content-type", eventstream.StringValue("application/json"))
	message.Headers.Set(":message-type", eventstream.StringValue(kind))
	out := bytes.NewBuffer(dst)
	_ = eventstream.NewEncoder().Encode(out, message) // a buffer takes every write, and these headers are short
	return out.Bytes()
}

// SplitPath returns the model and the action of a path that ends /model/{id}/{action}.
func SplitPath(path string) (model, action string) {
	at := strings.LastIndex(path, "/model/")
	if at < 0 {
		return "", ""
	}
	rest := path[at+len("/model/"):]
	slash := strings.LastIndexByte(rest, '/')
	if slash < 0 {
		return "", ""
	}
	model, err := url.PathUnescape(rest[:slash])
	if err != nil {
		model = rest[:slash]
	}
	return model, rest[slash+1:]
}

// WithModel returns such a path for another model.
func WithModel(path, model string) string {
	_, action := SplitPath(path)
	return path[:strings.LastIndex(path, "/model/")] + "/model/" + url.PathEscape(model) + "/" + action
}
