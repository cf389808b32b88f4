package chat

import (
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// parts emits the pieces of calls in a delta.
func (d *decoder) parts(k *chunk, c *choice, a *answer, emit func(*core.Event)) {
	if c.legacyCall != nil && c.calls == nil { // beside tool_calls it is the same call again
		e := core.Event{Kind: core.CallPart, Choice: c.index, Call: core.Header{NoID: true}}
		if keep := d.function(&e, c.legacyCall); keep || e.Call.Name != "" {
			e.Call.Keep, e.Data = true, k.narrow(c, rawjson.Object("function_call", c.legacyCall.Without("arguments")))
		}
		d.part(&e, a, emit)
	}
	if c.calls != nil && !c.calls.IsArray() {
		d.fail(core.Ending{Fault: core.UnreadableEvent, Reason: "tool_calls is no list"})
	}
	var envelope rawjson.Value // made once, since the chunk may be long and its entries many
	for i, entry := range c.calls.Elements() {
		e := core.Event{Kind: core.CallPart, Choice: c.index, Index: core.NoIndex}
		extra := d.entry(&e, entry)
		if !d.streams {
			e.Index, e.Call.Starts = i, true
		}
		if extra || e.Call.ID != "" || e.Call.Name != "" {
			if envelope == nil {
				envelope = k.narrow(c, rawjson.Object())
			}
			e.Call.Keep, e.Data = true, withChoice(envelope, "delta", rawjson.Object("tool_calls", rawjson.Array(withoutArguments(entry))))
			envelope = lean(envelope, rawjson.Object("index", c.index))
		}
		d.part(&e, a, emit)
	}
}

func (d *decoder) part(e *core.Event, a *answer, emit func(*core.Event)) {
	if len(e.Text) == 0 && !e.Call.Keep {
		d.piece = nil
		return // a blank entry neither starts a call nor adds to one
	}
	if a.reopened && e.Call.Name != "" && e.Index <= a.lastIndex {
		d.fail(startedOver)
		return
	}
	a.calls, a.lastIndex = true, max(a.lastIndex, e.Index)
	a.open = a.open || len(e.Text) > 0 || e.Call.Name != ""
	d.send(emit, *e)
}

// entry reads one member of tool_calls into e, and reports whether it has fields to carry over.
func (d *decoder) entry(e *core.Event, entry rawjson.Value) (extra bool) {
	for key, v := range entry.Members() {
		switch string(key) {
		case "index":
			e.Index = v.IntOr(core.NoIndex)
		case "id":
			e.Call.ID = v.Text()
		case "type":
			e.Call.FreeForm = e.Call.FreeForm || v.Is("custom")
		case "function", "custom":
			if !v.Blank() {
				e.Call.FreeForm = e.Call.FreeForm || string(key) == "custom"
				extra = d.function(e, v) || extra
			}
		default:
			extra = extra || v.Present()
		}
	}
	e.Signed = extra && hasSignature(withoutArguments(entry))
	return extra
}

func (d *decoder) function(e *core.Event, function rawjson.Value) (extra bool) {
	for key, v := range function.Members() {
		switch string(key) {
		case "name":
			e.Call.Name = v.Text()
		case "arguments", "input":
			if v.IsString() {
				e.Text = d.unescape(v)
			} else if v.Present() {
				e.Text, d.piece = v, nil
				d.mended.Add(core.ArgsObject)
			}
		default:
			extra = extra || v.Present()
		}
	}
	return extra
}

// withoutArguments blanks an entry's arguments, keeping their place among its keys.
func withoutArguments(entry rawjson.Value) rawjson.Value {
	if old := entry.Get("function", "arguments").Or(entry.Get("custom", "input")); old != nil {
		return rawjson.Replace(entry, old, []byte(`""`))
	}
	return entry
}
