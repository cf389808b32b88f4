// Package chat is the OpenAI Chat Completions dialect, with Azure's paths and
// the habits of compatible servers.
package chat

import (
	"bytes"
	"net/http"
	"strings"

	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/dialect/openai"
	"github.com/wholecall/wholecall/internal/event"
	"github.com/wholecall/wholecall/internal/rawjson"
	"github.com/wholecall/wholecall/internal/sse"
)

// Dialect implements [event.Dialect].
type Dialect struct{}

// Name implements [event.Dialect].
func (Dialect) Name() string { return "chat" }

// Match implements [event.Dialect].
func (Dialect) Match(path string) bool { return strings.HasSuffix(path, "/chat/completions") }

// Recognize implements [event.Dialect].
func (Dialect) Recognize(head []byte) bool {
	if !sse.IsStream("", head) {
		return bytes.Contains(head, []byte(`"choices"`)) &&
			(bytes.Contains(head, []byte(`"chat.completion`)) || bytes.Contains(head, []byte(`"finish_reason"`)))
	}
	return bytes.Contains(head, []byte("data:")) &&
		(bytes.Contains(head, []byte(`"choices"`)) || bytes.Contains(head, []byte(`"chat.completion`)))
}

// Retarget implements [event.Dialect].
func (Dialect) Retarget(path string, body []byte, model string) (string, []byte) {
	return openai.Retarget(path, body, model)
}

// Authorize implements [event.Dialect].
func (Dialect) Authorize(h http.Header, path, key string) {
	if strings.Contains(path, "/openai/deployments/") {
		h.Set("Api-Key", key)
		return
	}
	h.Set("Authorization", "Bearer "+key)
}

// NewDecoder implements [event.Dialect].
func (Dialect) NewDecoder(r *event.Request, contentType string, head []byte) event.Decoder {
	return &decoder{request: r, streams: sse.IsStream(contentType, head)}
}

// NewEncoder implements [event.Dialect]. A client that asked for a stream gets
// one even if the upstream answers with a document.
func (Dialect) NewEncoder(r *event.Request, streamed bool) event.Encoder {
	if r.Stream || streamed {
		return &streamEncoder{request: r}
	}
	return &documentEncoder{request: r}
}

// ReadError implements [event.Dialect].
func (Dialect) ReadError(status int, body []byte) event.Ending { return apierr.ReadHTTP(status, body) }

// ErrorBody implements [event.Dialect].
func (Dialect) ErrorBody(_ http.Header, f event.Failure) []byte {
	return errorObject(f, rawjson.String("server_error"))
}

// errorObject has "error" as its first key, which go-openai needs.
func errorObject(f event.Failure, retryCode rawjson.Value) rawjson.Value {
	provider := rawjson.Value(f.Provider)
	switch {
	case provider != nil:
		return rawjson.Object("error", provider.Get("error").Or(provider))
	case f.Retry:
		return rawjson.Object("error", rawjson.Object("message", f.Message, "type", "server_error", "param", nil, "code", retryCode))
	}
	return rawjson.Object("error", rawjson.Object("message", f.Message, "type", "invalid_request_error", "param", nil, "code", "wholecall_refused"))
}
