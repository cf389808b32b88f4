// Package cloudcode is the dialect that Gemini CLI speaks with a Google login: Gemini's,
// with the request under the key "request" and each chunk under the key "response".
package cloudcode

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/gemini"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// Dialect implements [core.Dialect]. Its HTTP errors are Gemini's.
type Dialect struct{ gemini.Dialect }

// Name implements [core.Dialect].
func (Dialect) Name() string { return "cloudcode" }

// Match implements [core.Dialect]. The method follows the API's version, where Gemini has a model.
func (d Dialect) Match(path string) bool {
	return strings.HasPrefix(path[strings.LastIndexByte(path, '/')+1:], "v1internal") && d.Dialect.Match(path)
}

// Parse implements [core.Dialect].
func (d Dialect) Parse(r *core.Request) bool {
	body, inner := r.Body, unwrapRequest(r)
	if !rawjson.Value(inner.Body.JSON()).IsObject() {
		return false
	}
	ok := d.Dialect.Parse(inner)
	*r = *inner
	r.Body, r.Model = body, rawjson.Value(body.JSON()).Get("model").Text()
	return ok
}

// unwrapRequest returns the Gemini request inside r.
func unwrapRequest(r *core.Request) *core.Request {
	inner := *r
	inner.Body = core.NewBody(rawjson.Value(r.Body.JSON()).Get("request"))
	return &inner
}

// Rewrite implements [core.Dialect].
func (d Dialect) Rewrite(r *core.Request, c core.Change) []byte {
	return rawjson.Value(r.Body.JSON()).With("request", rawjson.Value(d.Dialect.Rewrite(unwrapRequest(r), c)))
}

// Retarget implements [core.Dialect].
func (Dialect) Retarget(path string, body []byte, model string) (string, []byte) {
	return path, rawjson.Value(body).With("model", model)
}

// Authorize implements [core.Dialect].
func (Dialect) Authorize(h http.Header, _, key string) { h.Set("Authorization", "Bearer "+key) }

var wrapperStart = regexp.MustCompile(`\A(?:\x{feff})?[\s\[]*(?:data:\s*)?\{\s*(?:"\w+":\s*"[^"]*",\s*)*"response":`)

// Recognize implements [core.Dialect].
func (d Dialect) Recognize(head []byte) bool {
	start := wrapperStart.Find(head)
	return start != nil && d.Dialect.Recognize(head[len(start):])
}

// NewDecoder implements [core.Dialect].
func (d Dialect) NewDecoder(r *core.Request, contentType string, head []byte) core.Decoder {
	return &decoder{Decoder: d.Dialect.NewDecoder(r, contentType, head)}
}

// NewEncoder implements [core.Dialect].
func (d Dialect) NewEncoder(r *core.Request, streamed bool) core.Encoder {
	return &encoder{Encoder: d.Dialect.NewEncoder(r, streamed)}
}
