// Package interactions is Gemini's Interactions dialect. A reply is a list of steps, which stream as package blocks describes.
//
// The provider stores each reply unless it is told not to. It checks only that a thought's signature
// is one of its own, so a retry's steps can follow those that were shown.
package interactions

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/dialect/blocks"
	"github.com/wholecall/wholecall/internal/dialect/gemini"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// Dialect implements [core.Dialect].
type Dialect struct{}

// Name implements [core.Dialect].
func (Dialect) Name() string { return "interactions" }

// Match implements [core.Dialect].
func (Dialect) Match(path string) bool { return strings.HasSuffix(path, "/interactions") }

// startPattern matches the name as an event's name or type, and not as something that a model said.
var startPattern = regexp.MustCompile(`(?:(?:^|[\r\n])event: ?|[{,]\s*"event_type"\s*:\s*")(?:interaction\.created|step\.start)\b`)

// Recognize implements [core.Dialect].
func (Dialect) Recognize(head []byte) bool {
	if frame.IsSSE("", head) {
		return startPattern.Match(head)
	}
	doc, _ := rawjson.ParseObject(head)
	return doc.Get("object").Is("interaction") || doc.Get("steps").IsArray() && doc.Get("status").IsString()
}

// Retarget implements [core.Dialect].
func (Dialect) Retarget(path string, body []byte, model string) (string, []byte) {
	return path, rawjson.Value(body).With("model", model)
}

// UnstreamedPath implements [core.PathUnstreamer].
func (Dialect) UnstreamedPath(path, query string) (string, string) {
	return path, strings.Join(slices.DeleteFunc(strings.Split(query, "&"), isAltSSE), "&")
}

func isAltSSE(parameter string) bool { return parameter == "alt=sse" }

// Authorize implements [core.Dialect].
func (Dialect) Authorize(h http.Header, path, key string) { gemini.Dialect{}.Authorize(h, path, key) }

// NewDecoder implements [core.Dialect].
func (Dialect) NewDecoder(r *core.Request, contentType string, head []byte) core.Decoder {
	d := &decoder{callAt: map[string]int{}}
	d.Request, d.IndexKey, d.Framing = r, grammar.IndexKey, frame.SSEOrDocument(contentType, head)
	d.KeepsAll = r.ServerMayAct && r.Storage == core.AtClient
	return d
}

// NewEncoder implements [core.Dialect].
func (Dialect) NewEncoder(r *core.Request, streamed bool) core.Encoder {
	stream := &streamEncoder{Writer: blocks.Writer{Framing: new(frame.SSE), Grammar: &grammar, Request: r}}
	return blocks.NewEncoder(r, streamed, stream, &blocks.Document{Spelling: &spelling, Fill: fill(r)}, new(frame.SSE), fold)
}

// ReadError implements [core.Dialect].
func (Dialect) ReadError(status int, body []byte) core.Ending { return apierr.ReadHTTP(status, body) }

// ErrorBody implements [core.Dialect].
func (Dialect) ErrorBody(h http.Header, f core.Failure) []byte {
	return gemini.Dialect{}.ErrorBody(h, f)
}
