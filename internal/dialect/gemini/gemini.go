// Package gemini is the generateContent dialect of the Gemini API and Vertex AI:
// server-sent events, a streamed JSON array, or one document.
//
// Every chunk of a stream is a whole response, and may hold text, calls and a
// finish at once. The decoder takes such a chunk apart only as far as it must,
// and the encoder puts together again whatever is released together.
package gemini

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/dialect/decoding"
	"github.com/wholecall/wholecall/internal/dialect/gather"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// Dialect implements [core.Dialect].
type Dialect struct{}

// Name implements [core.Dialect].
func (Dialect) Name() string { return "gemini" }

// Match implements [core.Dialect].
func (Dialect) Match(path string) bool {
	_, ok := readPath(path)
	return ok
}

// A route is a request's path, cut around the model's name.
type route struct {
	prefix, model, method string
	stream                bool
}

func readPath(path string) (r route, ok bool) {
	resource, plain := strings.CutSuffix(path, "generateContent")
	if !plain {
		resource, r.stream = strings.CutSuffix(path, "streamGenerateContent")
	}
	if !plain && !r.stream {
		return r, false
	}
	for _, colon := range []string{":", "%3A", "%3a"} {
		resource, ok = strings.CutSuffix(resource, colon)
		if ok {
			break
		}
	}
	at := strings.LastIndexByte(resource, '/') + 1
	if i := strings.LastIndex(resource, "/models/"); i >= 0 { // a gateway's model names may hold slashes
		at = i + len("/models/")
	}
	r.prefix, r.model, r.method = resource[:at], resource[at:], path[len(resource):]
	return r, ok
}

func isVertex(path string) bool {
	return strings.Contains(path, "/projects/") || strings.Contains(path, "/publishers/")
}

// Retarget implements [core.Dialect].
func (Dialect) Retarget(path string, body []byte, model string) (string, []byte) {
	r, _ := readPath(path)
	model = strings.TrimPrefix(model, "models/")
	if before, tuned := strings.CutSuffix(r.prefix, "/tunedModels/"); tuned {
		r.prefix = before + "/models/"
	}
	if doc := rawjson.Value(body); doc.Get("model").Present() {
		body = doc.With("model", "models/"+model)
	}
	return r.prefix + (&url.URL{Path: model}).EscapedPath() + r.method, body
}

// UnstreamedPath implements [core.PathUnstreamer].
func (Dialect) UnstreamedPath(path, query string) (string, string) {
	if resource, streams := strings.CutSuffix(path, "streamGenerateContent"); streams {
		path = resource + "generateContent"
	}
	pairs := slices.DeleteFunc(strings.Split(query, "&"), func(pair string) bool { return formAsked(pair).isEvents() })
	return path, strings.Join(pairs, "&")
}

// Authorize implements [core.Dialect]. A Vertex project takes an OAuth token, unless the key is plainly an API key.
func (Dialect) Authorize(h http.Header, path, key string) {
	if strings.Contains(path, "/projects/") && !strings.HasPrefix(key, "AIza") && !strings.HasPrefix(key, "AQ.") {
		h.Set("Authorization", "Bearer "+key)
		return
	}
	h.Set("X-Goog-Api-Key", key)
}

// NewDecoder implements [core.Dialect].
func (Dialect) NewDecoder(r *core.Request, contentType string, head []byte) core.Decoder {
	f := formOf(r, contentType, head)
	return &decoder{State: decoding.State{Framing: f.framing(), Request: r}, form: f}
}

// NewEncoder implements [core.Dialect]. The client gets a stream or a document, as it asked.
func (Dialect) NewEncoder(r *core.Request, streamed bool) core.Encoder {
	stream := &streamEncoder{request: r, out: writer{form: formAsked(r.Query)}}
	switch {
	case !r.Stream:
		return newDocumentEncoder(r)
	case streamed:
		return stream
	}
	return gather.Spread(stream)
}

// ReadError implements [core.Dialect].
func (Dialect) ReadError(status int, body []byte) core.Ending { return apierr.ReadHTTP(status, body) }

// ErrorBody implements [core.Dialect].
func (Dialect) ErrorBody(_ http.Header, f core.Failure) []byte { return errorObject(f, f.Status) }

// errorObject always has a numeric code of 400 or more, without which the JavaScript SDK raises nothing.
// A provider's error keeps its other fields.
func errorObject(f core.Failure, code int) rawjson.Value {
	provider := rawjson.Value(f.Provider)
	if inner := provider.Get("error"); inner.Get("code").IntOr(0) >= 400 && !inner.Get("code").IsString() {
		return provider
	}
	status := "FAILED_PRECONDITION"
	if f.Retry {
		status = "UNAVAILABLE"
	}
	inner := provider.Get("error")
	name := inner.Get("status")
	if name == nil && inner.Get("code").IsString() {
		name = inner.Get("code")
	}
	inner = inner.With("code", cmp.Or(code, http.StatusBadGateway)).With("message", f.Message)
	return provider.With("error", inner.With("status", name.Or(rawjson.String(status))))
}
