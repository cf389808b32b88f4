// Package chat is the OpenAI Chat Completions dialect, with Azure's paths and
// the habits of compatible servers.
package chat

import (
	"bytes"
	"net/http"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/dialect/decoding"
	"github.com/wholecall/wholecall/internal/dialect/gather"
	"github.com/wholecall/wholecall/internal/dialect/openai"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// Dialect implements [core.Dialect].
type Dialect struct{}

// Name implements [core.Dialect].
func (Dialect) Name() string { return "chat" }

// Match implements [core.Dialect].
func (Dialect) Match(path string) bool { return strings.HasSuffix(path, "/chat/completions") }

// Recognize implements [core.Dialect].
func (Dialect) Recognize(head []byte) bool {
	if !frame.IsSSE("", head) {
		return bytes.Contains(head, []byte(`"choices"`)) &&
			(bytes.Contains(head, []byte(`"chat.completion`)) || bytes.Contains(head, []byte(`"finish_reason"`)))
	}
	return bytes.Contains(head, []byte("data:")) &&
		(bytes.Contains(head, []byte(`"choices"`)) || bytes.Contains(head, []byte(`"chat.completion`)))
}

// Retarget implements [core.Dialect].
func (Dialect) Retarget(path string, body []byte, model string) (string, []byte) {
	return openai.Retarget(path, body, model)
}

// Authorize implements [core.Dialect].
func (Dialect) Authorize(h http.Header, path, key string) {
	if strings.Contains(path, "/openai/deployments/") {
		h.Set("Api-Key", key)
		return
	}
	h.Set("Authorization", "Bearer "+key)
}

// NewDecoder implements [core.Dialect].
func (Dialect) NewDecoder(r *core.Request, contentType string, head []byte) core.Decoder {
	return &decoder{State: decoding.State{Framing: frame.SSEOrDocument(contentType, head), Request: r}}
}

// NewEncoder implements [core.Dialect]. The client gets the form that it asked for.
func (Dialect) NewEncoder(r *core.Request, streamed bool) core.Encoder {
	stream := &streamEncoder{request: r}
	switch {
	case gather.Unasked(r, streamed):
		return gather.Encoder(stream, new(frame.SSE), fold)
	case streamed:
		return stream
	case r.Stream:
		return gather.Spread(stream)
	}
	return &documentEncoder{request: r}
}

// ReadError implements [core.Dialect].
func (Dialect) ReadError(status int, body []byte) core.Ending { return apierr.ReadHTTP(status, body) }

// ErrorBody implements [core.Dialect].
func (Dialect) ErrorBody(_ http.Header, f core.Failure) []byte {
	return errorObject(f, rawjson.String("server_error"))
}

// errorObject has "error" as its first key, which go-openai needs. The fields beside a provider's error stay.
func errorObject(f core.Failure, retryCode rawjson.Value) rawjson.Value {
	provider := rawjson.Value(f.Provider)
	switch {
	case provider.Get("error").Present():
		return merge(rawjson.Object("error", provider.Get("error")), provider)
	case provider != nil:
		return rawjson.Object("error", provider)
	case f.Retry:
		return rawjson.Object("error", rawjson.Object("message", f.Message, "type", "server_error", "param", nil, "code", retryCode))
	}
	return rawjson.Object("error", rawjson.Object("message", f.Message, "type", "invalid_request_error", "param", nil, "code", "wholecall_refused"))
}
