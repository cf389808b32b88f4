package interactions

import (
	"iter"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/blocks"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// keep adds a delta, whose piece of text or arguments is text, to a step.
func keep(b *blocks.Block, delta rawjson.Value, text []byte) {
	if said, _ := readDelta(delta); said == 0 {
		b.Note(delta)
	} else if len(text) > 0 {
		b.Add(text)
	}
}

// listKey returns the key under which a step of Text or Reasoning has its content.
func listKey(kind core.Kind) string {
	if kind == core.Reasoning {
		return "summary"
	}
	return "content"
}

// whole puts a step that has kept its parts together, as a document has it and as the provider takes it back.
func whole(b *blocks.Block) rawjson.Value {
	step, kind := b.Start, kindOf(b.Start)
	text := textContent(b.Text)
	var others []rawjson.Value // content that is no text, such as images
	for _, delta := range b.Notes {
		switch {
		case kind == core.Content || delta.Get("signature") != nil:
			step = blocks.Merge(step, delta.Without("type"))
		case delta.Get("annotations") != nil:
			text = blocks.Merge(text, delta.Without("type"))
		default:
			others = append(others, delta.Get("content").Or(delta))
		}
	}
	switch {
	case len(b.Text) > 0 && kind == core.Content:
		return step.With("arguments", b.Input(rawjson.Object()))
	case len(b.Text) > 0:
		others = slices.Insert(others, 0, text)
	}
	if others == nil {
		return step
	}
	return step.With(listKey(kind), step.Get(listKey(kind)).Append(others...))
}

// fold adds a well-formed stream up to its interaction.
func fold(frames iter.Seq[frame.Frame]) rawjson.Value {
	var interaction rawjson.Value
	var steps []rawjson.Value
	b := new(blocks.Block)
	for f := range frames {
		switch data := f.Data; data.Get("event_type").Text() {
		case completed:
			interaction = data.Get("interaction")
		case stepStart:
			b = &blocks.Block{Keeps: true, Start: data.Get("step")}
		case stepDelta:
			_, piece := readDelta(data.Get("delta"))
			keep(b, data.Get("delta"), piece.Bytes())
		case stepStop:
			steps = append(steps, whole(b))
		}
	}
	return interaction.With("steps", rawjson.Array(steps...))
}

// unfoldStep returns the events that stream a step of a document.
func unfoldStep(step rawjson.Value) []frame.Frame {
	kind := kindOf(step)
	if kind == core.Content {
		return []frame.Frame{startEvent(0, step)}
	}
	events := []frame.Frame{startEvent(0, step.Without(listKey(kind), "signature"))}
	add := func(delta rawjson.Value) { events = append(events, deltaEvent(0, delta)) }
	for _, content := range step.Get(listKey(kind)).Elements() {
		if kind == core.Reasoning {
			add(rawjson.Object("type", "thought_summary", "content", content))
			continue
		}
		add(content.Without("annotations"))
		if annotations := content.Get("annotations"); !annotations.Blank() {
			add(rawjson.Object("type", "text_annotation_delta", "annotations", annotations))
		}
	}
	if signature := step.Get("signature"); !signature.Blank() {
		add(rawjson.Object("type", "thought_signature", "signature", signature))
	}
	return events
}

// unfoldEnd returns the events that end the stream of an interaction.
func unfoldEnd(doc rawjson.Value) []frame.Frame {
	return []frame.Frame{named(completed, "interaction", doc.Without("steps")), {Name: done, Raw: []byte(terminator)}}
}
