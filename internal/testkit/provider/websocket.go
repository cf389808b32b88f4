package provider

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/coder/websocket"
)

// A Socket puts the Responses API over WebSocket in front of a handler that speaks it over HTTP.
// As with OpenAI, a response that is not stored can be gone on from only on its own
// connection, only while it is the latest of its lane, and not after an error.
type Socket struct {
	Next http.Handler

	// Heard, if set, is told of each message from a client, from many goroutines.
	Heard func(message []byte)

	connections, warmUps atomic.Int64
}

// Connections returns how many sockets have been opened.
func (s *Socket) Connections() int { return int(s.connections.Load()) }

type rawObject = map[string]json.RawMessage

// A lane holds the latest response of one stream_id.
type lane struct {
	id    string
	items []json.RawMessage
}

func (s *Socket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Upgrade") == "" {
		s.Next.ServeHTTP(w, r)
		return
	}
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }() // it may have closed already
	conn.SetReadLimit(-1)
	s.connections.Add(1)

	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	creates := make(chan rawObject, 32)
	go func() {
		defer close(creates)
		defer cancel()
		s.listen(ctx, conn, creates)
	}()
	lanes := map[string]lane{}
	for create := range creates {
		name := string(create["stream_id"])
		lanes[name] = s.respond(&socketWriter{ctx: ctx, conn: conn, lane: create["stream_id"], header: http.Header{}}, r, create, lanes[name])
	}
}

func (s *Socket) listen(ctx context.Context, conn *websocket.Conn, creates chan<- rawObject) {
	for {
		_, message, err := conn.Read(ctx)
		if err != nil {
			return
		}
		if s.Heard != nil {
			s.Heard(message)
		}
		var create rawObject
		if json.Unmarshal(message, &create) == nil && string(create["type"]) == `"response.create"` {
			creates <- create
		}
	}
}

// respond answers one response.create, and returns what its lane then holds.
func (s *Socket) respond(w *socketWriter, handshake *http.Request, create rawObject, latest lane) lane {
	var input []json.RawMessage
	if given := create["input"]; json.Unmarshal(given, &input) != nil && given != nil {
		input = []json.RawMessage{fmt.Appendf(nil, `{"role":"user","content":%s}`, given)}
	}
	if previous := create["previous_response_id"]; previous != nil && string(create["store"]) == "false" {
		if string(previous) != Quote(latest.id) {
			w.fail(http.StatusBadRequest, []byte(`{"type":"invalid_request_error","code":"previous_response_not_found","message":"Previous response not found."}`))
			return lane{}
		}
		input = slices.Concat(latest.items, input)
		delete(create, "previous_response_id")
	}
	if string(create["generate"]) == "false" {
		const event = `{"type":"response.%s","response":{"id":"resp_warm%d","object":"response","status":%q,"output":[]}}`
		n := s.warmUps.Add(1)
		w.send(fmt.Appendf(nil, event, "created", n, "in_progress"))
		w.send(fmt.Appendf(nil, event, "completed", n, "completed"))
		return lane{w.id, input}
	}

	delete(create, "type")
	delete(create, "stream_id")
	create["stream"] = []byte("true")
	create["input"], _ = json.Marshal(input) // it has just been parsed
	body, _ := json.Marshal(create)
	r := handshake.Clone(w.ctx)
	r.Method, r.Body, r.ContentLength = http.MethodPost, io.NopCloser(bytes.NewReader(body)), int64(len(body))
	s.Next.ServeHTTP(w, r) // a panic that drops the connection drops the socket

	if w.status >= 400 {
		var refusal struct{ Error json.RawMessage }
		_ = json.Unmarshal(w.unsent, &refusal) // without one, the event has only its status
		w.fail(w.status, refusal.Error)
		return lane{}
	}
	if !w.ended {
		w.conn.Close(websocket.StatusNormalClosure, "") // the socket's form of a stream that just ends
	}
	return lane{w.id, append(input, w.output...)}
}

// A socketWriter sends each server-sent event as a message.
type socketWriter struct {
	ctx  context.Context
	conn *websocket.Conn
	lane json.RawMessage

	header http.Header
	status int
	unsent []byte

	ended  bool
	id     string // of the response, if it can be gone on from
	output []json.RawMessage
}

func (w *socketWriter) Header() http.Header    { return w.header }
func (w *socketWriter) WriteHeader(status int) { w.status = status }

func (w *socketWriter) Write(data []byte) (int, error) {
	w.unsent = append(w.unsent, data...)
	for w.status < 400 {
		line, rest, whole := bytes.Cut(w.unsent, []byte("\n"))
		if !whole {
			break
		}
		if event, ok := bytes.CutPrefix(line, []byte("data: ")); ok {
			w.send(event)
		}
		w.unsent = rest
	}
	return len(data), w.ctx.Err()
}

func (w *socketWriter) fail(status int, detail json.RawMessage) {
	event, _ := json.Marshal(map[string]any{"type": "error", "status": status, "error": detail}) // detail has been parsed
	w.send(event)
}

func (w *socketWriter) send(message []byte) {
	var event struct {
		Type     string
		Item     json.RawMessage
		Response struct{ ID string }
	}
	_ = json.Unmarshal(message, &event) // a garbled event is sent as it is
	switch event.Type {
	case "response.output_item.done":
		w.output = append(w.output, event.Item)
	case "response.completed", "response.incomplete":
		w.ended, w.id = true, event.Response.ID
	case "response.failed", "error":
		w.ended = true
	}
	if w.lane != nil {
		message = fmt.Appendf(nil, `{"stream_id":%s,%s`, w.lane, message[1:])
	}
	_ = w.conn.Write(w.ctx, websocket.MessageText, message) // a lost client ends the context
}
