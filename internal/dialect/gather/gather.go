// Package gather gives a client the form of response that it asked for, whichever the upstream sent.
package gather

import (
	"iter"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// Labels of the Tail event that holds a whole body.
const (
	LabelDocument = "document"
	LabelForeign  = "foreign" // it is no reply to a turn, and goes out as it came
)

// Verbatim returns the upstream's body if that is what the client is to get, and otherwise its document, if any.
func Verbatim(c core.Closing) (body []byte, doc rawjson.Value) {
	for _, e := range c.Tail {
		switch {
		case e.Label == LabelForeign, e.Label == LabelDocument && c.Untouched:
			return e.Raw, nil
		case e.Label == LabelDocument:
			doc = e.Data
		}
	}
	return nil, doc
}

// Unasked reports whether a reply is a stream that its request did not ask for.
// Offline there is no request, and either form will do.
func Unasked(r *core.Request, streamed bool) bool { return streamed && !r.Stream && r.Body != nil }

// A Fold adds a well-formed stream up to the document that says the same, as an SDK's accumulator does.
// The frames stay valid until it returns.
type Fold func(frames iter.Seq[frame.Frame]) rawjson.Value

// Encoder returns an Encoder of one document. It lets stream write the response that
// a streaming client would get, and at the end folds that, which f is to read.
func Encoder(stream core.Encoder, f frame.Framing, fold Fold) core.Encoder {
	return Editor(stream, f, fold, func(_, folded rawjson.Value) rawjson.Value { return folded })
}

// Editor is Encoder, but where the upstream sent a document, edit puts what was folded into that.
func Editor(stream core.Encoder, f frame.Framing, fold Fold, edit func(doc, folded rawjson.Value) rawjson.Value) core.Encoder {
	return &encoder{stream: stream, framing: f, fold: fold, edit: edit}
}

type encoder struct {
	core.Document
	stream  core.Encoder
	framing frame.Framing
	fold    Fold
	edit    func(doc, folded rawjson.Value) rawjson.Value
	written []byte
}

func (g *encoder) NextAttempt() { g.stream.NextAttempt() }

func (g *encoder) Pass(dst []byte, e *core.Event) []byte {
	g.written = g.stream.Pass(g.written, e)
	return dst
}

func (g *encoder) Say(dst []byte, kind core.Kind, text []byte) []byte {
	g.written = g.stream.Say(g.written, kind, text)
	return dst
}

func (g *encoder) Call(dst []byte, c *core.Call) []byte {
	g.written = g.stream.Call(g.written, c)
	return dst
}

func (g *encoder) Close(dst []byte, c core.Closing) []byte {
	body, doc := Verbatim(c)
	if body != nil {
		return append(dst, body...)
	}
	folded := g.fold(frame.All(g.framing, g.stream.Close(g.written, c)))
	if doc != nil {
		folded = g.edit(doc, folded)
	}
	return append(dst, folded...)
}

// Spread returns stream, for a client that asked for one where the upstream may send a document.
// A foreign document cannot be spread over events, and takes the place of a stream that has not begun.
func Spread(stream core.Encoder) core.Encoder { return &spreader{Encoder: stream} }

type spreader struct {
	core.Encoder
	begun, replaced bool
}

// Unwrap gives access to whatever else the stream's Encoder can do.
func (s *spreader) Unwrap() core.Encoder { return s.Encoder }

func (s *spreader) Streams() bool { return !s.replaced }

func (s *spreader) ContentType() string {
	if s.replaced {
		return frame.Document{}.ContentType()
	}
	return s.Encoder.ContentType()
}

func (s *spreader) NextAttempt() {
	s.begun = true
	s.Encoder.NextAttempt()
}

func (s *spreader) KeepAlive(dst []byte) []byte {
	s.begun = true
	return s.Encoder.KeepAlive(dst)
}

func (s *spreader) Close(dst []byte, c core.Closing) []byte {
	i := slices.IndexFunc(c.Tail, func(e core.Event) bool { return e.Label == LabelForeign })
	if i < 0 || s.begun {
		return s.Encoder.Close(dst, c)
	}
	s.replaced = true
	return append(dst, c.Tail[i].Raw...)
}
