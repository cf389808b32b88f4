// Package bedrock is Amazon Bedrock's Converse and ConverseStream dialect.
package bedrock

import (
	"bytes"
	"net/http"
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
func (Dialect) Name() string { return "bedrock" }

// Match implements [core.Dialect].
func (Dialect) Match(path string) bool {
	_, action := aws.SplitPath(path)
	return action == "converse" || action == "converse-stream"
}

// Recognize implements [core.Dialect].
func (Dialect) Recognize(head []byte) bool {
	if frame.IsAWS(head) {
		return bytes.Contains(head, []byte(":message-type"))
	}
	doc, _ := rawjson.ParseObject(head)
	return doc.Get("stopReason").IsString() && doc.Get("output", "message").IsObject()
}

// Retarget implements [core.Dialect].
func (Dialect) Retarget(path string, body []byte, model string) (string, []byte) {
	return aws.WithModel(path, model), body
}

// UnstreamedPath implements [core.PathUnstreamer].
func (Dialect) UnstreamedPath(path, query string) (string, string) {
	return strings.TrimSuffix(path, "-stream"), query
}

// Restore implements [core.Restorer].
func (Dialect) Restore(body []byte) []byte { return spelling.WithoutInterrupted(body) }

// Authorize implements [core.Dialect].
func (Dialect) Authorize(h http.Header, _, key string) { h.Set("Authorization", "Bearer "+key) }

// NewDecoder implements [core.Dialect].
func (Dialect) NewDecoder(r *core.Request, _ string, head []byte) core.Decoder {
	d := new(decoder)
	d.Request, d.IndexKey, d.Framing, d.KeepsAll = r, indexKey, frame.Document{}, r.ServerMayAct
	if frame.IsAWS(head) || len(head) == 0 && r.Stream {
		d.Framing = &d.frames
	}
	return d
}

// NewEncoder implements [core.Dialect].
func (Dialect) NewEncoder(r *core.Request, streamed bool) core.Encoder {
	stream := &streamEncoder{blocks.Writer{Framing: new(frame.AWS), Grammar: &grammar, Request: r}}
	return blocks.NewEncoder(r, streamed, stream, &blocks.Document{Spelling: &spelling, Fill: fill}, new(frame.AWS), fold)
}

// ReadError implements [core.Dialect].
func (Dialect) ReadError(status int, body []byte) core.Ending { return apierr.ReadHTTP(status, body) }

// ErrorBody implements [core.Dialect].
func (Dialect) ErrorBody(h http.Header, f core.Failure) []byte { return aws.ErrorBody(h, f) }
