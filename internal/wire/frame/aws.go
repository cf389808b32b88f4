package frame

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/aws/smithy-go/eventstream"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// AWSType is the media type of AWS's binary event stream.
const AWSType = "application/vnd.amazon.eventstream"

const (
	preludeSize  = 12 // two lengths and their checksum
	checksumSize = 4
	minFrame     = preludeSize + checksumSize

	maxKeptHeaders = 512
)

// IsAWS reports whether a body with this start is AWS's event stream. No text starts with so low a byte.
func IsAWS(head []byte) bool { return len(head) > 0 && head[0] < '\t' }

// HasAWSEvent reports whether a stream, which may be cut short, has an event of this type.
func HasAWSEvent(stream []byte, name string) bool {
	const stringValue = 7
	header := binary.BigEndian.AppendUint16(append([]byte(":event-type"), stringValue), uint16(len(name)))
	return bytes.Contains(stream, append(header, name...))
}

// AWS is the Framing of the binary event stream in which Bedrock answers. AWS's decoder takes
// a frame that is cut short for a clean end, so it is given one only once all its bytes are there.
type AWS struct {
	headers []byte // of the latest event, unless they were long
	name    string // its type
}

// Streams implements Framing.
func (*AWS) Streams() bool { return true }

// ContentType implements Framing.
func (*AWS) ContentType() string { return AWSType }

// Split implements Framing. A damaged prelude is a frame of its own, which Open refuses.
func (*AWS) Split(data []byte) int {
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

// Last implements Framing.
func (*AWS) Last(rest []byte) (raw []byte, torn bool) { return nil, len(rest) > 0 }

// Open implements Framing. An event whose payload is no JSON object is Filler, with its name.
func (a *AWS) Open(raw []byte) (Frame, error) {
	f, err := a.Unseal(raw)
	if err != nil || f.Kind == Failure {
		return f, err
	}
	if data, ok := rawjson.ParseObject(f.Text); ok {
		f.Kind, f.Data, f.Text = Object, data, nil
	}
	return f, nil
}

// Unseal is Open, but leaves every event's payload unparsed, as Filler. Nearly every frame has
// the same headers as the one before, and then it is enough to verify its lengths and checksums.
func (a *AWS) Unseal(raw []byte) (Frame, error) {
	if len(raw) < minFrame || a.Split(raw) != len(raw) {
		return Frame{}, errors.New("a frame's length is damaged")
	}
	start, end := preludeSize+int(binary.BigEndian.Uint32(raw[4:])), len(raw)-checksumSize
	headers, payload := raw[preludeSize:start], raw[start:end]
	if a.name != "" && bytes.Equal(headers, a.headers) && crc32.ChecksumIEEE(raw[:end]) == binary.BigEndian.Uint32(raw[end:]) {
		return Frame{Kind: Filler, Name: a.name, Text: payload, Raw: raw}, nil
	}
	f, err := decodeAWS(raw, payload)
	if err == nil && f.Kind != Failure && len(headers) <= maxKeptHeaders {
		a.headers, a.name = append(a.headers[:0], headers...), f.Name
	}
	return f, err
}

// decodeAWS puts a whole frame through AWS's decoder.
func decodeAWS(raw, payload []byte) (Frame, error) {
	message, err := eventstream.NewDecoder().Decode(bytes.NewReader(raw), nil)
	if err != nil {
		return Frame{}, fmt.Errorf("a frame is damaged: %w", err)
	}
	header := func(name string) string {
		if value := message.Headers.Get(name); value != nil {
			return value.String()
		}
		return ""
	}
	switch kind, name := header(":message-type"), header(":event-type"); {
	case kind == "event" && name != "":
		return Frame{Kind: Filler, Name: name, Text: payload, Raw: raw}, nil
	case kind == "exception":
		data, _ := rawjson.ParseObject(payload)
		return Frame{Kind: Failure, Name: header(":exception-type"), Data: data, Raw: raw}, nil
	case kind == "error":
		return Frame{Kind: Failure, Name: header(":error-code"), Data: rawjson.Object("message", header(":error-message")), Raw: raw}, nil
	}
	return Frame{}, errors.New("a frame does not say what it is") // the SDKs would fail on it
}

// Append implements Framing. A new Failure is an exception.
func (*AWS) Append(dst []byte, f Frame) []byte {
	switch {
	case f.Raw != nil:
		return append(dst, f.Raw...)
	case f.Kind == Failure:
		return appendMessage(dst, "exception", f.Name, f.Data)
	}
	return AppendAWS(dst, f.Name, f.Data)
}

// AppendAWS appends an event in AWS's binary form.
func AppendAWS(dst []byte, name string, payload []byte) []byte {
	return appendMessage(dst, "event", name, payload)
}

func appendMessage(dst []byte, kind, name string, payload []byte) []byte {
	message := eventstream.Message{Payload: payload}
	message.Headers.Set(":"+kind+"-type", eventstream.StringValue(name))
	message.Headers.Set(":content-type", eventstream.StringValue("application/json"))
	message.Headers.Set(":message-type", eventstream.StringValue(kind))
	out := bytes.NewBuffer(dst)
	_ = eventstream.NewEncoder().Encode(out, message) // a buffer takes every write, and these headers are short
	return out.Bytes()
}
