package responses

import (
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// readOutput takes the final output as one more view of the items, and returns it in
// the order of the slots, with null for each item that it leaves out. The calls lose their
// input, which would otherwise count twice against the limit on what is held.
func (d *decoder) readOutput(output []rawjson.Value) []rawjson.Value {
	output = slices.DeleteFunc(slices.Clone(output), func(item rawjson.Value) bool { return !item.IsObject() })
	frames := make([]*incoming, len(output))
	for i, item := range output {
		frames[i] = madeUp(typeItemDone)
		frames[i].item = item // a call's is not copied
	}
	slots := d.match(frames)
	if d.disowns(slots) {
		d.StartedOver()
	}
	lastStreamed := -1
	for i, s := range slots {
		if s != nil {
			lastStreamed = i
		}
	}
	for i, f := range frames {
		kind := itemKind(f)
		switch {
		case d.Failure != nil:
			return nil
		case slots[i] == nil && kind == reasoningType && i < lastStreamed:
			// Streaming it now would put it behind the item that it must precede.
			d.send(core.Event{Kind: core.Tail, Label: labelUnstreamed, Index: i, Data: f.item})
			if encrypted(f.item) { // this writes nothing, but rules out a splice
				d.send(core.Event{Kind: core.BlockStart, Binding: core.BindOpaque})
			}
			continue
		case slots[i] == nil:
			slots[i] = d.implicitSlot(f, kind)
		}
		switch s := slots[i]; {
		case s.closed:
		case s.call != nil:
			d.supply() // Codex runs a call at its output_item.done
		default:
			f.data, f.implied = f.data.With("item", f.item), !s.implicit
		}
		d.finish(slots[i], f)
	}
	ordered := slices.Repeat([]rawjson.Value{rawjson.Null}, len(d.slots))
	for i, s := range slots {
		if s == nil || s.number >= len(ordered) {
			continue
		}
		ordered[s.number] = output[i]
		if s.call != nil && s.call.form != nil {
			ordered[s.number] = output[i].With(s.call.form.key, "")
		}
	}
	return ordered
}

// disowns reports whether the final output, whose items are in listed, has calls but leaves out one whose
// index was used again. That is a stream which began again without saying so, and not a server's way of counting.
func (d *decoder) disowns(listed []*slot) bool {
	isCall := func(s *slot) bool { return s != nil && s.call != nil }
	return slices.Contains(d.Mended, core.IndexReused) && slices.ContainsFunc(listed, isCall) &&
		slices.ContainsFunc(d.slots, func(s *slot) bool { return isCall(s) && !slices.Contains(listed, s) })
}

// match finds the slot of each item of the final output: by its id, else by its
// call_id, else by its order among the items of its kind.
func (d *decoder) match(frames []*incoming) []*slot {
	type key struct{ kind, id, callID string }
	matched, taken := make([]*slot, len(frames)), make([]bool, len(d.slots))
	for _, loosen := range []func(key) (key, bool){
		func(k key) (key, bool) { return k, k.id != "" && k.callID != "" },
		func(k key) (key, bool) { return key{kind: k.kind, callID: k.callID}, k.callID != "" },
		func(k key) (key, bool) { return key{kind: k.kind, id: k.id}, k.id != "" },
		func(k key) (key, bool) { return key{kind: k.kind}, true },
	} {
		free := map[key][]*slot{}
		for _, s := range d.slots {
			exact := key{kind: s.kind, id: s.id.Text()}
			if s.call != nil {
				exact.callID = s.call.id.Text()
			}
			if k, ok := loosen(exact); ok && !taken[s.number] {
				free[k] = append(free[k], s)
			}
		}
		for i, f := range frames {
			if matched[i] != nil {
				continue
			}
			k, ok := loosen(key{itemKind(f), f.item.Get("id").Text(), f.item.Get("call_id").Text()})
			if ok && len(free[k]) > 0 {
				matched[i], free[k] = free[k][0], free[k][1:]
				taken[matched[i].number] = true
			}
		}
	}
	return matched
}
