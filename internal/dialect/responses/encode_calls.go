package responses

import (
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// callEvents holds the upstream's events for a call, apart from its deltas. Any may be missing.
type callEvents struct {
	added, inputDone, done rawjson.Value
	others                 []rawjson.Value
}

func sortSources(c *core.Call) (events callEvents) {
	for _, source := range c.Sources {
		switch data := rawjson.Value(source); data.Get("type").Text() {
		case typeItemAdded:
			events.added = data
		case typeItemDone:
			events.done = data
		case functionForm.done, customForm.done:
			events.inputDone = data
		default:
			events.others = append(events.others, data)
		}
	}
	return events
}

// callBase returns a call's item with its type, name and unknown members, but not yet its input.
func callBase(r *core.Request, c *core.Call) rawjson.Value {
	events := sortSources(c)
	first, last := events.added.Get("item"), events.done.Get("item")
	if c.BuiltIn && !last.Blank() {
		first = first.Without(builtInKeys...) // only the finished input was judged
	}
	item := mergeViews(first, last)
	if c.BuiltIn {
		return item
	}
	if item = amend(item, "type", rawjson.String(formOf(c).item)); toolName(r, item) == c.Name {
		return item
	}
	for _, d := range declarations(rawjson.Value(r.Body.JSON()).Get("tools")) {
		if d.Name == c.Name && d.namespace != "" {
			return item.With("name", d.name).With("namespace", d.namespace)
		}
	}
	return item.With("name", c.Name)
}

// mergeViews returns a call's finished item, with its first id and with what only its first view says.
func mergeViews(first, last rawjson.Value) rawjson.Value {
	if first == nil || last.Blank() {
		return first.Or(last)
	}
	for _, key := range []string{"id", "name", "namespace"} {
		if v := first.Get(key); !v.Blank() && (key == "id" || last.Get(key).Blank()) {
			last = amend(last, key, v)
		}
	}
	has := map[string]bool{}
	for key := range last.Members() {
		has[string(key)] = true
	}
	merged := slices.Clone(last[:len(last)-1])
	for key, v := range first.Members() {
		if !has[string(key)] && !v.Blank() {
			merged = append(append(rawjson.AppendString(append(merged, ','), key), ':'), v...)
		}
	}
	return append(merged, '}')
}

// Call writes every view of a call from its one value.
func (s *encoder) Call(dst []byte, c *core.Call) []byte {
	if s.released == nil {
		s.released = s.mark()
	}
	events, form := sortSources(c), formOf(c)
	item := callBase(s.request, c)
	if c.ID != "" {
		item = amend(item, "call_id", rawjson.String(c.ID))
	}
	opening, final := events.added.Get("item").Or(item), item
	if c.BuiltIn {
		opening = amend(amend(opening, "id", item.Get("id")), "call_id", item.Get("call_id"))
	} else {
		opening, final = item.With(form.key, ""), item.With(form.key, c.Args)
		if item.Get("status").Present() || len(c.Sources) == 0 {
			opening, final = opening.With("status", "in_progress"), final.With("status", "completed")
		}
	}

	source := events.added.Or(events.done).Get("output_index").IntOr(-1)
	dst, it := s.addItem(dst, source, restated(typeItemAdded, events.added).set("item", opening))
	it.done = restated(typeItemDone, slices.Clone(events.done)).set("item", final)
	for _, other := range events.others {
		dst = s.writeInner(dst, it, &outgoing{kind: other.Get("type").Text(), data: other})
	}
	if !c.BuiltIn && s.streams {
		for piece := range rawjson.Pieces(c.Args, core.MaxPiece) {
			dst = s.writeInner(dst, it, own(form.delta, "delta", piece))
		}
		done := restated(form.done, events.inputDone)
		if events.inputDone == nil && !c.FreeForm || done.data.Get("name") != nil {
			done.set("name", item.Get("name"))
		}
		dst = s.writeInner(dst, it, done.set(form.key, rawjson.String(c.Args)))
	}
	return s.closeCalls(dst)
}

// restated returns the upstream's event, or a bare one of that kind if it sent none.
func restated(kind string, data rawjson.Value) *outgoing {
	if data == nil {
		return own(kind)
	}
	return &outgoing{kind: kind, data: data}
}

// closeCalls finishes the calls that have no open item before them. Codex stores items in the
// order in which they finish, and llama-server finishes a message only after the calls have begun.
func (s *encoder) closeCalls(dst []byte) []byte {
	for open := s.unfinished(); len(open) > 0 && open[0].done != nil; open = s.unfinished() {
		dst = s.closeItem(dst, open[0], nil)
	}
	return dst
}
