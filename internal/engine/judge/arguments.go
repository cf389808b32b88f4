package judge

import (
	"bytes"
	"errors"

	"github.com/wholecall/wholecall/args"
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/grammar"
)

// readArguments sets c's Raw, and either its Args and Edits or why it is Broken.
func (r Rules) readArguments(c *Judged) {
	d, options := c.Draft, r.ArgsOptions(c.Name)
	raw, agreement := Reconcile(d, options)
	c.Raw = raw
	switch {
	case d.Doubt != "":
		c.Broken = fault(core.Malformed, d.Doubt)
		return
	case agreement == Contradicts:
		c.Broken = fault(core.Malformed, "the stream gives the arguments twice, and differently")
		return
	case agreement == Compatible:
		c.mended.Add(core.ViewsDisagree)
	}

	result, err := args.Result{Text: raw}, error(nil)
	switch {
	case c.FreeForm && raw == nil:
		result.Text = []byte{}
	case !c.FreeForm && (!r.TrustsEmpty || !core.IsEmptyObject(raw)):
		result, err = mendView(d, raw, options)
	}
	switch {
	case err != nil:
		c.Broken = r.argumentFault(err)
	case d.Unfinished:
		c.Broken = &core.Fault{Kind: core.Truncated, Offset: len(raw), Detail: "the stream left the call unfinished"}
	case c.FreeForm && r.stopsShort(c.Name, raw):
		c.Broken = &core.Fault{Kind: core.Truncated, Offset: len(raw), Detail: "the input ends before the tool's grammar allows"}
	default:
		c.Args, c.Edits = result.Text, result.Edits
	}
}

// stopsShort reports whether free-form input is only the start of what its tool's grammar describes.
func (r Rules) stopsShort(name string, input []byte) bool {
	tool := r.Request.Tools.Find(name)
	return tool != nil && grammar.Truncated(tool.Grammar.Syntax, tool.Grammar.Definition, input)
}

// ArgsOptions lets a tool's schema say which readings fit. An empty object fits unless the tool requires something.
func (r Rules) ArgsOptions(name string) args.Options {
	options := args.Options{MaxDepth: r.Policy.Limits.Nesting}
	if tool := r.Request.Tools.Find(name); tool != nil && tool.Schema != nil {
		options.Fits = func(object []byte) bool {
			s := r.Schemas.Get(tool.Schema)
			if core.IsEmptyObject(object) {
				return !s.Requires()
			}
			violation, _ := s.Check(object) // a check that was skipped forbids nothing
			return violation == nil
		}
	}
	return options
}

func (r Rules) argumentFault(err error) *core.Fault {
	if errors.Is(err, args.ErrTooDeep) {
		return core.NestingFault(r.Policy.Limits.Nesting)
	}
	f := fault(core.Malformed, err.Error())
	if e, ok := errors.AsType[*args.Error](err); ok {
		f.Offset, f.Path, f.Detail = e.Offset, e.Path, e.Reason
		if e.State == args.Truncated {
			f.Kind = core.Truncated
		}
	}
	return f
}

// An Agreement says how the views of a call's arguments stand to each other.
type Agreement uint8

// The agreements, from best to worst.
const (
	Same       Agreement = iota
	Compatible           // they differ, but each is the start of the longest or means the same
	Contradicts
)

// Reconcile returns the longest view of a call's arguments, and how far the others agree with it.
// Free-form input has no syntax that would show which of two views is whole, so they must be the same.
func Reconcile(d *core.Draft, options args.Options) (longest []byte, agreement Agreement) {
	placeholder := func(view []byte) bool { return !d.FreeForm && core.IsEmptyObject(view) }
	longest = d.Text
	for _, s := range d.Statements {
		// An empty object counts only where there is nothing else: it is longer than a lone brace.
		if len(longest) == 0 || !placeholder(s) && (len(s) > len(longest) || placeholder(longest)) {
			longest = s
		}
	}
	for _, view := range append([][]byte{d.Text}, d.Statements...) {
		switch {
		case len(view) == 0 || bytes.Equal(view, longest) || placeholder(view):
		case !d.FreeForm && (bytes.HasPrefix(longest, view) || sameReading(d, view, longest, options)):
			agreement = Compatible
		default:
			return longest, Contradicts
		}
	}
	return longest, agreement
}

// sameReading reports whether two views mean the same once each is mended.
func sameReading(d *core.Draft, one, other []byte, options args.Options) bool {
	a, errA := mendView(d, one, options)
	b, errB := mendView(d, other, options)
	return errA == nil && errB == nil && args.Equal(a.Text, b.Text)
}

func mendView(d *core.Draft, view []byte, options args.Options) (args.Result, error) {
	if bytes.Equal(view, d.Text) {
		options.Boundaries = d.Boundaries
	}
	return args.Mend(view, options)
}
