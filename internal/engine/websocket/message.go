package websocket

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	ws "github.com/coder/websocket"

	"github.com/wholecall/wholecall/internal/engine/relay"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A message is what either side sent.
type message struct {
	format ws.MessageType
	raw    []byte

	// The rest is empty unless it is a JSON object.
	body rawjson.Value
	kind string
	lane string // its stream_id
}

func newMessage(format ws.MessageType, raw []byte) message {
	m := message{format: format, raw: raw}
	if body, ok := rawjson.ParseObject(raw); ok {
		m.body, m.kind, m.lane = body, body.Get("type").Text(), body.Get("stream_id").Text()
	}
	return m
}

func (m message) creates() bool { return m.kind == "response.create" }

// warmsUp reports whether a response is asked for that has no output.
func (m message) warmsUp() bool { return m.creates() && m.body.Get("generate").False() }

// interrupts reports whether the client only wants a response to stop, which adds nothing to the conversation.
func (m message) interrupts() bool { return m.kind == "response.interrupt" }

func (m message) steers() bool { return m.kind == "response.steer" }

// aboutBuffer reports whether a message manages an audio buffer, which belongs to one connection and is used once.
func (m message) aboutBuffer() bool { return strings.HasPrefix(m.kind, "content_part_buffer.") }

func (m message) usesBuffer() bool {
	return bytes.Contains(m.raw, []byte(`"content_part_buffer_reference"`))
}

// ofResponse reports whether an event is part of a response. What is not JSON may be, and is left for the turn to judge.
func (m message) ofResponse() bool { return m.body == nil || strings.HasPrefix(m.kind, "response.") }

// succeeds reports whether a response has ended, and may be gone on from.
func (m message) succeeds() bool {
	return m.kind == "response.completed" || m.kind == "response.incomplete" || m.kind == "response.done"
}

func (m message) ends() bool {
	return m.succeeds() || m.kind == "response.failed" || m.kind == "response.cancelled" || m.kind == "error"
}

// inLane returns the event as one of a lane.
func (m message) inLane(lane string) message {
	if lane == "" || m.lane != "" {
		return m
	}
	return newMessage(m.format, m.body.With("stream_id", lane))
}

// errorEvent returns an HTTP error as the socket carries one.
func errorEvent(status int, header http.Header, body []byte) []byte {
	object, ok := rawjson.ParseObject(body)
	if ok && object.Get("type").Is("error") && object.Get("status").Or(object.Get("status_code")).Present() {
		return body // the upstream's own
	}
	var detail, headers rawjson.Value
	if ok && object.Get("error").IsObject() {
		detail = object.Get("error")
	} else {
		detail = rawjson.Object("type", "wholecall_error", "message", bytes.ToValidUTF8(body, nil))
	}
	for _, name := range []string{"retry-after", "x-should-retry"} {
		if value := header.Get(name); value != "" {
			headers = headers.With(name, value)
		}
	}
	return rawjson.Object("type", "error", "status", status, "error", detail, "headers", headers)
}

// ownError returns an error event with a message of ours.
func ownError(status int, text string) message {
	return newMessage(ws.MessageText, errorEvent(status, nil, []byte(text)))
}

// An overLimit is a message that cannot be taken.
type overLimit struct {
	status          int
	detail, setting string
}

func (e *overLimit) Error() string {
	return fmt.Sprintf("wholecall: %s. Setting: raise %s.", e.detail, e.setting)
}

// readWithin reads one of the client's messages, which lease then covers.
func readWithin(r io.Reader, limit int, lease *relay.Lease) ([]byte, error) {
	const step = 64 << 10
	var data bytes.Buffer
	for {
		if !lease.Cover(2*data.Len() + step) { // growing needs the old bytes and the new at once
			return nil, &overLimit{http.StatusServiceUnavailable, "the open turns have used up the memory budget", "max_memory"}
		}
		switch _, err := io.CopyN(&data, r, step); {
		case data.Len() > limit:
			return nil, &overLimit{http.StatusRequestEntityTooLarge, fmt.Sprintf("the request is larger than %d bytes", limit), "max_request"}
		case errors.Is(err, io.EOF) && errors.Unwrap(err) == nil: // the library wraps the end of the connection
			return data.Bytes(), nil
		case err != nil:
			return nil, err
		}
	}
}
