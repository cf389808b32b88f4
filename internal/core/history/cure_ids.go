package history

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// What ids and names must match where a refusal does not say.
const (
	usualID     = "[a-zA-Z0-9_-]{1,40}"
	usualName   = "[a-zA-Z0-9_-]{1,64}"
	longestName = 64
)

// notInNames takes a letter together with its accents, however they are encoded.
var notInNames = regexp.MustCompile(`\PM\pM+|[^a-zA-Z0-9_-]`)

// whole compiles a provider's pattern so that it must match a whole text. It is nil if it cannot be read.
func whole(pattern string) *regexp.Regexp {
	compiled, err := regexp.Compile("^(?s:" + pattern + ")$")
	if err != nil {
		return nil
	}
	return compiled
}

// derive returns nine letters and digits, the one form of id that every provider takes.
func derive(seed string) string {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	sum, id := sha256.Sum256([]byte(seed)), make([]byte, 9)
	for i := range id {
		id[i] = alphabet[int(sum[i])%len(alphabet)]
	}
	return string(id)
}

func (e *Editor) fix(p *Part, f Fix) { p.edited, p.newID = e.ledger.shape.Edit(p, f), f.ID }

func reformIDs(e *Editor, where string) {
	l, form := e.ledger, whole(cmp.Or(where, usualID))
	if form == nil || l.rules.Unpaired {
		return
	}
	stored, called := l.stored, map[string]bool{}
	for at := range e.Messages {
		stored = stored || e.Messages[at].Stored
		parts := e.Parts(at)
		for i := range parts {
			p, id := &parts[i], string(parts[i].id())
			if id == "" || form.MatchString(id) || !form.MatchString(derive(id)) {
				continue
			}
			if p.IsResult && !called[id] && stored {
				continue // the server knows its call by this id
			}
			e.fix(p, Fix{ID: rawjson.String(derive(id))})
			if !p.IsResult || !called[id] {
				l.note(IDFormat, p, "renamed an id of a refused form to "+derive(id))
			}
			called[id] = called[id] || !p.IsResult
		}
	}
}

func renameReusedIDs(e *Editor, _ string) {
	l := e.ledger
	if l.rules.Unpaired {
		return
	}
	l.pair()
	taken, uses := l.ids(), map[string]int{}
	for i := range l.parts {
		p, id := &l.parts[i], string(l.parts[i].id())
		if p.IsResult || id == "" {
			continue
		}
		uses[id]++
		if uses[id] == 1 {
			continue
		}
		fresh := derive(fmt.Sprintf("%s\x00%d", id, uses[id]))
		for taken[fresh] {
			fresh = derive(fresh)
		}
		taken[fresh] = true
		e.fix(p, Fix{ID: rawjson.String(fresh)})
		l.note(IDReused, p, "renamed an id that an earlier call has to "+fresh)
		if p.mate != none && !l.parts[p.mate].ID.Blank() {
			e.fix(&l.parts[p.mate], Fix{ID: rawjson.String(fresh)})
		}
	}
	l.renameSequels()
}

// reformNames also renames the results that repeat a name, which some dialects pair by.
func reformNames(e *Editor, where string) {
	l, form := e.ledger, whole(cmp.Or(where, usualName))
	if form == nil || l.rules.Unpaired {
		return
	}
	for i := range l.parts {
		p, name := &l.parts[i], l.parts[i].Name.Text()
		if name == "" || form.MatchString(name) {
			continue
		}
		name = notInNames.ReplaceAllString(name, "_")
		name = name[:min(len(name), longestName)]
		if form.MatchString(name) {
			e.fix(p, Fix{Name: rawjson.String(name)})
			l.note(BadName, p, "replaced what a name may not hold")
		}
	}
}
