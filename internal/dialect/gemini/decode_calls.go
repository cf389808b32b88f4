package gemini

import (
	"cmp"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// maxAssembled bounds the memory that an attempt's streamed arguments take, whatever limit is set on held bytes.
const maxAssembled = 64 << 20

// A functionCall is a whole call, or a piece of one whose arguments are streamed.
type functionCall struct {
	id, name, args, pieces rawjson.Value
	continues              bool
}

func readCall(data rawjson.Value) (f functionCall) {
	for key, v := range data.Members() {
		switch string(key) {
		case "id":
			f.id = v
		case "name":
			f.name = v
		case "args":
			f.args = v
		case "partialArgs", "partial_args":
			f.pieces = v
		case "willContinue", "will_continue":
			f.continues = v.True()
		}
	}
	return f
}

// A streamedCall is a call of which more is to come.
type streamedCall struct {
	id   string
	args tree
}

// startsCall reports whether a functionCall begins a call. A name does so even while another call is
// open, unless the id says otherwise: had a closing piece been lost, two calls would become one.
func (a *answer) startsCall(p *part) bool {
	f := readCall(p.call)
	switch {
	case p.unknownCall != "":
		return true
	case a.open == nil:
		return !p.call.IsObject() || !f.name.Blank() || !f.id.Blank() || !f.args.Blank() || !f.pieces.Blank()
	case f.id.Blank() || a.open.id == "":
		return !f.name.Blank()
	}
	return !f.id.Is(a.open.id)
}

// call emits one functionCall part.
func (d *decoder) call(s *split, p *part, source []byte) {
	a, f := &d.answers[s.index], readCall(p.call)
	starts := a.startsCall(p)
	if !starts && a.open == nil { // an empty piece, after the call has ended
		if p.signed {
			d.keepLate(core.Event{Label: labelPart, Choice: s.index, Binding: core.BindCall, Data: set(p.data, "functionCall", rawjson.Value(nil)).With("text", "")})
		}
		return
	}
	d.releaseLate(core.Content)
	a.goesOn, a.spoke = true, true
	if starts {
		d.endStreamed(s.index, false)
		a.calls++
	}
	e := core.Event{
		Kind: core.CallPart, Choice: s.index, Index: a.calls - 1, Binding: binding(p.signed, s.checkpoint), Data: source,
		Call: core.Header{ID: f.id.Text(), Name: f.name.Text(), Starts: starts, NoID: true, Keep: true},
	}
	if p.unknownCall != "" {
		e.Text, e.Call.Name, e.Call.BuiltIn, e.Call.FreeForm = p.call, cmp.Or(e.Call.Name, p.unknownCall), true, true
		d.Send(e)
		return
	}
	if starts && !f.continues && f.pieces.Blank() {
		e.Text = wholeArguments(f.args)
		d.Send(e)
		return
	}

	if starts {
		a.open = &streamedCall{id: e.Call.ID}
	}
	e.Call.Unfinished = true
	if !f.args.Blank() {
		e.Text, e.Call.Restates = f.args, true
	}
	d.Send(e)
	d.assemble(&a.open.args, f.pieces)
	if !f.continues {
		d.endStreamed(s.index, true)
	}
}

// wholeArguments reads the args of a whole call. Proto JSON leaves them out if there are none.
func wholeArguments(args rawjson.Value) []byte {
	switch {
	case args == nil:
		return rawjson.Object()
	case args.Is(""):
		return nil
	}
	return args
}

func (d *decoder) assemble(t *tree, pieces rawjson.Value) {
	if pieces.Present() && !pieces.IsArray() {
		d.Unreadable("partialArgs is no list")
	}
	for _, piece := range pieces.Elements() {
		before := t.size
		if err := t.add(piece); err != nil {
			d.Fail(core.Ending{Fault: core.Malformed, Reason: "the streamed arguments do not fit together: " + err.Error()})
			return
		}
		d.assembled += t.size - before
		if d.assembled > maxAssembled {
			d.Fail(core.Ending{Fault: core.OverLimit, Reason: "the streamed arguments take more than 64 MiB"})
			return
		}
	}
}

// endStreamed emits the arguments of a candidate's open call, if it has one. closed is set if the stream ended the call.
func (d *decoder) endStreamed(index int, closed bool) {
	a := &d.answers[index]
	if a.open == nil {
		return
	}
	args := &a.open.args
	e := core.Event{Kind: core.CallPart, Choice: index, Index: a.calls - 1, Call: core.Header{Unfinished: !closed || args.openStrings > 0}}
	e.Text = args.text()
	if e.Call.Unfinished {
		e.Text = args.prefix(e.Text)
	}
	a.open = nil
	d.Send(e)
}
