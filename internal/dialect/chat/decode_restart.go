package chat

import (
	"bytes"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A relay that starts over sends the role again, or a new completion id, and then its calls a second
// time. Each sign alone is some server's habit: a role or a new id on every chunk, one index for all calls.

// completionIDs is what a stream's ids have done.
type completionIDs struct {
	first, last rawjson.Value
	repeats     bool // two chunks in a row have had the same one
	switched    bool // it has changed after a call
	overlaps    bool // and then a new call took a place that was filled
}

// restart is what one choice's roles have done.
type restart struct {
	roleless  bool // a chunk after the first had no role
	roleAgain bool // and after a call, one had it
	reopened  bool // with nothing else
	lastIndex int
}

func (d *decoder) noteID(k *chunk) {
	ids := &d.ids
	switch {
	case k.id.Blank():
		return
	case ids.first == nil:
		ids.first = slices.Clone(k.id)
	case bytes.Equal(k.id, ids.last):
		ids.repeats = true
	default:
		ids.switched = ids.switched || d.hasCalls()
		c := readChoice(k.choices.First())
		if ids.repeats && c.role != nil && c.finish.Blank() && len(d.answers) > 0 && d.answers[0].roleless {
			d.StartedOver()
		}
	}
	ids.last = append(ids.last[:0], k.id...)
	if ids.overlaps && ids.repeats {
		d.StartedOver()
	}
}

func (a *answer) noteRole(c *choice) {
	switch {
	case c.role == nil:
		a.roleless = a.opened
	case a.roleless && a.calls:
		a.roleAgain = true
		a.reopened = a.reopened || !c.says() && !c.hasCalls()
	}
}

// notePlace looks at a part that names its call.
func (d *decoder) notePlace(e *core.Event, a *answer) {
	if len(a.headers) == 0 {
		return
	}
	first, last := a.headers[0], a.headers[len(a.headers)-1]
	isNew := e.Call.ID == "" || e.Call.ID != last.id
	countsAnew := e.Index == first.index && e.Index < last.index && e.Call.ID != "" && e.Call.ID != first.id
	if countsAnew || a.reopened && isNew && e.Call.Name == first.name {
		d.Doubts.Add(core.StartedOver)
	}
	if e.Index > a.lastIndex {
		return
	}
	d.ids.overlaps = d.ids.overlaps || d.ids.switched && isNew
	twin := e.Call.ID != "" && isNew && e.Call.Name == first.name && e.Index == first.index
	if a.reopened || a.roleAgain && twin || d.ids.overlaps && d.ids.repeats {
		d.StartedOver()
	}
}
