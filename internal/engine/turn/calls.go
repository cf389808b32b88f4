package turn

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/wholecall/wholecall/args"
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/leak"
)

// readCalls gives each draft its name, arguments and id, and returns what it found on the way.
func (r *Reader) readCalls(v *Verdict) (faults []core.Fault) {
	for i, d := range r.calls.drafts {
		c := Judged{draft: d, Call: d.call()}
		c.Name = r.readName(d)
		found := r.readArguments(&c)
		if c.Name == "" {
			c.Args, c.fault = nil, &core.Fault{Kind: core.NameMissing, Detail: "the call has no name, or more than one"}
		}
		if c.fault == nil {
			identify(&c, v.Calls)
		}
		for _, kind := range d.mended {
			found = append(found, core.Fault{Kind: kind, Mended: true})
		}
		if c.fault != nil {
			found = []core.Fault{*c.fault}
		}
		for _, f := range found {
			f.Tool, f.Call = c.Name, i+1
			faults = append(faults, f)
		}
		v.Calls = append(v.Calls, c)
	}
	return faults
}

func (r *Reader) readName(d *draft) string {
	tools := r.calls.tools
	name, fault := d.name.resolve(d.parts, tools)
	if fault != "" {
		d.mended.Add(fault)
	}
	if !d.builtIn && !tools.has(name) {
		if clean := leak.CleanName(name); tools.has(clean) {
			d.mended.Add(core.MarkupInName)
			return clean
		}
	}
	return name
}

// readArguments sets c's Raw and either its Args or its fault, and returns the edits as faults.
func (r *Reader) readArguments(c *Judged) []core.Fault {
	d := c.draft
	options := r.argsOptions(c)
	raw, agreed := reconcile(d, options)
	if c.Raw = raw; !agreed {
		c.fault = &core.Fault{Kind: core.Malformed, Detail: "the stream gives the arguments twice, and differently"}
		return nil
	}
	var result args.Result
	var err error
	if c.FreeForm {
		result.Text = append([]byte{}, raw...)
	} else if result, err = mendView(d, raw, options); err != nil {
		c.fault = r.argumentFault(err)
		return nil
	}
	if d.unfinished {
		c.fault = &core.Fault{Kind: core.Truncated, Offset: len(raw), Detail: "the stream left the call unfinished"}
		return nil
	}
	c.Args = result.Text
	return editFaults(result.Edits)
}

// argsOptions lets the tool's schema say which readings fit. An empty object fits unless the tool requires something.
func (r *Reader) argsOptions(c *Judged) args.Options {
	options := args.Options{MaxDepth: r.Policy.Limits.Nesting}
	if tool := r.calls.tools.find(c.Name); tool != nil && tool.Schema != nil {
		options.Fits = func(object []byte) bool {
			s := r.Schemas.Get(tool.Schema)
			if isEmptyObject(object) {
				return !s.Requires()
			}
			violation, _ := s.Check(object) // a check that was skipped forbids nothing
			return violation == nil
		}
	}
	return options
}

func (r *Reader) argumentFault(err error) *core.Fault {
	fault := core.Fault{Kind: core.Malformed, Detail: err.Error()}
	if errors.Is(err, args.ErrTooDeep) {
		fault = r.nestingFault()
	} else if e, ok := errors.AsType[*args.Error](err); ok {
		fault.Offset, fault.Path, fault.Detail = e.Offset, e.Path, e.Reason
		if e.State == args.Truncated {
			fault.Kind = core.Truncated
		}
	}
	return &fault
}

// editFaults returns one fault for each rule among the edits, at its first use.
func editFaults(edits []args.Edit) (faults []core.Fault) {
	for _, e := range edits {
		kind := core.FaultKind(e.Rule)
		if !slices.ContainsFunc(faults, func(f core.Fault) bool { return f.Kind == kind }) {
			faults = append(faults, core.Fault{Kind: kind, Offset: e.Offset, Path: e.Path, Mended: true, Lossy: e.Lossy})
		}
	}
	return faults
}

// reconcile returns the longest view of a call's arguments, and whether all others agree with it.
func reconcile(d *draft, options args.Options) (longest []byte, agreed bool) {
	placeholder := func(view []byte) bool { return !d.freeForm && isEmptyObject(view) }
	longest = d.text
	for _, s := range d.statements {
		// An empty object counts only where there is nothing else: it is longer than a lone brace.
		if len(longest) == 0 || !placeholder(s) && (len(s) > len(longest) || placeholder(longest)) {
			longest = s
		}
	}
	for _, view := range append([][]byte{d.text}, d.statements...) {
		switch {
		case len(view) == 0 || bytes.Equal(view, longest) || placeholder(view):
			continue
		case bytes.HasPrefix(longest, view):
		case d.freeForm || !sameReading(d, view, longest, options):
			return longest, false
		}
		d.mended.Add(core.ViewsDisagree)
	}
	return longest, true
}

// sameReading reports whether two views mean the same once each is mended.
func sameReading(d *draft, one, other []byte, options args.Options) bool {
	a, errA := mendView(d, one, options)
	b, errB := mendView(d, other, options)
	return errA == nil && errB == nil && args.Equal(a.Text, b.Text)
}

func mendView(d *draft, view []byte, options args.Options) (args.Result, error) {
	if bytes.Equal(view, d.text) {
		options.Boundaries = d.boundaries
	}
	return args.Mend(view, options)
}

func standsWhole(text []byte) bool { return !isBlank(text) && args.Classify(text).State == args.Whole }

// identify drops a call that repeats an earlier one, and gives any other an id of its own.
func identify(c *Judged, earlier []Judged) {
	d := c.draft
	if d.id == "" {
		if !d.noID {
			c.ID = mintID()
			d.mended.Add(core.IDMissing)
		}
		return
	}
	for _, other := range earlier {
		switch {
		case other.Choice != c.Choice || other.draft.id != d.id:
		case other.Name == c.Name && other.Args != nil && (bytes.Equal(other.Args, c.Args) || !c.FreeForm && args.Equal(other.Args, c.Args)):
			c.Repeated, d.mended = true, []core.FaultKind{core.CallRepeated}
			return
		case other.draft == d.follows && bytes.HasPrefix(c.Raw, bytes.TrimRight(other.Raw, "\"]} \n")):
			// A server that closes its JSON for each snapshot sends just this.
			c.Args, c.fault = nil, &core.Fault{Kind: core.Malformed, Detail: "the call came twice, and the second copy extends the first"}
			return
		default:
			c.ID = mintID()
			d.mended.Add(core.IDDuplicate)
		}
	}
}

// mintID returns nine letters and digits, which every provider accepts. Ids
// must not repeat across turns either: some clients merge calls that share one.
func mintID() string {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	id := make([]byte, 9)
	for i := range id {
		id[i] = alphabet[rand.IntN(len(alphabet))]
	}
	return string(id)
}
