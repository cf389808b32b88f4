package assemble

import (
	"bytes"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A draft is a call as its parts have built it so far.
type draft struct {
	core.Draft
	index  int
	framed bool // the wire marks where it starts and ends

	name  nameParts
	parts int
	shape shape

	// header is set if a named header came after the arguments had closed. It
	// starts a new call only if more arguments follow.
	header *core.Event
	// secondID is set if a new id came with the first arguments. That is either a server which
	// changes the id on every part, or a second call after one that has no arguments.
	secondID string

	expected []byte // see Reader.Expect; nil once Text has bytes of its own

	fragments int
	varies    bool // some fragment does not begin with the one before
	repeats   bool // some fragment equals the one before
	snapshots bool // they are surely snapshots, so Text is only the latest
}

// So many fragments and bytes, each fragment beginning with the one before, can only be
// snapshots. To keep them all would take memory in the square of the arguments' length.
const (
	manyFragments = 16
	manyBytes     = 64 << 10
)

// noChance is the length from which free-form input is not repeated by chance.
const noChance = 8

const cameTwice = "the input seems to come more than once"

// add takes in a part, and returns how many bytes that costs.
func (d *draft) add(e *core.Event) (held int) {
	h := &e.Call
	d.noteDoubts(e)
	d.parts++
	d.Unfinished = h.Unfinished
	d.FreeForm, d.BuiltIn, d.NoID = d.FreeForm || h.FreeForm, d.BuiltIn || h.BuiltIn, d.NoID || h.NoID
	if d.ID == "" {
		d.ID, held = h.ID, len(h.ID)
	} else if h.ID != "" && h.ID != d.ID && !d.framed {
		d.Mended.Add(core.IDUnstable)
	}
	if h.Name != "" && (d.name.count == 0 || !d.framed) {
		if d.name.count == 0 && len(d.Text) > 0 {
			d.Mended.Add(core.NameLate)
		}
		held += d.name.add(h.Name)
	}
	if h.Keep && (len(d.Sources) == 0 || !bytes.Equal(d.Sources[len(d.Sources)-1], e.Data)) {
		d.Sources, held = append(d.Sources, slices.Clone(e.Data)), held+len(e.Data)
	}

	recent := d.Statements[max(len(d.Statements)-4, 0):] // to search them all would be quadratic
	switch {
	case len(e.Text) == 0:
		return held
	case !h.Restates:
		before := d.size()
		d.addFragment(e.Text)
		return held + d.size() - before
	case bytes.Equal(e.Text, d.Text) || slices.ContainsFunc(recent, func(s []byte) bool { return bytes.Equal(s, e.Text) }):
		return held
	}
	d.Statements = append(d.Statements, slices.Clone(e.Text))
	return held + len(e.Text) + 24
}

// noteDoubts looks at a part, before it is added, for signs that it does not simply go on with the call.
func (d *draft) noteDoubts(e *core.Event) {
	h := &e.Call
	if d.framed || d.parts == 0 || h.Restates || len(e.Text) == 0 {
		return
	}
	namedAgain := h.Name != "" && d.name.count > 0
	switch {
	case h.ID == "" || d.ID == "" || h.ID == d.ID:
	case namedAgain && h.Name == d.name.first && len(d.Text) == 0:
		d.secondID = h.ID
	case h.ID != d.secondID:
		d.secondID = ""
	}
	// Free-form input has no syntax that would show a replay, so a header that comes again has to.
	if d.FreeForm && namedAgain && len(d.Text) > 0 && (d.name.count < d.parts || len(d.Text) >= noChance && bytes.HasPrefix(e.Text, d.Text)) {
		d.Doubt = cameTwice
	}
}

func (d *draft) size() int { return len(d.Text) + 8*len(d.Boundaries) }

func (d *draft) lastFragment() []byte {
	if len(d.Boundaries) == 0 {
		return d.Text
	}
	return d.Text[d.Boundaries[len(d.Boundaries)-1]:]
}

func (d *draft) addFragment(text []byte) {
	last := d.lastFragment()
	d.fragments++
	d.varies = d.varies || !bytes.HasPrefix(text, last)
	d.repeats = d.repeats || bytes.Equal(text, last)
	switch {
	case d.snapshots && d.varies:
		d.Doubt = "the fragments begin as snapshots, and do not stay so"
		return
	case d.snapshots:
		d.Text = append(d.Text, text[len(last):]...)
		d.shape.scan(text[len(last):])
		return
	case !d.varies && !d.FreeForm && d.fragments > manyFragments && len(d.Text) > manyBytes && len(text) > len(last):
		d.Text, d.Boundaries, d.shape, d.snapshots = nil, nil, shape{}, true
	}
	at := len(d.Text)
	if end := at + len(text); end <= len(d.expected) && bytes.Equal(d.expected[at:end], text) {
		d.Text = d.expected[:end:end]
	} else {
		d.Text, d.expected = rawjson.Join(rawjson.Grow(d.Text, len(text)), text), nil
	}
	if at > 0 && len(d.Text) == at+len(text) {
		d.Boundaries = append(d.Boundaries, at)
	}
	if !d.FreeForm {
		d.shape.scan(text)
	}
}

// grows reports whether each fragment is the one before and more, too often or too far for chance.
func (d *draft) grows() bool {
	last := len(d.lastFragment())
	return !d.varies && !d.repeats && last >= noChance && (d.fragments > 2 || len(d.Text)-last >= noChance)
}

// finish returns the call as it stands.
func (d *draft) finish(tools core.Tools) *core.Draft {
	done := d.Draft
	name, fault := d.name.resolve(d.parts, tools)
	done.Name, done.Mended = name, slices.Clone(d.Mended)
	if fault != "" {
		done.Mended.Add(fault)
	}
	switch {
	case d.snapshots:
		done.Mended.Add("snapshot-deltas")
	case d.secondID != "":
		done.Doubt = "two calls seem to share one set of arguments"
	case d.FreeForm && d.grows() && len(d.Statements) == 0:
		done.Doubt = cameTwice
	}
	return &done
}

// closed reports whether the arguments so far look like a finished value.
func (d *draft) closed() bool { return d.shape.opened && d.shape.Depth == 0 && !d.shape.InString }

// tooDeep reports whether the arguments are sure to nest beyond a limit. A restart
// opens their brackets a second time, and snapshots any number of times.
func (d *draft) tooDeep(limit int) bool {
	if limit <= 0 || d.shape.Depth/2 <= limit {
		return false
	}
	if len(d.Boundaries) == 0 {
		return true
	}
	first, rest := d.Text[:d.Boundaries[0]], d.Text[d.Boundaries[0]:]
	start := first[:min(len(first), 64)] // enough to tell, and cheap on every part
	return start[0] == '[' || !bytes.HasPrefix(rest, start)
}
