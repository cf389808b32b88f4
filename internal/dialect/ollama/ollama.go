// Package ollama is Ollama's own chat dialect, /api/chat: lines of JSON, or one document of the same shape.
package ollama

import (
	"bytes"
	"net/http"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/dialect/decoding"
	"github.com/wholecall/wholecall/internal/dialect/gather"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// Dialect implements [core.Dialect].
type Dialect struct{}

// Name implements [core.Dialect].
func (Dialect) Name() string { return "ollama" }

// Match implements [core.Dialect].
func (Dialect) Match(path string) bool { return strings.HasSuffix(path, "/api/chat") }

// lineStart matches how the server begins every line, for one that is cut short.
var lineStart = regexp.MustCompile(`^\{\s*"model":\s*"[^"]*",\s*("remote_\w+":\s*"[^"]*",\s*)*"created_at":\s*"[^"]*",\s*"message":\s*\{`)

// Recognize implements [core.Dialect]. It goes by the structure of the first line.
func (Dialect) Recognize(head []byte) bool {
	head = bytes.TrimSpace(bytes.TrimPrefix(head, []byte("\ufeff")))
	first, err := jsontext.NewDecoder(bytes.NewReader(head), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)).ReadValue()
	if err != nil {
		return lineStart.Match(head)
	}
	l := readLine(nil, rawjson.Value(first))
	if l.failure.IsString() {
		return apierr.Read(l.data).Fault == core.ServerParseError
	}
	return (l.done.True() || l.done.False()) && l.message.Get("role").Is("assistant")
}

// Retarget implements [core.Dialect].
func (Dialect) Retarget(path string, body []byte, model string) (string, []byte) {
	return path, rawjson.Value(body).With("model", model)
}

// Authorize implements [core.Dialect].
func (Dialect) Authorize(h http.Header, _, key string) { h.Set("Authorization", "Bearer "+key) }

// NewDecoder implements [core.Dialect]. A document is only a stream of one line, so the request decides which is expected.
func (Dialect) NewDecoder(r *core.Request, _ string, _ []byte) core.Decoder {
	if r.Stream || r.Body == nil {
		return &decoder{State: decoding.State{Framing: new(frame.Lines), Request: r}}
	}
	return &decoder{State: decoding.State{Framing: frame.Document{}, Request: r}}
}

// NewEncoder implements [core.Dialect]. The client gets the form that it asked for.
func (Dialect) NewEncoder(r *core.Request, _ bool) core.Encoder {
	if r.Stream {
		return gather.Spread(&streamEncoder{request: r})
	}
	return gather.Encoder(&streamEncoder{request: r}, new(frame.Lines), fold)
}

// ReadError implements [core.Dialect].
func (Dialect) ReadError(status int, body []byte) core.Ending { return apierr.ReadHTTP(status, body) }

// ErrorBody implements [core.Dialect].
func (Dialect) ErrorBody(_ http.Header, f core.Failure) []byte { return errorObject(f) }

// errorObject is one line whose error is a string, as the SDKs need. Nothing in it could ask for a retry but its words.
func errorObject(f core.Failure) rawjson.Value {
	provider := rawjson.Value(f.Provider)
	switch inner := provider.Get("error"); {
	case inner.IsString():
		return provider.OneLine()
	case inner.Present():
		return provider.With("error", f.Message).With("error_details", inner).OneLine()
	}
	return rawjson.Object("error", f.Message)
}
