package client

import (
	"bytes"
	"encoding/binary"
	"iter"
	"strings"

	"github.com/aws/smithy-go/eventstream"
)

// sse yields the name and data of each server-sent event. Like the Go SDKs, it
// loses a last event that no blank line follows.
func (r *Reply) sse(contentType string, body []byte) iter.Seq2[string, []byte] {
	r.require(strings.HasPrefix(contentType, "text/event-stream"), "the content type is not text/event-stream")
	return func(yield func(string, []byte) bool) {
		var name string
		var data [][]byte
		for line := range bytes.Lines(body) {
			line = bytes.TrimRight(line, "\r\n")
			field, value, _ := bytes.Cut(line, []byte(":"))
			value = bytes.TrimPrefix(value, []byte(" "))
			switch {
			case string(field) == "event":
				name = string(value)
			case string(field) == "data":
				data = append(data, value)
			case len(line) == 0:
				if len(data) > 0 && !yield(name, bytes.Join(data, []byte("\n"))) {
					return
				}
				name, data = "", data[:0]
			}
		}
		r.require(len(data) == 0, "the stream ends inside an event")
	}
}

const awsContentType = "application/vnd.amazon.eventstream"

// awsEvents yields the type and payload of each event in an AWS event stream. An exception ends it.
func (r *Reply) awsEvents(contentType string, body []byte) iter.Seq2[string, []byte] {
	r.require(contentType == awsContentType, "the content type is not "+awsContentType)
	return func(yield func(string, []byte) bool) {
		for len(body) > 0 {
			// The decoder takes a cut frame for a clean end, so the length is checked first.
			if !r.require(len(body) >= 4 && int64(binary.BigEndian.Uint32(body)) <= int64(len(body)), "the stream ends inside a frame") {
				return
			}
			size := binary.BigEndian.Uint32(body)
			message, err := eventstream.NewDecoder().Decode(bytes.NewReader(body[:size]), nil)
			if !r.require(err == nil, "a frame is corrupt") {
				return
			}
			body = body[size:]
			header := func(name string) string {
				value, _ := message.Headers.Get(name).(eventstream.StringValue)
				return string(value)
			}
			if header(":message-type") != "event" {
				r.require(header(":exception-type") != "" && r.failed(message.Payload), "an exception lacks its type or message")
				return
			}
			if !yield(header(":event-type"), message.Payload) {
				return
			}
		}
	}
}
