package responses

import (
	"bytes"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// callEvents holds the upstream's events for a call. Any may be missing, and only added has the input.
type callEvents struct {
	source                 int
	added, inputDone, done rawjson.Value
	deltas, others         []rawjson.Value
}

func sortSources(c *core.Call) callEvents {
	events := callEvents{source: core.NoIndex}
	for _, source := range c.Sources {
		switch data := rawjson.Value(source); data.Get("type").Text() {
		case labelSlot:
			events.source = data.Get("number").IntOr(core.NoIndex)
		case typeItemAdded:
			events.added = data
		case typeItemDone:
			events.done = data
		case functionForm.delta, customForm.delta:
			events.deltas = append(events.deltas, data)
		case functionForm.done, customForm.done:
			events.inputDone = data
		default:
			events.others = append(events.others, data)
		}
	}
	if c.FreeForm && events.added.Or(events.done).Get("item", "type").Is(functionForm.item) {
		events.makeFreeForm()
	}
	return events
}

// makeFreeForm is for a free-form tool that the server returned as a function.
func (e *callEvents) makeFreeForm() {
	convert := func(event rawjson.Value) rawjson.Value {
		item := event.Get("item").Without(functionForm.key).With(customForm.key, "")
		if rest, ok := strings.CutPrefix(item.Get("id").Text(), functionForm.idPrefix); ok {
			item = item.With("id", customForm.idPrefix+rest) // providers check the prefix when it comes back
		}
		return event.With("item", item)
	}
	*e = callEvents{source: e.source, done: convert(e.done.Or(e.added))}
}

// views returns a call's item as it begins and as it ends, with the id and name that were judged.
func (e callEvents) views(r *core.Request, c *core.Call) (first, last rawjson.Value) {
	first, last = e.added.Get("item"), e.done.Get("item")
	first, last = first.Or(last), last.Or(first)
	if !sameValue(first.Get("call_id"), last.Get("call_id")) { // the first ids count
		last = amend(last, "id", first.Get("id").Or(last.Get("id")))
	}
	settle := func(item, other rawjson.Value) rawjson.Value {
		for _, key := range []string{"id", "name", "namespace"} {
			if v := other.Get(key); item.Get(key).Blank() && !v.Blank() {
				item = item.With(key, v)
			}
		}
		switch {
		case c.ID == "":
		case c.BuiltIn && !item.Get("call_id").Present(): // it is answered by its own id, and c.ID is only what that carries
			item = item.With("id", item.Get("id").Text()+c.ID)
		default:
			item = amend(item, "call_id", rawjson.String(c.ID))
		}
		if c.BuiltIn {
			return item
		}
		return named(r, amend(item, "type", rawjson.String(formOf(c).item)), c.Name)
	}
	return settle(first, last), settle(last, first)
}

// named returns an item that calls the tool which the request's Tools know by name.
func named(r *core.Request, item rawjson.Value, name string) rawjson.Value {
	if toolName(r, item) == name {
		return item
	}
	for _, d := range declared(r) {
		if d.Name == name && d.namespace != "" {
			return item.With("name", d.name).With("namespace", d.namespace)
		}
	}
	return item.With("name", name)
}

// Call writes the views of a call that the upstream gave, or all of them if it was not streamed, from its one value.
func (s *encoder) Call(dst []byte, c *core.Call) []byte {
	if s.released == nil {
		s.released = s.mark()
	}
	events, form := sortSources(c), formOf(c)
	first, last := events.views(s.request, c)
	var whole input
	var stated rawjson.Value
	inDeltas := false
	if !c.BuiltIn {
		whole, stated = s.inputs.add(c.Args, s.streams)
		opening := first.Get(form.key)
		opensWhole := bytes.Equal(opening.Bytes(), c.Args)
		inDeltas = events.added == nil || events.deltas != nil || !opensWhole && !opening.Blank()
		if events.added == nil || inDeltas && !opening.Blank() {
			first = first.With(form.key, "")
		}
		last = last.With(form.key, stated)
		if last.Get("status").Present() || len(c.Sources) == 0 {
			last = last.With("status", "completed")
			if events.added == nil {
				first = first.With("status", "in_progress")
			}
		}
	}

	renamed := c.ID != "" && !events.added.Or(events.done).Get("item", "call_id").Is(c.ID)
	dst, it := s.addItem(dst, events.source, restated(typeItemAdded, events.added).set("item", first), renamed)
	it.done = restated(typeItemDone, slices.Clone(events.done)).set("item", slices.Clone(last))
	for _, other := range events.others {
		dst = s.writeInner(dst, it, restated(other.Get("type").Text(), other))
	}
	if inDeltas && s.streams {
		dst = s.writeDeltas(dst, it, c, whole, events.deltas)
	}
	if !c.BuiltIn && (events.inputDone != nil || events.added == nil) {
		done := restated(form.done, events.inputDone)
		if events.inputDone == nil && !c.FreeForm || done.data.Get("name").Present() {
			done.set("name", last.Get("name"))
		}
		dst = s.writeInner(dst, it, done.set(form.key, stated))
	}
	if events.done == nil {
		return s.closeItem(dst, it, nil)
	}
	return dst
}

// writeDeltas writes the deltas that were kept if they add up to the call, and otherwise pieces in the form of the first.
func (s *encoder) writeDeltas(dst []byte, it *sentItem, c *core.Call, whole input, kept []rawjson.Value) []byte {
	kind := formOf(c).delta
	var joined []byte
	for _, delta := range kept {
		joined = delta.Get("delta").AppendText(joined)
	}
	if bytes.Equal(joined, c.Args) && !slices.ContainsFunc(kept, func(v rawjson.Value) bool { return len(v) > core.MaxPiece }) {
		for _, delta := range kept {
			dst = s.writeInner(dst, it, restated(kind, delta))
		}
		return dst
	}
	model := deltaModel(kept)
	for piece := range s.inputs.pieces(whole) {
		dst = s.writeInner(dst, it, restated(kind, model).set("delta", piece))
	}
	return dst
}

// deltaModel returns a delta with every member that any of these has, but for the padding of one frame.
func deltaModel(deltas []rawjson.Value) rawjson.Value {
	var members []any
	has := map[string]bool{"obfuscation": true}
	for _, delta := range deltas {
		for key, v := range delta.Members() {
			if !has[string(key)] {
				has[string(key)], members = true, append(members, key, v)
			}
		}
	}
	if members == nil {
		return nil
	}
	return rawjson.Object(members...)
}

// restated returns the upstream's event, or a bare one of that kind if it sent none.
func restated(kind string, data rawjson.Value) *outgoing {
	if data == nil {
		return own(kind)
	}
	return &outgoing{kind: kind, data: data, theirs: data.Get("output_index") != nil}
}
