package gemini

import (
	"iter"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/gather"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

func newDocumentEncoder(r *core.Request) core.Encoder {
	return gather.Editor(&streamEncoder{request: r, out: writer{form: formArray, framing: new(frame.Array)}}, new(frame.Array), fold, edit)
}

var foldRules = map[string]gather.Rule{"candidates": gather.Indexed, "content": gather.Joined, "parts": gather.Joined}

// fold adds a stream up to one response.
func fold(frames iter.Seq[frame.Frame]) rawjson.Value {
	doc := gather.Sum(frames, foldRules)
	candidates := doc.Get("candidates").List()
	if len(candidates) == 0 {
		return doc
	}
	for i, entry := range candidates {
		candidates[i] = withParts(entry, joinText(readCandidate(entry, i).parts)...)
	}
	return doc.With("candidates", rawjson.Array(candidates...))
}

// joinText makes one part of each run of plain text or thought, and leaves out parts that say nothing.
func joinText(parts rawjson.Value) (joined []rawjson.Value) {
	var run part
	var text []byte
	endRun := func() {
		if run.kind != 0 {
			joined = append(joined, run.data.With("text", text))
		}
		run, text = part{}, text[:0]
	}
	for _, entry := range parts.Elements() {
		switch p := readPart(entry); {
		case p.kind == 0 && !p.signed:
		case !entry.Without("text", "thought").Blank():
			endRun()
			joined = append(joined, entry)
		default:
			if p.kind != run.kind {
				endRun()
			}
			run, text = p, p.text.AppendText(text)
		}
	}
	endRun()
	if len(joined) == 0 {
		return []rawjson.Value{emptyText}
	}
	return joined
}

// edit puts the parts and finishes of what was folded into the upstream's document.
func edit(doc, folded rawjson.Value) rawjson.Value {
	answers := map[int]candidate{}
	for i, entry := range folded.Get("candidates").Elements() {
		c := readCandidate(entry, i)
		answers[c.index] = c
	}
	var edits []rawjson.Edit
	for i, entry := range doc.Get("candidates").Elements() {
		was := readCandidate(entry, i)
		now, edited := answers[was.index], entry
		if !was.parts.Blank() || readPart(now.parts.First()).kind != 0 {
			edited = withParts(entry, now.parts.List()...)
		}
		edits = append(edits, rawjson.Edit{Old: entry, New: set(edited, "finishReason", now.finish)})
	}
	return rawjson.Apply(doc, edits)
}
