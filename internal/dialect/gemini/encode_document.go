package gemini

import (
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A documentEncoder writes the response as an array of chunks, and then folds those into the upstream's document.
type documentEncoder struct {
	core.Document
	stream streamEncoder
	chunks []byte
}

func (d *documentEncoder) Pass(dst []byte, e *core.Event) []byte {
	d.chunks = d.stream.Pass(d.chunks, e)
	return dst
}

func (d *documentEncoder) Say(dst []byte, kind core.Kind, text []byte) []byte {
	d.chunks = d.stream.Say(d.chunks, kind, text)
	return dst
}

func (d *documentEncoder) Call(dst []byte, c *core.Call) []byte {
	d.chunks = d.stream.Call(d.chunks, c)
	return dst
}

func (d *documentEncoder) Close(dst []byte, c core.Closing) []byte {
	doc := d.stream.own(0)
	for _, e := range c.Tail {
		switch {
		case e.Label == labelDocument && c.Untouched:
			return append(dst, e.Raw...)
		case e.Label == labelDocument:
			doc = e.Data
		}
	}
	answers := fold(d.stream.Close(d.chunks, c))
	var edits []rawjson.Edit
	for i, entry := range doc.Get("candidates").Elements() {
		was := readCandidate(entry, i)
		now, edited := answers[was.index], entry
		if len(now.parts) > 0 {
			edited = withParts(entry, now.parts...)
		} else if !was.parts.Blank() {
			edited = withParts(entry, emptyText)
		}
		edits = append(edits, rawjson.Edit{Old: entry, New: set(edited, "finishReason", now.finish)})
	}
	return append(dst, rawjson.Apply(doc, edits)...)
}

// A folded answer is all that a stream says of one candidate.
type folded struct {
	parts  []rawjson.Value
	finish rawjson.Value
}

func fold(chunks rawjson.Value) map[int]folded {
	answers := map[int]folded{}
	for _, chunk := range chunks.Elements() {
		c := readCandidate(firstCandidate(chunk), 0)
		a := answers[c.index]
		a.finish = c.finish.Or(a.finish)
		for _, entry := range c.parts.Elements() {
			if p := readPart(entry); p.kind != 0 || p.signed {
				a.parts = append(a.parts, entry)
			}
		}
		answers[c.index] = a
	}
	return answers
}
