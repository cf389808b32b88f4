package client_test

import (
	"bytes"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/wholecalltest"
)

var dialects = []string{"chat", "responses", "anthropic", "gemini", "ollama", "bedrock", "interactions"}

func healthy(dialect string, stream bool) (contentType string, body []byte) {
	u := &wholecalltest.Upstream{Tag: "t", Model: func(*wholecalltest.Request) wholecalltest.Turn {
		return wholecalltest.Turn{Reasoning: "Hm.", Text: "Here.", Calls: []wholecalltest.Call{{Name: "f", Args: `{"a":12}`}}}
	}}
	path, request, _ := client.Request{Dialect: dialect, Stream: stream}.Build()
	w := httptest.NewRecorder()
	u.ServeHTTP(w, httptest.NewRequest("POST", path, bytes.NewReader(request)))
	return w.Header().Get("Content-Type"), w.Body.Bytes()
}

// Each case makes one edit, at the last place that it can, to a healthy stream.
func TestFlaws(t *testing.T) {
	for _, c := range []struct{ dialect, old, edit, flaw string }{
		{"chat", "chatcmpl-", "other-", "id changes"},
		{"chat", `"role":"assistant",`, ``, "no chunk gives the role"},
		{"chat", `"delta":{}`, `"delta":{"role":"assistant"}`, "role is sent twice"},
		{"chat", `"choices":[],`, ``, "no choices"},
		{"chat", `"choices":[],`, `"choices":[],"error":null,`, "error without a message"},
		{"chat", `{"index":0,"id"`, `{"index":1,"id"`, "gap"},
		{"chat", "[DONE]\n\n", "[DONE]\n", "inside an event"},
		{"chat", "data: [DONE]", "event: ping\ndata: [DONE]", "event name"},
		{"responses", `resp_`, `resp_2`, "id changes"},
		{"responses", `"type":"response.created"`, `"type":"keepalive"`, "not the first"},
		{"responses", `"type":"response.in_progress"`, `"type":"ping"`, "unknown type"},
		{"responses", `"item_id":"fc_`, `"item_id":"x_`, "item id"},
		{"responses", `"delta":":12}"`, `"delta":":13}"`, "disagree"},
		{"responses", `:12}`, `:13}`, "final output differs"},
		{"responses", `"sequence_number":9,`, `"sequence_number":3,`, "do not rise"},
		{"anthropic", `{"type":"ping"}`, `{"type":"message_start"}`, "not the only one"},
		{"anthropic", "event: message_stop\n", "", "name is not its type"},
		{"anthropic", `"index":2,"content_block"`, `"index":3,"content_block"`, "gap"},
		{"anthropic", `{"type":"content_block_stop"`, `{"type":"ping"`, "never stopped"},
		{"anthropic", `input_json_delta`, `text_delta`, "does not suit"},
		{"gemini", "data: ", ": comment\r\n\r\ndata: ", "does not start with data:"},
		{"gemini", "data: ", "data: {}\r\n\r\ndata: ", "no candidates"},
		{"gemini", "\r\n\r\n", "\n\n", "mixed"},
		{"ollama", "\n{", "\n\n{", "blank"},
		{"ollama", `"done":false`, `"done":true`, "follows the last"},
		{"interactions", `"id":"v1_`, `"id":"v2_`, "id changes"},
		{"interactions", `"index":2,"step"`, `"index":3,"step"`, "gap"},
		{"interactions", `arguments_delta`, `text`, "does not suit"},
		{"interactions", `"event_type":"step.stop"`, `"event_type":"step.rest"`, "never stopped"},
		{"bedrock", "tool_use", "tool_usa", "corrupt"},
	} {
		contentType, body := healthy(c.dialect, true)
		if reply := client.Read(c.dialect, true, contentType, body); reply.Flaws != nil {
			t.Fatalf("a healthy %s stream has flaws: %q", c.dialect, reply.Flaws)
		}
		at := bytes.LastIndex(body, []byte(c.old))
		if at < 0 {
			t.Fatalf("%s has no %q", c.dialect, c.old)
		}
		reply := client.Read(c.dialect, true, contentType, slices.Concat(body[:at], []byte(c.edit), body[at+len(c.old):]))
		if !strings.Contains(strings.Join(reply.Flaws, "\n"), c.flaw) {
			t.Errorf("%s with %q: flaws %q lack %q", c.dialect, c.edit, reply.Flaws, c.flaw)
		}
	}
}

func TestNoCutGoesUnnoticed(t *testing.T) {
	for _, dialect := range dialects {
		for _, stream := range []bool{true, false} {
			contentType, body := healthy(dialect, stream)
			for end := 0; end < len(body); end += 7 {
				reply := client.Read(dialect, stream, contentType, body[:end])
				whole := reply.Finished && len(reply.Calls) == 1 && reply.Calls[0].Args == `{"a":12}`
				if reply.Flaws == nil && !whole {
					t.Fatalf("%s cut at %d of %d bytes has no flaw", dialect, end, len(body))
				}
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, dialect := range dialects {
		for _, stream := range []bool{true, false} {
			contentType, body := healthy(dialect, stream)
			f.Add(dialect, stream, contentType, body)
		}
	}
	f.Fuzz(func(t *testing.T, dialect string, stream bool, contentType string, body []byte) {
		reply := client.Read(dialect, stream, contentType, body)
		if !reply.Finished && reply.Error == "" && reply.Flaws == nil {
			t.Error("the reply has no finish, error or flaw")
		}
		if _, _, err := (client.Request{Dialect: dialect}).Next(reply, "ok").Build(); err != nil && slices.Contains(dialects, dialect) {
			t.Errorf("the reply cannot be replayed: %v", err)
		}
	})
}
