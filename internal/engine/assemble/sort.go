package assemble

import (
	"bytes"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A sorter sorts parts into calls. Servers leave out, reuse and change indexes,
// ids and names, so none of the three is trusted alone.
type sorter struct {
	tools    core.Tools
	drafts   []*draft
	expected []core.Call
}

// add gives a part to its call, and returns that call, whether it is new, and the bytes that are now held.
func (s *sorter) add(e *core.Event) (d *draft, isNew bool, held int) {
	d = s.current(e)
	if d != nil && s.reopens(d, e) {
		d.Mended.Add(core.CallReopened)
		again := *e
		again.Call.ID, again.Call.Name = "", ""
		return d, false, d.add(&again)
	}
	if d != nil && !d.framed && s.startsAnother(d, e) {
		return s.split(d, e)
	}
	if d == nil {
		d, isNew = s.start(e), true
	} else if d.closed() && !d.framed && e.Call.Name != "" && d.name.count > 0 && isBlank(e.Text) {
		d.header = &core.Event{Call: e.Call, Data: slices.Clone(e.Data)}
		unnamed := *e
		unnamed.Call.Name = ""
		return d, false, d.add(&unnamed)
	}
	return d, isNew, d.add(e)
}

// current returns the call that a part would continue, if any.
func (s *sorter) current(e *core.Event) *draft {
	if e.Call.Starts {
		return nil
	}
	var atIndex, withID *draft
	for _, d := range slices.Backward(s.drafts) {
		if d.Choice != e.Choice {
			continue
		}
		sameSlot := e.Index == core.NoIndex || d.index == e.Index
		sameID := e.Call.ID != "" && d.ID == e.Call.ID
		switch {
		case sameSlot && (sameID || e.Call.ID == ""):
			return d
		case sameSlot && atIndex == nil:
			atIndex = d
		case sameID && withID == nil && e.Call.Name == "" && !d.closed():
			withID = d
		}
	}
	if atIndex != nil {
		return atIndex
	}
	return withID
}

// reopens reports whether a part opens d a second time, under a new id. That is no
// second call if d has no arguments yet, and its tool cannot be called without any.
func (s *sorter) reopens(d *draft, e *core.Event) bool {
	if d.framed || len(d.Text) > 0 || d.ID == "" || e.Call.ID == "" || e.Call.ID == d.ID || e.Call.Name != d.name.first {
		return false
	}
	tool := s.tools.Find(e.Call.Name)
	return tool != nil && !rawjson.Value(tool.Schema).Get("required").Blank()
}

// startsAnother reports whether a part that shares d's index begins a new call.
func (s *sorter) startsAnother(d *draft, e *core.Event) bool {
	id, name := e.Call.ID, e.Call.Name
	newID := id != "" && d.ID != "" && id != d.ID
	opens := bytes.HasPrefix(bytes.TrimSpace(e.Text), []byte("{"))
	switch {
	case name == "" || d.name.count == 0:
		// More arguments after an empty object make that a placeholder.
		return d.closed() && opens && (newID || d.header != nil && !core.IsEmptyObject(d.Text))
	case newID && (d.closed() || d.FreeForm || e.Index == core.NoIndex):
		return true
	case name != d.name.first:
		return d.closed() || s.tools.Has(d.name.first) && s.tools.Has(name) && !s.tools.Has(d.name.joined+name) ||
			newID && !s.tools.Has(d.name.joined+name)
	case newID:
		return len(d.Text) == 0 && len(e.Text) == 0
	}
	return d.closed() && opens && !core.IsEmptyObject(d.Text)
}

// split starts a call on the index that previous has.
func (s *sorter) split(previous *draft, e *core.Event) (d *draft, isNew bool, held int) {
	d = s.start(e)
	if previous.header != nil && e.Call.Name == "" {
		held = d.add(previous.header)
	}
	held += d.add(e)
	if d.name.first == previous.name.first && previous.ID != "" && (d.ID == "" || d.ID == previous.ID) {
		d.ID, d.Follows = previous.ID, slices.Index(s.drafts, previous)+1
	}
	return d, true, held
}

func (s *sorter) start(e *core.Event) *draft {
	d := &draft{Draft: core.Draft{Choice: e.Choice}, index: e.Index, framed: e.Call.Starts}
	position, reused := 0, false
	for _, earlier := range s.drafts {
		if earlier.Choice == d.Choice {
			position++
			reused = reused || earlier.index == d.index
		}
	}
	switch {
	case d.framed:
	case d.index == core.NoIndex:
		d.Mended.Add(core.IndexMissing)
	case reused:
		d.Mended.Add(core.IndexReused)
	case d.index != position:
		d.Mended.Add(core.IndexOffset)
	}
	if n := len(s.drafts); n < len(s.expected) {
		d.expected = s.expected[n].Args
	}
	s.drafts = append(s.drafts, d)
	return d
}

func isBlank(text []byte) bool { return len(bytes.TrimSpace(text)) == 0 }
