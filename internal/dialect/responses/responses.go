// Package responses is the OpenAI Responses dialect, with Azure's paths and the
// habits of compatible servers.
//
// A response is a list of items, and says everything several times: in deltas,
// in done events, in the finished item and in the final output. The decoder sorts
// one attempt's events into items, and makes up the opening events that a server
// left out. The encoder numbers what the client gets, and keeps enough of it to
// make the later views agree with the earlier ones. A document is treated as a
// stream that has only its terminal event.
package responses

import (
	"net/http"
	"regexp"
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
func (Dialect) Name() string { return "responses" }

// Match implements [event.Dialect].
func (Dialect) Match(path string) bool { return strings.HasSuffix(path, "/responses") }

var (
	streamMark   = regexp.MustCompile(`(?m)^event: ?response\.|^data: ?\{.*"type":\s*"response\.[a-z_.]+"`)
	documentMark = regexp.MustCompile(`"object":\s*"response"`)
)

// Recognize implements [event.Dialect].
func (Dialect) Recognize(head []byte) bool {
	const enough = 64 << 10
	start := head[:min(len(head), enough)]
	if sse.IsStream("", head) {
		return streamMark.Match(start)
	}
	if doc, ok := rawjson.ParseObject(head); ok {
		return doc.Get("object").Is("response") || doc.Get("output").IsArray()
	}
	return documentMark.Match(start)
}

// Retarget implements [event.Dialect].
func (Dialect) Retarget(path string, body []byte, model string) (string, []byte) {
	return openai.Retarget(path, body, model)
}

// Authorize implements [event.Dialect]. Azure's /openai/v1/ takes a bearer token,
// as do the other providers that use that prefix.
func (Dialect) Authorize(h http.Header, path, key string) {
	if strings.HasSuffix(path, "/openai/responses") || strings.Contains(path, "/openai/deployments/") {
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
	return &encoder{request: r, streams: r.Stream || streamed}
}

// ReadError implements [event.Dialect].
func (Dialect) ReadError(status int, body []byte) event.Ending { return apierr.ReadHTTP(status, body) }

// ErrorBody implements [event.Dialect].
func (Dialect) ErrorBody(_ http.Header, f event.Failure) []byte {
	return rawjson.Object("error", errorObject(f))
}

// errorObject words a failure. Codex retries every code that it does not know,
// and invalid_prompt is the one final code for which it shows the message.
func errorObject(f event.Failure) rawjson.Value {
	provider := rawjson.Value(f.Provider)
	switch inner := provider.Get("error").Or(provider); {
	case inner.Get("message").IsString() && inner.Get("type").Is("error"): // a flat error event
		return inner.Without("sequence_number").With("type", "invalid_request_error")
	case inner.Get("message").IsString():
		return inner
	case f.Retry:
		return rawjson.Object("message", f.Message, "type", "server_error", "param", nil, "code", "server_error")
	}
	return rawjson.Object("message", f.Message, "type", "invalid_request_error", "param", nil, "code", "invalid_prompt")
}
