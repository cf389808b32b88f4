package turn

import (
	"bytes"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
)

// An assembler sorts parts into calls. Servers leave out, reuse and change indexes,
// ids and names, so none of the three is trusted alone.
type assembler struct {
	tools  toolbox
	drafts []*draft
}

// add gives a part to its call, and returns that call, whether it is new, and the bytes that are now held.
func (a *assembler) add(e *core.Event) (d *draft, isNew bool, held int) {
	d = a.current(e)
	if d != nil && !d.framed && a.startsAnother(d, e) {
		return a.split(d, e)
	}
	if d == nil {
		d, isNew = a.start(e), true
	} else if d.closed() && !d.framed && e.Call.Name != "" && d.name.count > 0 && isBlank(e.Text) {
		d.header = &core.Event{Call: e.Call, Data: slices.Clone(e.Data)}
		unnamed := *e
		unnamed.Call.Name = ""
		return d, false, d.add(&unnamed)
	}
	return d, isNew, d.add(e)
}

// current returns the call that a part would continue, if any.
func (a *assembler) current(e *core.Event) *draft {
	if e.Call.Starts {
		return nil
	}
	var atIndex, withID *draft
	for _, d := range slices.Backward(a.drafts) {
		if d.choice != e.Choice {
			continue
		}
		sameSlot := e.Index == core.NoIndex || d.index == e.Index
		sameID := e.Call.ID != "" && d.id == e.Call.ID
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

// startsAnother reports whether a part that shares d's index begins a new call.
func (a *assembler) startsAnother(d *draft, e *core.Event) bool {
	id, name := e.Call.ID, e.Call.Name
	newID := id != "" && d.id != "" && id != d.id
	opens := bytes.HasPrefix(bytes.TrimSpace(e.Text), []byte("{"))
	switch {
	case name == "" || d.name.count == 0:
		// More arguments after an empty object make that a placeholder.
		return d.closed() && opens && (newID || d.header != nil && !isEmptyObject(d.text))
	case newID && (d.closed() || d.freeForm || e.Index == core.NoIndex):
		return true
	case name != d.name.first:
		return d.closed() || a.tools.has(d.name.first) && a.tools.has(name) && !a.tools.has(d.name.joined+name) ||
			newID && !a.tools.has(d.name.joined+name)
	case newID:
		return len(d.text) == 0 && len(e.Text) == 0
	}
	return d.closed() && opens && !isEmptyObject(d.text)
}

// split starts a call on the index that previous has.
func (a *assembler) split(previous *draft, e *core.Event) (d *draft, isNew bool, held int) {
	d = a.start(e)
	if previous.header != nil && e.Call.Name == "" {
		held = d.add(previous.header)
	}
	held += d.add(e)
	if d.name.first == previous.name.first && previous.id != "" && (d.id == "" || d.id == previous.id) {
		d.id, d.follows = previous.id, previous
	}
	return d, true, held
}

func (a *assembler) start(e *core.Event) *draft {
	d := &draft{choice: e.Choice, index: e.Index, framed: e.Call.Starts}
	position, reused := 0, false
	for _, earlier := range a.drafts {
		if earlier.choice == d.choice {
			position++
			reused = reused || earlier.index == d.index
		}
	}
	switch {
	case d.framed:
	case d.index == core.NoIndex:
		d.mended.Add(core.IndexMissing)
	case reused:
		d.mended.Add(core.IndexReused)
	case d.index != position:
		d.mended.Add(core.IndexOffset)
	}
	a.drafts = append(a.drafts, d)
	return d
}

func isBlank(text []byte) bool { return len(bytes.TrimSpace(text)) == 0 }

func isEmptyObject(text []byte) bool {
	text = bytes.TrimSpace(text)
	return len(text) >= 2 && text[0] == '{' && text[len(text)-1] == '}' && isBlank(text[1:len(text)-1])
}
