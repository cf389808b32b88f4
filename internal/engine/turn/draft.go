package turn

import (
	"bytes"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A draft is a call as its parts have built it so far.
type draft struct {
	choice, index int
	id            string
	name          nameParts
	parts         int

	text       []byte   // the fragments, joined
	boundaries []int    // where each fragment after the first starts
	statements [][]byte // the arguments, wherever the wire gave them whole
	shape      shape
	sources    [][]byte

	framed     bool // the wire marks where it starts and ends
	unfinished bool
	freeForm   bool
	builtIn    bool
	noID       bool

	// header is set if a named header came after the arguments had closed. It
	// starts a new call only if more arguments follow.
	header *core.Event

	follows *draft // the call from which it was split, if both have the same id and name
	mended  core.FaultKinds
}

// add takes in a part, and returns how many bytes that costs.
func (d *draft) add(e *core.Event) (held int) {
	h := &e.Call
	d.parts++
	d.unfinished = h.Unfinished
	d.freeForm, d.builtIn, d.noID = d.freeForm || h.FreeForm, d.builtIn || h.BuiltIn, d.noID || h.NoID
	if d.id == "" {
		d.id, held = h.ID, len(h.ID)
	} else if h.ID != "" && h.ID != d.id && !d.framed {
		d.mended.Add(core.IDUnstable)
	}
	if h.Name != "" && (d.name.count == 0 || !d.framed) {
		if d.name.count == 0 && len(d.text) > 0 {
			d.mended.Add(core.NameLate)
		}
		held += d.name.add(h.Name)
	}
	if h.Keep && (len(d.sources) == 0 || !bytes.Equal(d.sources[len(d.sources)-1], e.Data)) {
		d.sources, held = append(d.sources, slices.Clone(e.Data)), held+len(e.Data)
	}

	recent := d.statements[max(len(d.statements)-4, 0):] // to search them all would be quadratic
	switch {
	case len(e.Text) == 0:
		return held
	case !h.Restates:
		d.addFragment(e.Text)
		return held + len(e.Text) + 8
	case bytes.Equal(e.Text, d.text) || slices.ContainsFunc(recent, func(s []byte) bool { return bytes.Equal(s, e.Text) }):
		return held
	}
	d.statements = append(d.statements, slices.Clone(e.Text))
	return held + len(e.Text) + 24
}

func (d *draft) addFragment(text []byte) {
	at := len(d.text)
	if d.text = rawjson.Join(rawjson.Grow(d.text, len(text)), text); at > 0 && len(d.text) == at+len(text) {
		d.boundaries = append(d.boundaries, at)
	}
	if !d.freeForm {
		d.shape.scan(text)
	}
}

// call returns the draft as a Call, but for its name and arguments.
func (d *draft) call() core.Call {
	return core.Call{Choice: d.choice, ID: d.id, FreeForm: d.freeForm, BuiltIn: d.builtIn, Sources: d.sources}
}

// closed reports whether the arguments so far look like a finished value.
func (d *draft) closed() bool { return d.shape.opened && d.shape.depth == 0 && !d.shape.inString }

// tooDeep reports whether the arguments are sure to nest beyond a limit. A restart
// opens their brackets a second time, and snapshots any number of times.
func (d *draft) tooDeep(limit int) bool {
	if limit <= 0 || d.shape.depth/2 <= limit {
		return false
	}
	if len(d.boundaries) == 0 {
		return true
	}
	first, rest := d.text[:d.boundaries[0]], d.text[d.boundaries[0]:]
	start := first[:min(len(first), 64)] // enough to tell, and cheap on every part
	return start[0] == '[' || !bytes.HasPrefix(rest, start)
}

// A shape follows brackets and strings in arguments as they arrive. It only steers
// assembly and stops runaways: the verdict reads the text afresh.
type shape struct {
	depth                      int
	opened, inString, escaping bool
	space, longestSpace        int // runs of white space outside strings
}

func (s *shape) scan(text []byte) {
	for _, c := range text {
		switch {
		case s.escaping:
			s.escaping = false
		case s.inString:
			s.escaping, s.inString = c == '\\', c != '"'
		case c == ' ' || c == '\n' || c == '\t' || c == '\r':
			s.space++
			s.longestSpace = max(s.longestSpace, s.space)
		default:
			s.space = 0
			switch c {
			case '"':
				s.opened, s.inString = true, true
			case '{', '[':
				s.opened = true
				s.depth++
			case '}', ']':
				s.depth--
			}
		}
	}
}

// nameParts gathers a name that may come once, on every part, or in pieces.
type nameParts struct {
	first, last, joined string
	count               int
	varies              bool
}

const maxJoinedName = 256

func (n *nameParts) add(piece string) (held int) {
	if n.count++; n.count == 1 {
		n.first, held = piece, len(piece)
	}
	if len(n.joined) <= maxJoinedName {
		n.joined += piece
	}
	n.varies, n.last = n.varies || piece != n.first, piece
	return held
}

// resolve returns the name and the fault that hid it. The name is empty if the pieces allow no single reading.
func (n *nameParts) resolve(parts int, tools toolbox) (string, core.FaultKind) {
	switch {
	case n.count <= 1:
		return n.first, ""
	case tools.has(n.joined) && (n.varies || !tools.has(n.first) || n.count < parts):
		return n.joined, core.NameSplit
	case !n.varies:
		return n.first, core.NameRepeated
	case strings.HasPrefix(n.last, n.first) && tools.has(n.last) && !tools.has(n.first):
		return n.last, core.NameSplit
	case len(tools) == 0:
		return n.joined, core.NameSplit
	}
	return "", ""
}

// A toolbox is a request's declared tools.
type toolbox []core.Tool

func (t toolbox) find(name string) *core.Tool {
	for i := range t {
		if t[i].Name == name {
			return &t[i]
		}
	}
	return nil
}

func (t toolbox) has(name string) bool { return t.find(name) != nil }

func (t toolbox) names() []string {
	names := make([]string, len(t))
	for i, tool := range t {
		names[i] = tool.Name
	}
	return names
}
