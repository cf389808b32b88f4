package history

import (
	"bytes"
	"fmt"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// maxEncodings is how many layers of string are taken off arguments in search of an object.
const maxEncodings = 3

// mendParts sets right the ids, names and arguments of calls, and the ids of their results.
func (l *ledger) mendParts() {
	ids := idSource{ledger: l, group: map[string]int{}}
	for at := range l.messages {
		m := &l.messages[at]
		if m.Instead != nil {
			l.changes = append(l.changes, Change{Kind: UnknownReference, Message: m.index, Detail: "replaced a reference to a note of ours, which the provider never stored"})
		}
		if m.EmptyCalls {
			l.changes = append(l.changes, Change{Kind: EmptyCalls, Message: m.index, Detail: "removed an empty list of calls"})
		}
		for i := m.first; i < m.end; i++ {
			if p := &l.parts[i]; !p.IsResult {
				l.mendCall(p, &ids)
			}
		}
	}
}

func (l *ledger) mendCall(p *Part, ids *idSource) {
	var fix Fix
	if !p.FreeForm {
		var detail string
		fix.Args, detail = l.mendArgs(p.Args)
		if fix.Args != nil {
			l.note(InvalidArgs, p, detail)
		}
		if p.Name.Blank() && !l.rules.Unpaired {
			fix.Name = rawjson.String(unnamedTool)
			l.note(MissingName, p, "named a call without a name "+unnamedTool)
		}
	}
	if !p.Optional && !l.rules.ByName && !ids.claim(p) {
		fix.ID = ids.mint()
		l.note(BadID, p, "renamed an empty or colliding id to "+fix.ID.Text())
	}
	if fix.ID != nil || fix.Name != nil || fix.Args != nil {
		p.edited, p.newID = l.shape.Edit(p, fix), fix.ID
		p.ID, p.Name = fix.ID.Or(p.ID), fix.Name.Or(p.Name)
	}
	if p.mate != none {
		l.mendResult(&l.parts[p.mate], p, fix)
	}
}

// mendResult makes a result name the call that it was paired with. fix is what was done to that call.
func (l *ledger) mendResult(result, call *Part, fix Fix) {
	switch {
	case l.rules.ByName && result.Name.Blank():
		result.edited = l.shape.Edit(result, Fix{Name: call.Name})
		if fix.Name == nil {
			l.note(MissingName, result, "gave a result without a name that of its call")
		}
	case !l.rules.ByName && !bytes.Equal(result.id(), call.id()):
		result.edited = l.shape.Edit(result, Fix{ID: call.ID})
		if fix.ID == nil {
			l.note(BadID, result, "gave a result without an id that of its call")
		}
	}
}

// mendArgs returns what is to stand in place of args and why, or nil if they are fine.
func (l *ledger) mendArgs(args rawjson.Value) (rawjson.Value, string) {
	if l.rules.StringArgs {
		l.scratch = args.AppendText(l.scratch[:0])
		if _, ok := rawjson.ParseObject(l.scratch); ok {
			return nil, ""
		}
		object, detail := asObject(args)
		return rawjson.String([]byte(object)), detail
	}
	if args.IsObject() || l.rules.OptionalArgs && !args.Present() {
		return nil, ""
	}
	return asObject(args)
}

// asObject returns the object that args encode or, failing that, one that quotes them.
func asObject(args rawjson.Value) (rawjson.Value, string) {
	inner := args
	for range maxEncodings {
		if !inner.IsString() {
			break
		}
		text := inner.Bytes()
		if len(bytes.TrimSpace(text)) == 0 {
			inner = nil
		} else if parsed, ok := rawjson.Parse(text); ok {
			inner = parsed
		} else {
			break
		}
	}
	switch {
	case inner.IsObject():
		return inner, "encoded the arguments as the dialect wants them"
	case !inner.Present():
		return rawjson.Object(), "replaced empty arguments with {}"
	}
	text := []byte(args)
	if args.IsString() {
		text = args.Bytes()
	}
	// A cut can leave half a character, which servers refuse as well.
	return rawjson.Object(invalidKey, bytes.ToValidUTF8(text, []byte("\uFFFD"))), "quoted arguments that are no JSON object"
}

// An idSource keeps the ids of calls that are answered together apart.
type idSource struct {
	ledger *ledger
	group  map[string]int  // the last group to use each id
	taken  map[string]bool // every id in the conversation; filled when first needed
	minted int
}

// claim reports whether p may keep its id.
func (s *idSource) claim(p *Part) bool {
	id, group := p.id(), s.ledger.messages[p.message].last
	if last, used := s.group[string(id)]; len(id) == 0 || used && last == group {
		return false
	}
	s.group[string(id)] = group
	return true
}

// mint counts from the start of the conversation, so ids stay the same as it
// grows. Nine letters and digits is the one form that every provider takes.
func (s *idSource) mint() rawjson.Value {
	if s.taken == nil {
		s.taken = s.ledger.ids()
	}
	for {
		s.minted++
		if id := fmt.Sprintf("wc%07d", s.minted); !s.taken[id] {
			return rawjson.String(id)
		}
	}
}
