package chat

import (
	"cmp"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/decoding"
	"github.com/wholecall/wholecall/internal/dialect/gather"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// isUnknown reports whether an entry belongs to a call that is neither a function's nor a custom tool's.
func (a *answer) isUnknown(e *core.Event, entry rawjson.Value) bool {
	if len(e.Text) > 0 || e.Call.Name != "" {
		return false
	}
	kind := entry.Get("type")
	if kind.Blank() {
		return a.unknownAt[e.Index]
	}
	return !kind.Is("function") && !kind.Is("custom") && decoding.Hollow(entry.Get("function"))
}

// readUnknown makes such an entry part of a free-form call, which is held and judged by the ending.
func (d *decoder) readUnknown(e *core.Event, entry rawjson.Value, a *answer) {
	e.Call.BuiltIn, e.Call.FreeForm, e.Call.NoID = true, true, true
	e.Text = merge(rawjson.Object(), entry.Without("index", "id", "type"))
	goesOn := a.unknownAt[e.Index] && (e.Call.ID == "" || slices.ContainsFunc(a.headers, func(h header) bool { return h.id == e.Call.ID }))
	if goesOn && (e.Index != core.NoIndex || entry.Get("type").Blank()) {
		if gather.Unasked(d.Request, d.Streams()) {
			d.Unreadable("the pieces of a call of an unknown kind cannot be joined for a document")
		}
		return
	}
	if a.unknownAt == nil {
		a.unknownAt = map[int]bool{}
	}
	a.unknownAt[e.Index] = true
	kind := entry.Get("type").Text()
	e.Call.Starts, e.Call.Name = true, cmp.Or(entry.Get(kind, "name").Text(), entry.Get("name").Text(), kind, "unknown")
}
