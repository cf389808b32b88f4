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

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// ContentType is the media type of an event stream.
const ContentType = "application/vnd.amazon.eventstream"

const (
	preludeSize  = 12 // two lengths and their checksum
	checksumSize = 4
	minFrame     = preludeSize + checksumSize

	maxKeptHeaders = 512
)

// IsStream reports whether a body with this start is an event stream. No text starts with so low a byte.
func IsStream(head []byte) bool { return len(head) > 0 && head[0] < '\t' }

// HasEvent reports whether a stream, which may be cut short, has an event of this type.
func HasEvent(stream []byte, name string) bool {
	const stringValue = 7
	header := binary.BigEndian.AppendUint16(append([]byte(":event-type"), stringValue), uint16(len(name)))
	return bytes.Contains(stream, append(header, name...))
}

// Split returns the length of the first whole frame in data, or 0. A damaged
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
	headers []byte // of the latest event, unless they were long
	name    string // its type
}

// Read returns a frame's event type and its payload, which is nil if it is no
// JSON object. For an exception or a damaged frame, it returns the Ending instead.
func (r *Reader) Read(frame []byte) (name string, payload rawjson.Value, failure *core.Ending) {
	name, text, failure := r.Open(frame)
	return name, Object(text), failure
}

// Object returns a payload as a JSON object, or nil if it is none.
func Object(payload []byte) rawjson.Value {
	if object, ok := rawjson.ParseObject(payload); ok {
		return object
	}
	return nil
}

// Open is Read, but does not parse the payload. Nearly every frame has the same headers
// as the one before, and then it is enough to verify its lengths and checksums.
func (r *Reader) Open(frame []byte) (name string, payload []byte, failure *core.Ending) {
	if len(frame) < minFrame || Cut(frame) != len(frame) {
		return "", nil, unreadable("a frame's length is damaged")
	}
	start, end := preludeSize+int(binary.BigEndian.Uint32(frame[4:])), len(frame)-checksumSize
	headers, payload := frame[preludeSize:start], frame[start:end]
	if r.name != "" && bytes.Equal(headers, r.headers) && crc32.ChecksumIEEE(frame[:end]) == binary.BigEndian.Uint32(frame[end:]) {
		return r.name, payload, nil
	}
	if name, failure = eventType(frame); failure != nil {
		return "", nil, failure
	}
	if len(headers) <= maxKeptHeaders {
		r.headers, r.name = append(r.headers[:0], headers...), name
	}
	return name, payload, nil
}

// eventType puts a whole frame through AWS's decoder.
func eventType(frame []byte) (string, *core.Ending) {
	message, err := eventstream.NewDecoder().Decode(bytes.NewReader(frame), nil)
	if err != nil {
		return "", unreadable("a frame is damaged: " + err.Error())
	}
	header := func(name string) string {
		if value := message.Headers.Get(name); value != nil {
			return value.String()
		}
		return ""
	}
	switch kind, name := header(":message-type"), header(":event-type"); {
	case kind == "event" && name != "":
		return name, nil
	case kind == "exception":
		return "", readException(header(":exception-type"), Object(message.Payload))
	case kind == "error":
		return "", readException(header(":error-code"), rawjson.Object("message", header(":error-message")))
	}
	return "", unreadable("a frame does not say what it is") // the SDKs would fail on it
}

func unreadable(why string) *core.Ending {
	return &core.Ending{Fault: core.UnreadableEvent, Reason: why}
}

func readException(name string, payload rawjson.Value) *core.Ending {
	end := apierr.Read(payload.With("__type", name))
	switch strings.ToLower(name) {
	case "validationexception", "accessdeniedexception", "resourcenotfoundexception":
		if end.Fault == core.InBandError {
			end.Class = core.Rejected
		}
	}
	return &end
}

// Append appends an event.
func Append(dst []byte, name string, payload []byte) []byte {
	return appendFrame(dst, "event", name, payload)
}

// AppendFailure appends an exception. The SDKs report nothing for a connection that is merely broken.
func AppendFailure(dst []byte, f core.Failure) []byte {
	name := exceptionName(f)
	return appendFrame(dst, "exception", strings.ToLower(name[:1])+name[1:], rawjson.Object("message", f.Message))
}

// ErrorBody returns f as the body of an HTTP error, and names its type in h.
func ErrorBody(h http.Header, f core.Failure) []byte {
	h.Set("X-Amzn-Errortype", exceptionName(f))
	return rawjson.Object("message", f.Message)
}

// typeName finds the bare name in a type, which may have a namespace before it and a URL after it.
var typeName = regexp.MustCompile(`^(?:[\w.]*#)?([A-Za-z]\w{0,99})(?::|$)`)

// exceptionName returns a name as HTTP errors spell it. In a stream it starts in lower case.
func exceptionName(f core.Failure) string {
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
