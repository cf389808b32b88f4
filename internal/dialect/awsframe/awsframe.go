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
	"regexp"
	"strings"

	"github.com/aws/smithy-go/eventstream"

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

// HasEvent reports whether a stream, which may be cut short, has an event of this type.
func HasEvent(stream []byte, name string) bool {
	const stringValue = 7
	header := binary.BigEndian.AppendUint16(append([]byte(":event-type"), stringValue), uint16(len(name)))
	return bytes.Contains(stream, append(header, name...))
}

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

// Read returns a frame's event type and payload, which is valid until the next call and
// nil if it is no JSON object. For an exception or a damaged frame, it returns the Ending instead.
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
	if object, ok := rawjson.ParseObject(message.Payload); ok {
		payload = object
	}
	switch kind, name := header(":message-type"), header(":event-type"); {
	case kind == "event" && name != "":
		return name, payload, nil
	case kind == "exception":
		return "", nil, readException(header(":exception-type"), payload)
	case kind == "error":
		return "", nil, readException(header(":error-code"), rawjson.Object("message", header(":error-message")))
	}
	return "", nil, unreadable("a frame does not say what it is") // the SDKs would fail on it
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

// typeName finds the bare name in a type, which may have a namespace before it and a URL after it.
var typeName = regexp.MustCompile(`^(?:[\w.]*#)?([A-Za-z]\w{0,99})(?::|$)`)

// exceptionName returns a name as HTTP errors spell it. In a stream it starts in lower case.
func exceptionName(f event.Failure) string {
	switch found := typeName.FindStringSubmatch(rawjson.Value(f.Provider).Get("__type").Text()); {
	case found != nil:
		return strings.ToUpper(found[1][:1]) + found[1][1:]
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
