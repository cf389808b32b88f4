// Package bedrock is Amazon Bedrock's Converse and ConverseStream dialect.
package bedrock

import (
	"bytes"
	"net/http"

	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/dialect/awsframe"
	"github.com/wholecall/wholecall/internal/event"
	"github.com/wholecall/wholecall/internal/rawjson"
)

// Dialect implements [event.Dialect].
type Dialect struct{}

// Name implements [event.Dialect].
func (Dialect) Name() string { return "bedrock" }

// Match implements [event.Dialect].
func (Dialect) Match(path string) bool {
	_, action := awsframe.SplitPath(path)
	return action == "converse" || action == "converse-stream"
}

// Recognize implements [event.Dialect].
func (Dialect) Recognize(head []byte) bool {
	if awsframe.IsStream(head) {
		return bytes.Contains(head, []byte(":message-type"))
	}
	doc, _ := rawjson.ParseObject(head)
	return doc.Get("stopReason").IsString() && doc.Get("output", "message").IsObject()
}

// Retarget implements [event.Dialect].
func (Dialect) Retarget(path string, body []byte, model string) (string, []byte) {
	return awsframe.WithModel(path, model), body
}

// Authorize implements [event.Dialect].
func (Dialect) Authorize(h http.Header, _, key string) { h.Set("Authorization", "Bearer "+key) }

// NewDecoder implements [event.Dialect].
func (Dialect) NewDecoder(r *event.Request, _ string, head []byte) event.Decoder {
	return &decoder{request: r, streams: awsframe.IsStream(head) || len(head) == 0 && r.Stream}
}

// NewEncoder implements [event.Dialect].
func (Dialect) NewEncoder(_ *event.Request, streamed bool) event.Encoder {
	if streamed {
		return new(streamEncoder)
	}
	return new(documentEncoder)
}

// ReadError implements [event.Dialect].
func (Dialect) ReadError(status int, body []byte) event.Ending { return apierr.ReadHTTP(status, body) }

// ErrorBody implements [event.Dialect].
func (Dialect) ErrorBody(h http.Header, f event.Failure) []byte { return awsframe.ErrorBody(h, f) }
