// Package anthropic is the Anthropic Messages dialect, also as Vertex and
// Bedrock's InvokeModel serve it.
package anthropic

import (
	"bytes"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/dialect/awsframe"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/sse"
)

// Dialect implements [core.Dialect].
type Dialect struct{}

// Name implements [core.Dialect].
func (Dialect) Name() string { return "anthropic" }

const vertexModels = "/publishers/anthropic/models/"

// vertexCall returns the model and the method of a Vertex path.
func vertexCall(path string) (model, method string) {
	_, rest, _ := strings.Cut(path, vertexModels)
	model, method, _ = strings.Cut(strings.Replace(rest, "%3A", ":", 1), ":")
	return model, method
}

func onBedrock(path string) bool {
	_, action := awsframe.SplitPath(path)
	return action == "invoke" || action == "invoke-with-response-stream"
}

// Match implements [core.Dialect].
func (Dialect) Match(path string) bool {
	if model, method := vertexCall(path); method != "" {
		return model != "count-tokens" && (method == "rawPredict" || method == "streamRawPredict")
	}
	return strings.HasSuffix(path, "/messages") || onBedrock(path)
}

// startEvent matches the name as an event's name or type, and not as something that a model said.
var startEvent = regexp.MustCompile(`(?:(?:^|[\r\n])event: ?|[{,]\s*"type"\s*:\s*")(?:message|content_block)_start\b`)

// Recognize implements [core.Dialect].
func (Dialect) Recognize(head []byte) bool {
	switch {
	case awsframe.IsStream(head):
		return awsframe.HasEvent(head, "chunk")
	case sse.IsStream("", head):
		return startEvent.Match(head)
	}
	if doc, ok := rawjson.ParseObject(head); ok {
		return doc.Get("type").Is("message") && doc.Get("content").IsArray() && doc.Get("stop_reason") != nil
	}
	return bytes.Contains(head, []byte(`"msg_`)) && bytes.Contains(head, []byte(`"message"`)) && bytes.Contains(head, []byte(`"assistant"`))
}

// Retarget implements [core.Dialect].
func (Dialect) Retarget(path string, body []byte, model string) (string, []byte) {
	if _, method := vertexCall(path); method != "" {
		before, _, _ := strings.Cut(path, vertexModels)
		return before + vertexModels + url.PathEscape(model) + ":" + method, body
	}
	if onBedrock(path) {
		return awsframe.WithModel(path, model), body
	}
	return path, rawjson.Value(body).With("model", model)
}

// Authorize implements [core.Dialect].
func (Dialect) Authorize(h http.Header, path, key string) {
	if strings.HasSuffix(path, "/messages") {
		h.Set("X-Api-Key", key)
		return
	}
	h.Set("Authorization", "Bearer "+key)
}

// NewDecoder implements [core.Dialect].
func (Dialect) NewDecoder(r *core.Request, contentType string, head []byte) core.Decoder {
	d := &decoder{request: r}
	switch {
	case awsframe.IsStream(head) || len(head) == 0 && contentType == awsframe.ContentType:
		d.framing = new(bedrockFraming)
	case sse.IsStream(contentType, head):
		d.framing = new(sseFraming)
	}
	return d
}

// NewEncoder implements [core.Dialect].
func (Dialect) NewEncoder(r *core.Request, streamed bool) core.Encoder {
	switch {
	case !streamed:
		return &documentEncoder{request: r}
	case onBedrock(r.Path):
		return &streamEncoder{request: r, framing: new(bedrockFraming)}
	}
	return &streamEncoder{request: r, framing: new(sseFraming)}
}

// ReadError implements [core.Dialect].
func (Dialect) ReadError(status int, body []byte) core.Ending { return apierr.ReadHTTP(status, body) }

// ErrorBody implements [core.Dialect]. It repeats the message at the top, where AWS's SDKs look for it.
func (Dialect) ErrorBody(_ http.Header, f core.Failure) []byte {
	return errorObject(f, "api_error").With("message", f.Message)
}

func errorObject(f core.Failure, retryType string) rawjson.Value {
	inner := rawjson.Value(f.Provider).Get("error")
	switch {
	case inner.IsObject():
	case f.Retry:
		inner = rawjson.Object("type", retryType, "message", f.Message)
	default:
		inner = rawjson.Object("type", "invalid_request_error", "message", f.Message)
	}
	return rawjson.Object("type", "error", "error", inner)
}
