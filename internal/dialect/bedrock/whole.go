package bedrock

import (
	"iter"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/blocks"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// keep adds a delta to a block.
func keep(b *blocks.Block, union rawjson.Value, added delta) {
	b.Add(added.piece.Bytes())
	if added.signed || added.piece == nil {
		b.Note(union)
	}
}

// whole puts a block that has kept its parts together, as a document has it and as the provider takes it back.
func whole(b *blocks.Block) rawjson.Value {
	var rest rawjson.Value // the sum of its notes
	var citations []rawjson.Value
	for _, note := range b.Notes {
		switch name, value := member(note); {
		case name == "citation":
			citations = append(citations, value)
		case name == "toolResult":
			rest = blocks.Merge(rest, rawjson.Object("content", value))
		case value.IsObject():
			rest = blocks.Merge(rest, value.Without("text"))
		}
	}
	text := rawjson.Object("text", rawjson.String(b.Text))
	switch name, start := member(b.Start); {
	case name == "toolUse":
		return b.Start.WithPath(b.Input(rawjson.Object()), name, "input")
	case name != "":
		return b.Start.With(name, blocks.Merge(start, rest))
	case rest.Get("redactedContent") != nil:
		return rawjson.Object("reasoningContent", rest)
	case b.Kind == core.Reasoning:
		return rawjson.Object("reasoningContent", rawjson.Object("reasoningText", text.With("signature", rest.Get("signature"))))
	case citations != nil:
		return rawjson.Object("citationsContent", rawjson.Object("content", rawjson.Array(text), "citations", rawjson.Array(citations...)))
	case len(b.Text) == 0 && len(b.Notes) > 0:
		name, _ = member(b.Notes[0])
		return b.Notes[0].With(name, rest.Or(b.Notes[0].Get(name)))
	}
	return text
}

// fold adds a well-formed stream up to its document.
func fold(frames iter.Seq[frame.Frame]) rawjson.Value {
	var doc rawjson.Value
	var content []rawjson.Value
	b := &blocks.Block{Keeps: true}
	for f := range frames {
		switch f.Name {
		case blockStart:
			b.Start = f.Data.Get("start")
		case blockDelta:
			added := readDelta(f.Data.Get("delta"))
			keep(b, f.Data.Get("delta"), added)
			if added.said == core.Reasoning {
				b.Kind = core.Reasoning
			}
		case blockStop:
			content, b = append(content, whole(b)), &blocks.Block{Keeps: true}
		case messageStop, metadata:
			doc = blocks.Merge(doc, f.Data.Without("p"))
		}
	}
	return doc.WithPath(blocks.Message("assistant", content), "output", "message")
}

// unfoldBlock returns the events that stream a block of a document.
func unfoldBlock(block rawjson.Value) (events []frame.Frame) {
	add := func(name string, value rawjson.Value) {
		if !value.Blank() {
			events = append(events, frame.Frame{Name: blockDelta, Data: rawjson.Object("delta", rawjson.Object(name, value))})
		}
	}
	start := func(start rawjson.Value) {
		events = append(events, frame.Frame{Name: blockStart, Data: rawjson.Object("start", start)})
	}
	switch name, value := member(block); name {
	case "text":
		add(name, value)
	case "reasoningContent":
		parts := value.Get("reasoningText").Or(value)
		for _, key := range []string{"text", "signature", "redactedContent"} {
			add(name, rawjson.Object(key, parts.Get(key)))
		}
	case "citationsContent":
		for _, part := range value.Get("content").Elements() {
			add("text", part.Get("text"))
		}
		for _, citation := range value.Get("citations").Elements() {
			add("citation", citation)
		}
	case "toolUse":
		start(rawjson.Object(name, value.Without("input")))
		add(name, rawjson.Object("input", rawjson.String(value.Get("input"))))
	case "toolResult":
		start(rawjson.Object(name, value.Without("content")))
		add(name, value.Get("content"))
	default:
		start(block)
	}
	return events
}

// unfoldEnd returns the events that end the stream of a document.
func unfoldEnd(doc rawjson.Value) []frame.Frame {
	stop := rawjson.Object("stopReason", doc.Get("stopReason"), "additionalModelResponseFields", doc.Get("additionalModelResponseFields"))
	rest := doc.Without("output", "stopReason", "additionalModelResponseFields")
	return []frame.Frame{{Name: messageStop, Data: stop}, {Name: metadata, Data: rest}}
}
