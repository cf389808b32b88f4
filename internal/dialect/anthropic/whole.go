package anthropic

import (
	"iter"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/blocks"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// keep adds a delta, whose piece of text or input is text, to a block.
func keep(b *blocks.Block, delta rawjson.Value, text []byte) {
	if len(text) > 0 {
		b.Add(text)
	} else if said, _, _ := readDelta(delta); said == 0 {
		b.Note(delta)
	}
}

// whole puts a block that has kept its parts together, as a document has it and as the provider takes it back.
func whole(b *blocks.Block) rawjson.Value {
	block, key := b.Start, "text"
	if kind := block.Get("type").Text(); kind == "thinking" || kind == "connector_text" {
		key = kind
	}
	switch {
	case len(b.Text) == 0:
	case block.Get("input") != nil:
		block = block.With("input", b.Input(block.Get("input")))
	default:
		block = blocks.Merge(block, rawjson.Object(key, b.Text))
	}
	var citations []rawjson.Value
	for _, delta := range b.Notes {
		if citation := delta.Get("citation"); citation != nil {
			citations = append(citations, citation)
		} else if signature := delta.Get("signature"); signature != nil {
			block = blocks.Merge(block, rawjson.Object("signature", signature))
		} else if block.Get("signature") == nil { // a signed block takes no other fields
			block = blocks.Merge(block, delta.Without("type"))
		}
	}
	if citations != nil {
		block = block.With("citations", block.Get("citations").Append(citations...))
	}
	return block
}

// fold adds a well-formed stream up to its message.
func fold(frames iter.Seq[frame.Frame]) rawjson.Value {
	var message rawjson.Value
	var content []rawjson.Value
	b := new(blocks.Block)
	for f := range frames {
		switch data := f.Data; data.Get("type").Text() {
		case messageStart:
			message = slices.Clone(data.Get("message"))
		case blockStart:
			b = &blocks.Block{Keeps: true, Start: slices.Clone(data.Get("content_block"))}
		case blockDelta:
			_, piece, _ := readDelta(data.Get("delta"))
			keep(b, data.Get("delta"), piece.Bytes())
		case blockStop:
			if !data.Get("incomplete").True() {
				content = append(content, whole(b))
			}
		case messageDelta:
			usage := overlay(message.Get("usage"), data.Get("usage"))
			message = overlay(overlay(message, data.Get("delta")), data.Without("type", "delta")).With("usage", usage)
		}
	}
	return message.With("content", rawjson.Array(content...))
}

// overlay returns object with the members of later, but for those that are null.
func overlay(object, later rawjson.Value) rawjson.Value {
	for key, v := range later.Members() {
		if v.Present() {
			object = object.With(string(key), v)
		}
	}
	return object
}

// unfoldBlock returns the events that stream a block of a document. Empty text has none, since it would get the next request refused.
func unfoldBlock(block rawjson.Value) []frame.Frame {
	kind := kindOf(block)
	if kind == core.Content {
		return []frame.Frame{{Name: blockStart, Data: startEvent(0, block)}}
	}
	text, signature := block.Get(keyOf(kind)), block.Get("signature")
	if text.Blank() && signature.Blank() {
		return nil
	}
	start := block.With(keyOf(kind), "")
	if signature != nil {
		start = start.With("signature", "")
	}
	events := []frame.Frame{{Name: blockStart, Data: startEvent(0, start)}, deltaEvent(0, kind, text.Bytes())}
	if !signature.Blank() {
		events = append(events, named(blockDelta, "index", 0, "delta", rawjson.Object("type", "signature_delta", "signature", signature)))
	}
	return events
}

// unfoldEnd returns the events that end the stream of a message.
func unfoldEnd(message rawjson.Value) []frame.Frame {
	delta := message.Without("id", "type", "role", "model", "content", "incomplete_content", "usage")
	return []frame.Frame{named(messageDelta, "delta", delta, "usage", message.Get("usage").Or(grammar.Finish.Data.Get("usage"))), grammar.Terminator}
}
