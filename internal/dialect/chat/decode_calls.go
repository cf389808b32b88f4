package chat

import (
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/decoding"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// parts emits the pieces of calls in a delta.
func (d *decoder) parts(k *chunk, c *choice, a *answer) {
	if c.legacyCall != nil && c.calls == nil { // beside tool_calls it is the same call again
		e := core.Event{Kind: core.CallPart, Choice: c.index, Call: core.Header{NoID: true}}
		keep := d.function(&e, c.legacyCall)
		if keep || e.Call.Name != "" {
			e.Call.Keep, e.Data = true, k.narrow(c, rawjson.Object("function_call", c.legacyCall.Without("arguments")))
		}
		d.part(&e, a)
	}
	if c.calls != nil && !c.calls.IsArray() {
		d.Unreadable("tool_calls is no list")
	}
	var envelope rawjson.Value // made once, since the chunk may be long and its entries many
	for i, entry := range c.calls.Elements() {
		e := core.Event{Kind: core.CallPart, Choice: c.index, Index: core.NoIndex}
		extra := d.entry(&e, entry)
		if a.isUnknown(&e, entry) {
			d.readUnknown(&e, entry, a)
		}
		if !d.Streams() {
			e.Index, e.Call.Starts = i, true
		}
		if extra || e.Call.BuiltIn || e.Call.ID != "" || e.Call.Name != "" {
			source := entry
			if !e.Call.BuiltIn {
				source = withoutArguments(entry)
			}
			e.Binding = bindingOf(source)
			if envelope == nil {
				envelope = k.narrow(c, rawjson.Object())
			}
			e.Call.Keep, e.Data = true, withChoice(envelope, "delta", rawjson.Object("tool_calls", rawjson.Array(source)))
			envelope = lean(envelope, rawjson.Object("index", c.index))
		}
		d.part(&e, a)
	}
}

func (d *decoder) part(e *core.Event, a *answer) {
	if len(e.Text) == 0 && !e.Call.Keep {
		d.piece = nil
		return // a blank entry neither starts a call nor adds to one
	}
	if e.Call.Name != "" {
		d.notePlace(e, a)
		h := header{e.Index, e.Call.ID, e.Call.Name}
		if len(a.headers) == 0 || !a.headers[len(a.headers)-1].goesOnIn(h) {
			a.headers, a.endsInName = append(a.headers, h), true
		}
	}
	a.endsInName = a.endsInName && len(e.Text) == 0
	if d.Failure != nil {
		return
	}
	a.calls, a.known, a.lastIndex = true, a.known || !e.Call.BuiltIn, max(a.lastIndex, e.Index)
	a.open = a.open || len(e.Text) > 0 || e.Call.Name != ""
	d.send(*e)
}

// A header is how a call began.
type header struct {
	index    int
	id, name string
}

// goesOnIn reports whether next only repeats h.
func (h header) goesOnIn(next header) bool {
	return h.index == next.index && h.name == next.name && (h.id == next.id || next.id == "")
}

// entry reads one member of tool_calls into e, and reports whether it has fields to carry over.
func (d *decoder) entry(e *core.Event, entry rawjson.Value) (extra bool) {
	var kind, function, custom rawjson.Value
	for key, v := range entry.Members() {
		switch string(key) {
		case "index":
			e.Index = v.IntOr(core.NoIndex)
		case "id":
			e.Call.ID = v.Text()
		case "type":
			kind = v
		case "function":
			function = v
		case "custom":
			custom = v
		default:
			extra = extra || v.Present()
		}
	}
	e.Call.FreeForm = kind.Is("custom")
	if isCustom(kind, function, custom) {
		e.Call.FreeForm, function = true, custom
	}
	return d.function(e, function) || extra
}

// isCustom reports whether the call is in an entry's custom member. Some servers send both, and leave one empty.
func isCustom(kind, function, custom rawjson.Value) bool {
	return !decoding.Hollow(custom) && (kind.Is("custom") || decoding.Hollow(function))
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
				d.Mended.Add(core.ArgsObject)
			}
		default:
			extra = extra || v.Present()
		}
	}
	return extra
}

// withoutArguments blanks an entry's arguments, keeping their place among its keys.
func withoutArguments(entry rawjson.Value) rawjson.Value {
	function, custom := entry.Get("function"), entry.Get("custom")
	if isCustom(entry.Get("type"), function, custom) {
		function = custom
	}
	if old := function.Get("arguments").Or(function.Get("input")); old != nil {
		return rawjson.Replace(entry, old, []byte(`""`))
	}
	return entry
}
