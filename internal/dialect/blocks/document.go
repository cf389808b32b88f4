package blocks

import (
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/gather"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// LabelWhole is the Label of an event whose Data is a whole block of a document.
const LabelWhole = "whole"

// NewEncoder returns the Encoder of the form that the client asked for, whichever the upstream sent.
// framing and fold are what it takes to add up what stream writes.
func NewEncoder(r *core.Request, streamed bool, stream core.Encoder, document *Document, framing frame.Framing, fold gather.Fold) core.Encoder {
	switch {
	case gather.Unasked(r, streamed):
		return gather.Encoder(stream, framing, fold)
	case streamed:
		return stream
	case r.Stream:
		return gather.Spread(stream)
	}
	return document
}

// A Document is the Encoder of a reply that is not streamed. It gathers the blocks that are
// released, each of which is its event's Data, and puts them in the upstream's message.
type Document struct {
	core.Document
	Spelling *Spelling

	// Fill returns doc, which is nil if no attempt gave one, with this content and the stop reason that finish needs.
	Fill func(doc, content rawjson.Value, finish core.Finish) rawjson.Value

	blocks []rawjson.Value
	called called
}

// Pass implements [core.Encoder].
func (d *Document) Pass(dst []byte, e *core.Event) []byte {
	d.blocks = append(d.blocks, slices.Clone(e.Data))
	return dst
}

// Say implements [core.Encoder].
func (d *Document) Say(dst []byte, kind core.Kind, text []byte) []byte {
	d.blocks = append(d.blocks, d.Spelling.Say(kind, text))
	return dst
}

// Call implements [core.Encoder].
func (d *Document) Call(dst []byte, c *core.Call) []byte {
	d.called.note(c)
	switch {
	case c.Unfinished: // the document has it apart from its content
	case c.FreeForm:
		d.blocks = append(d.blocks, slices.Clone(c.Args))
	default:
		d.blocks = append(d.blocks, d.Spelling.Call(c))
	}
	return dst
}

// Close implements [core.Encoder].
func (d *Document) Close(dst []byte, c core.Closing) []byte {
	body, doc := gather.Verbatim(c)
	if body == nil {
		body = d.Fill(doc, rawjson.Array(d.blocks...), d.called.finish(c))
	}
	return append(dst, body...)
}
