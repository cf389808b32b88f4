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
	"github.com/wholecall/wholecall/internal/dialect/aws"
	"github.com/wholecall/wholecall/internal/dialect/blocks"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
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
	_, action := aws.SplitPath(path)
	return action == "invoke" || action == "invoke-with-response-stream"
}

// Match implements [core.Dialect].
func (Dialect) Match(path string) bool {
	if model, method := vertexCall(path); method != "" {
		return model != "count-tokens" && (method == "rawPredict" || method == "streamRawPredict")
	}
	return strings.HasSuffix(path, "/messages") || onBedrock(path)
}

// startPattern matches the name as an event's name or type, and not as something that a model said.
var startPattern = regexp.MustCompile(`(?:(?:^|[\r\n])event: ?|[{,]\s*"type"\s*:\s*")(?:message|content_block)_start\b`)

// Recognize implements [core.Dialect].
func (Dialect) Recognize(head []byte) bool {
	switch {
	case frame.IsAWS(head):
		return frame.HasAWSEvent(head, "chunk")
	case frame.IsSSE("", head):
		return startPattern.Match(head)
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
		return aws.WithModel(path, model), body
	}
	return path, rawjson.Value(body).With("model", model)
}

// UnstreamedPath implements [core.PathUnstreamer].
func (Dialect) UnstreamedPath(path, query string) (string, string) {
	if before, onVertex := strings.CutSuffix(path, "streamRawPredict"); onVertex {
		return before + "rawPredict", query
	}
	return strings.TrimSuffix(path, "-with-response-stream"), query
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
	d := new(decoder)
	d.Request, d.IndexKey, d.Framing = r, grammar.IndexKey, frame.SSEOrDocument(contentType, head)
	d.KeepsAll = r.Resumes || r.ServerMayAct && r.Storage == core.AtClient
	if frame.IsAWS(head) || len(head) == 0 && contentType == frame.AWSType {
		d.Framing = new(chunks)
	}
	return d
}

// NewEncoder implements [core.Dialect].
func (Dialect) NewEncoder(r *core.Request, streamed bool) core.Encoder {
	stream := &streamEncoder{Writer: blocks.Writer{Framing: streamFraming(r.Path), Grammar: &grammar, Request: r}}
	return blocks.NewEncoder(r, streamed, stream, &blocks.Document{Spelling: &spelling, Fill: fill(r)}, streamFraming(r.Path), fold)
}

// ReadError implements [core.Dialect].
func (Dialect) ReadError(status int, body []byte) core.Ending {
	end := apierr.ReadHTTP(status, body)
	readThreadError(&end)
	return end
}

// ErrorBody implements [core.Dialect]. It repeats the message at the top, where AWS's SDKs look for it.
func (Dialect) ErrorBody(_ http.Header, f core.Failure) []byte {
	if f.Replay {
		f.Provider = threadNotFound(f.Message)
	}
	body := errorObject(f, "api_error")
	return body.With("message", body.Get("message").Or(rawjson.String(f.Message)))
}

// errorObject returns the provider's error with all its fields, and with those that the SDKs need where it lacks them.
func errorObject(f core.Failure, retryType string) rawjson.Value {
	kind := "invalid_request_error"
	if f.Retry {
		kind = retryType
	}
	body := rawjson.Value(f.Provider)
	if !body.Get("type").IsString() {
		body = body.With("type", "error")
	}
	return body.With("error", body.Get("error").Or(rawjson.Object("type", kind, "message", f.Message)))
}
