// Package bedrock is Amazon Bedrock's Converse and ConverseStream dialect.
package bedrock

import (
	"bytes"
	"net/http"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/dialect/awsframe"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// Dialect implements [core.Dialect].
type Dialect struct{}

// Name implements [core.Dialect].
func (Dialect) Name() string { return "bedrock" }

// Match implements [core.Dialect].
func (Dialect) Match(path string) bool {
	_, action := awsframe.SplitPath(path)
	return action == "converse" || action == "converse-stream"
}

// Recognize implements [core.Dialect].
func (Dialect) Recognize(head []byte) bool {
	if awsframe.IsStream(head) {
		return bytes.Contains(head, []byte(":message-type"))
	}
	doc, _ := rawjson.ParseObject(head)
	return doc.Get("stopReason").IsString() && doc.Get("output", "message").IsObject()
}

// Retarget implements [core.Dialect].
func (Dialect) Retarget(path string, body []byte, model string) (string, []byte) {
	return awsframe.WithModel(path, model), body
}

// Authorize implements [core.Dialect].
func (Dialect) Authorize(h http.Header, _, key string) { h.Set("Authorization", "Bearer "+key) }

// NewDecoder implements [core.Dialect].
func (Dialect) NewDecoder(r *core.Request, _ string, head []byte) core.Decoder {
	return &decoder{request: r, streams: awsframe.IsStream(head) || len(head) == 0 && r.Stream}
}

// NewEncoder implements [core.Dialect].
func (Dialect) NewEncoder(_ *core.Request, streamed bool) core.Encoder {
	if streamed {
		return new(streamEncoder)
	}
	return new(documentEncoder)
}

// ReadError implements [core.Dialect].
func (Dialect) ReadError(status int, body []byte) core.Ending { return apierr.ReadHTTP(status, body) }

// ErrorBody implements [core.Dialect].
func (Dialect) ErrorBody(h http.Header, f core.Failure) []byte { return awsframe.ErrorBody(h, f) }
