// Package gather answers a client that asked for one document, when the upstream sent a stream.
package gather

import (
	"iter"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// A Fold adds a well-formed stream up to the document that says the same, as an SDK's accumulator does.
// The frames stay valid until it returns.
type Fold func(frames iter.Seq[frame.Frame]) rawjson.Value

// Encoder returns an Encoder of one document. It lets stream write the response that
// a streaming client would get, and at the end folds that, which f is to read.
func Encoder(stream core.Encoder, f frame.Framing, fold Fold) core.Encoder {
	return &encoder{stream: stream, framing: f, fold: fold}
}

// Unasked reports whether a reply is a stream that its request did not ask for.
// Offline there is no request, and either form will do.
func Unasked(r *core.Request, streamed bool) bool { return streamed && !r.Stream && r.Body != nil }

type encoder struct {
	core.Document
	stream  core.Encoder
	framing frame.Framing
	fold    Fold
	written []byte
}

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
	return append(dst, g.fold(frame.All(g.framing, g.stream.Close(g.written, c)))...)
}
