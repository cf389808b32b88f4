package history

import (
	"cmp"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A Remedy applies one kind of cure to every place that needs it. It gives the same
// result each time, finds nothing to do in its own result, and stays right as a conversation grows.
type Remedy func(e *Editor, where string)

// remedies are the same for every dialect. A Shape has the others.
var remedies = map[string]Remedy{
	LoneSurrogate: replaceLoneSurrogates,
	IDFormat:      reformIDs,
	IDReused:      renameReusedIDs,
	BadName:       reformNames,
	RoleOrder:     separateResultsFromUser,
	NoOpening:     letUserOpen,
	UnknownField:  dropUnknownField,
	RefusedPart:   quoteRefused,
}

// Unprompted is the Where of a cure that no refusal has asked for. It then spares what most providers accept.
const Unprompted = "unprompted"

// Cure returns body with a cure applied, and what that changed. If there is nothing
// to change, it returns body itself and nil. The zero Cure heals, as Broken does.
func Cure(shape Shape, body []byte, cure core.Cure) ([]byte, []Change) {
	t := Treatment{Shape: shape, Body: body}
	t.Cure(cure)
	return t.Body, t.Changes
}

// A Treatment is a request under one cure after another.
type Treatment struct {
	Shape   Shape
	Body    []byte
	Changes []Change // each names a message of the first Body

	// Origins has, for each message of Body, its index in the first Body, or
	// NoMessage if it was added or moved. It is nil until a message changes.
	Origins []int
}

// Cure does what the function of that name does.
func (t *Treatment) Cure(cure core.Cure) {
	cure = Aim(t.Shape, t.Body, cure)
	kind, before := cmp.Or(string(cure.Kind), Broken), len(t.Changes)
	switch kind {
	case Broken:
		t.Heal(Options{})
	case RoleOrder:
		t.run(Options{}, (*ledger).healPairs) // which can bring about the very order that is refused
	}
	remedy := t.Shape.Remedy(kind)
	if remedy == nil {
		remedy = remedies[kind]
	}
	if remedy != nil {
		t.apply(kind, remedy, cure.Where)
	}
	if kind == RefusedPart && len(t.Changes) > before { // a call that became text has left its result behind
		t.Cure(core.Cure{Kind: ServerResult})
		t.run(Options{}, (*ledger).healPairs)
	}
}

// Heal does what the function of that name does.
func (t *Treatment) Heal(o Options) { t.run(o, (*ledger).examine) }

// run writes the conversation again, if reading or examining it finds something to change.
func (t *Treatment) run(o Options, examine func(*ledger)) {
	l := open(t.Shape)
	defer l.close()
	if !l.read(t.Body, o) {
		return
	}
	examine(l)
	if len(l.changes) > 0 {
		t.advance(l, l.rewrite(), nil)
	}
}

func (t *Treatment) apply(kind string, remedy Remedy, where string) {
	l := open(t.Shape)
	defer l.close()
	if !l.read(t.Body, Options{}) {
		l.list, l.messages, l.parts = nil, l.messages[:0], l.parts[:0] // the rest of the request can still be cured
	}
	l.group()
	l.spareMessages()
	e := Editor{Request: l.request, Messages: l.messages, ledger: l, kind: kind, unprompted: where == Unprompted, replaced: map[int][]rawjson.Value{}}
	remedy(&e, where)
	if len(l.changes) > 0 {
		t.advance(l, e.entries(), e.outside)
	}
}

// advance makes entries the conversation, and carries out edits to the rest of the request.
func (t *Treatment) advance(l *ledger, entries []entry, edits []rawjson.Edit) {
	slices.SortStableFunc(l.changes, byMessage)
	nearest := t.nearestOrigins()
	for _, change := range l.changes {
		if nearest != nil && change.Message != NoMessage {
			change.Message = nearest[change.Message]
		}
		t.Changes = append(t.Changes, change)
	}
	if l.list != nil {
		t.Origins = t.originsOf(l, entries)
		edits = append(edits, rawjson.Edit{Old: l.list, New: relist(l.list, entries)})
	}
	t.Body = rawjson.Apply(t.Body, edits)
}

// nearestOrigins is Origins in which a message that has none takes that of the one before it.
func (t *Treatment) nearestOrigins() []int {
	nearest, last := slices.Clone(t.Origins), 0
	for i, origin := range nearest {
		last = max(last, origin)
		nearest[i] = last
	}
	return nearest
}

func (t *Treatment) originsOf(l *ledger, entries []entry) []int {
	origins, at := make([]int, len(entries)), 0
	for i, e := range entries {
		if e.old == nil {
			origins[i] = NoMessage
			continue
		}
		for &l.messages[at].Raw[0] != &e.old[0] {
			at++
		}
		origins[i] = l.messages[at].index
		if t.Origins != nil {
			origins[i] = t.Origins[origins[i]]
		}
	}
	return origins
}
