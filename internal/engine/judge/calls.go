package judge

import (
	"bytes"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/args"
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/leak"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A Judged call has Args only if it has one sure reading.
type Judged struct {
	core.Call
	Draft    *core.Draft // empty for a call that was promoted from text
	Raw      []byte      // the arguments as they arrived
	Edits    []args.Edit // what made Args of Raw
	Broken   *core.Fault // why it has no Args
	Repeated bool        // it is dropped, being a second copy of an earlier call or an example from the text

	mended core.FaultKinds
}

// Call judges the arguments of one call that is known to have ended well. The Verdict has that call alone.
func Call(name string, arguments []byte, r Rules) *Verdict {
	draft := &core.Draft{Name: name, Text: arguments, NoID: true}
	reply := &core.Reply{Blocks: []core.Block{{Kind: core.CallPart, Draft: draft}}, Ending: core.Ending{Class: core.Clean}}
	return Reply(reply, r)
}

// readCalls gives each draft its name, arguments and id.
func (r Rules) readCalls(v *Verdict) {
	examples := r.examples(v.Reply)
	for i, d := range v.Reply.Drafts() {
		c := Judged{
			Call:  core.Call{Choice: d.Choice, ID: d.ID, FreeForm: d.FreeForm, BuiltIn: d.BuiltIn, Sources: d.Sources},
			Draft: d, mended: slices.Clone(d.Mended),
		}
		r.readName(&c)
		r.readFreeForm(&c)
		r.readArguments(&c)
		if c.Name == "" {
			c.Args, c.Broken = nil, fault(core.NameMissing, "the call has no name, or more than one")
		}
		switch {
		case slices.Contains(examples, d):
			c.Repeated, c.Broken, c.Edits, c.mended = true, nil, nil, core.FaultKinds{core.CallFromExample}
		case c.Broken == nil:
			r.identify(&c, v.Calls)
		}
		v.Calls = append(v.Calls, c)
		v.add(i, c.faults()...)
	}
	r.findOddities(v)
}

// faults returns why the call is broken, or else one fault for each kind of mend.
func (c *Judged) faults() (faults []core.Fault) {
	if c.Broken != nil {
		return []core.Fault{*c.Broken}
	}
	for _, e := range c.Edits {
		kind := core.FaultKind(e.Rule)
		if !slices.ContainsFunc(faults, func(f core.Fault) bool { return f.Kind == kind }) {
			faults = append(faults, core.Fault{Kind: kind, Offset: e.Offset, Path: e.Path, Mended: true, Lossy: e.Lossy})
		}
	}
	for _, kind := range c.mended {
		faults = append(faults, core.Fault{Kind: kind, Mended: true})
	}
	return faults
}

// readName replaces an undeclared name with the one declared name that it surely stands for.
func (r Rules) readName(c *Judged) {
	tools := r.Request.Tools
	c.Name = c.Draft.Name
	if c.BuiltIn || tools.Has(c.Name) {
		return
	}
	trimmed := strings.TrimSpace(c.Name)
	alike := slices.DeleteFunc(tools.Names(), func(name string) bool { return !strings.EqualFold(name, trimmed) })
	switch cleaned := leak.CleanName(c.Name); {
	case tools.Has(trimmed):
		c.Name = trimmed
		c.mended.Add(core.NameSpace)
	case tools.Has(cleaned):
		c.Name = cleaned
		c.mended.Add(core.MarkupInName)
	case len(alike) == 1 && !r.Request.MoreTools: // a tool that is out of sight may be spelled just so
		c.Name = alike[0]
		c.mended.Add(core.NameCase)
	}
}

// readFreeForm gives a free-form tool its input, where the server has returned it as a function
// call. The input is then the only string in the arguments, or stands in their place.
func (r Rules) readFreeForm(c *Judged) {
	tool := r.Request.Tools.Find(c.Name)
	if c.FreeForm || tool == nil || !tool.FreeForm {
		return
	}
	input, agreement := Reconcile(c.Draft, args.Options{})
	start := rawjson.TrimSpace(input)
	if agreement == Contradicts || len(start) == 0 || start[0] == '"' {
		return
	}
	if start[0] == '{' {
		object, _ := rawjson.ParseObject(input)
		var values []rawjson.Value
		for _, value := range object.Members() {
			values = append(values, value)
		}
		if len(values) != 1 || !values[0].IsString() {
			return
		}
		input = values[0].Bytes()
	}
	draft := *c.Draft
	draft.FreeForm, draft.Text, draft.Boundaries, draft.Statements = true, input, nil, nil
	c.Draft, c.FreeForm = &draft, true
	c.mended.Add(core.FreeFormAsFunction)
}

// identify drops a call that repeats an earlier one, and gives any other an id of its own.
func (r Rules) identify(c *Judged, earlier []Judged) {
	d, collides := c.Draft, false
	for i, other := range earlier {
		if other.Choice != c.Choice || slices.Contains(other.mended, core.CallFromExample) {
			continue
		}
		sameID := d.ID != "" && other.Draft.ID == d.ID
		switch {
		case sameID && c.equals(&other):
			c.Repeated, c.mended = true, core.FaultKinds{core.CallRepeated}
			return
		case r.Request.Serial && c.equals(&other):
			c.Repeated, c.mended = true, core.FaultKinds{core.CopiesDespiteSerial}
			return
		case sameID && d.Follows == i+1 && bytes.HasPrefix(c.Raw, bytes.TrimRight(other.Raw, "\"]} \n")):
			// A server that closes its JSON for each snapshot sends just this.
			c.Args, c.Broken = nil, fault(core.Malformed, "the call came twice, and the second copy extends the first")
			return
		}
		collides = collides || sameID
	}
	switch {
	case collides:
		c.ID = r.NewID()
		c.mended.Add(core.IDDuplicate)
	case d.ID == "" && !d.NoID:
		c.ID = r.NewID()
		c.mended.Add(core.IDMissing)
	}
}

func (c *Judged) equals(other *Judged) bool {
	return other.Name == c.Name && other.Args != nil && (bytes.Equal(other.Args, c.Args) || !c.FreeForm && args.Equal(other.Args, c.Args))
}
