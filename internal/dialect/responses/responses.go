// Package responses is the OpenAI Responses dialect, with Azure's paths and the
// habits of compatible servers.
//
// A response is a list of items, and says everything several times: in deltas,
// in done events, in the finished item and in the final output. The decoder sorts
// one attempt's events into items. The encoder passes frames on as they came, and keeps
// enough of them to make the later views agree once the turn has changed something.
// A document is treated as a stream that has only its terminal event.
package responses

import (
	"net/http"
	"regexp"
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
func (Dialect) Name() string { return "responses" }

// Match implements [core.Dialect].
func (Dialect) Match(path string) bool { return strings.HasSuffix(path, "/responses") }

var (
	streamMark   = regexp.MustCompile(`(?m)^event: ?response\.|^data: ?\{.*"type":\s*"response\.[a-z_.]+"`)
	documentMark = regexp.MustCompile(`"object":\s*"response"`)
)

// Recognize implements [core.Dialect].
func (Dialect) Recognize(head []byte) bool {
	const enough = 64 << 10
	start := head[:min(len(head), enough)]
	if frame.IsSSE("", head) {
		return streamMark.Match(start)
	}
	if doc, ok := rawjson.ParseObject(head); ok {
		return doc.Get("object").Is("response") || doc.Get("output").IsArray()
	}
	return documentMark.Match(start)
}

// Retarget implements [core.Dialect].
func (Dialect) Retarget(path string, body []byte, model string) (string, []byte) {
	return openai.Retarget(path, body, model)
}

// Authorize implements [core.Dialect]. Azure's /openai/v1/ takes a bearer token,
// as do the other providers that use that prefix.
func (Dialect) Authorize(h http.Header, path, key string) {
	if strings.HasSuffix(path, "/openai/responses") || strings.Contains(path, "/openai/deployments/") {
		h.Set("Api-Key", key)
		return
	}
	h.Set("Authorization", "Bearer "+key)
}

// NewDecoder implements [core.Dialect].
func (Dialect) NewDecoder(r *core.Request, contentType string, head []byte) core.Decoder {
	return &decoder{State: decoding.State{Framing: frame.SSEOrDocument(contentType, head), Request: r}, sequence: noSequence, background: inBackground(r)}
}

// NewEncoder implements [core.Dialect]. The client gets the form that it asked for, whichever the upstream sends.
func (Dialect) NewEncoder(r *core.Request, streamed bool) core.Encoder {
	if r.Stream || streamed && !gather.Unasked(r, streamed) {
		return gather.Spread(&encoder{request: r, streams: true})
	}
	return &encoder{request: r}
}

// ReadError implements [core.Dialect].
func (Dialect) ReadError(status int, body []byte) core.Ending { return apierr.ReadHTTP(status, body) }

// ErrorBody implements [core.Dialect].
func (Dialect) ErrorBody(_ http.Header, f core.Failure) []byte {
	return rawjson.Object("error", errorObject(f))
}

// errorObject words a failure. Codex retries every code that it does not know,
// and invalid_prompt is the one final code for which it shows the message.
func errorObject(f core.Failure) rawjson.Value {
	provider := rawjson.Value(f.Provider)
	switch inner := provider.Get("error").Or(provider.Get("response", "error")).Or(provider); {
	case inner.Get("message").IsString() && inner.Get("type").Is("error"): // a flat error event
		return inner.Without("sequence_number").With("type", "invalid_request_error")
	case inner.Get("message").IsString():
		return inner
	case inner.IsObject() && inner.Get("code").Present():
		return inner.With("message", f.Message)
	case f.Retry:
		return rawjson.Object("message", f.Message, "type", "server_error", "param", nil, "code", "server_error")
	}
	return rawjson.Object("message", f.Message, "type", "invalid_request_error", "param", nil, "code", "invalid_prompt")
}
