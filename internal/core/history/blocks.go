package history

import "slices"

// A draft is a message of the Blocks layout on its way out.
type draft struct {
	from    *Message // nil for a new user message
	blocks  []entry
	changed bool // blocks replaces the message's content
}

func (d *draft) role() Role {
	if d.from == nil {
		return User
	}
	return d.from.Role
}

// rewriteBlocks writes a layout in which results are blocks of the next user message.
func (l *ledger) rewriteBlocks() []entry {
	var (
		drafts []draft
		lead   []entry // all results of the group before, if any of them was missing
		from   int     // the first part of the current group
	)
	for at := range l.messages {
		m := &l.messages[at]
		drafts, lead = l.appendDraft(drafts, m, lead), nil
		if m.last != at {
			continue
		}
		lead, from = l.answers(l.parts[from:m.end]), m.end
		if lead != nil && !l.takesResults(at+1) {
			drafts, lead = append(drafts, draft{blocks: lead}), nil
		}
	}
	out := make([]entry, len(drafts))
	for i := range drafts {
		out[i] = l.render(&drafts[i])
	}
	return out
}

// answers returns the results of a group's calls in their order, or nil if all are in place.
func (l *ledger) answers(group []Part) (results []entry) {
	if !slices.ContainsFunc(group, func(p Part) bool { return l.lacks(&p) }) {
		return nil
	}
	for i := range group {
		if p := &group[i]; !p.IsResult && (p.mate != none || !p.Optional) {
			results = append(results, l.answer(p)...)
		}
	}
	return results
}

// takesResults reports whether results go into the message at, and not into a new one before it.
func (l *ledger) takesResults(at int) bool {
	return l.roleAt(at) == User &&
		(l.rules.Alternates || slices.ContainsFunc(l.partsOf(&l.messages[at]), func(p Part) bool { return p.placed }))
}

func (l *ledger) appendDraft(drafts []draft, m *Message, lead []entry) []draft {
	d := draft{from: m}
	if lead != nil || slices.ContainsFunc(l.partsOf(m), func(p Part) bool { return l.astray(&p) }) {
		d.blocks, d.changed = l.blocksOf(m, lead), true
	}
	var before *draft
	if len(drafts) > 0 && drafts[len(drafts)-1].role() == User && m.Role == User {
		before = &drafts[len(drafts)-1]
	}
	if d.changed && len(d.blocks) == 0 {
		if before != nil {
			return drafts
		}
		d.blocks = added(l.movedNote()) // so that roles still alternate
	}
	if before == nil || !m.afterBanner || !l.rules.Alternates {
		return append(drafts, d)
	}
	l.unpack(before)
	l.unpack(&d)
	for _, block := range d.blocks {
		before.blocks = append(before.blocks, entry{value: block.value})
	}
	return drafts
}

// unpack makes a draft hold its blocks, so that more can be added.
func (l *ledger) unpack(d *draft) {
	if d.from != nil && !d.changed {
		d.blocks, d.changed = l.blocksOf(d.from, nil), true
	}
}

// blocksOf returns a message's blocks with results first, those that moved away
// left out and orphans quoted. If lead is given, it stands for the results in place.
func (l *ledger) blocksOf(m *Message, lead []entry) []entry {
	var rest []entry
	if m.Content.IsString() && !m.Content.Blank() {
		rest = added(l.shape.Text(m.Content))
	}
	parts, given := l.partsOf(m), lead != nil
	for block := range Each(m.Content) {
		e := entry{value: block}
		if m.Content.IsArray() {
			e.old = block
		}
		if len(parts) == 0 || &parts[0].Raw[0] != &block[0] {
			rest = append(rest, e)
			continue
		}
		p := &parts[0]
		parts, e.value = parts[1:], p.current()
		switch {
		case !p.IsResult || l.rules.Unpaired:
			rest = append(rest, e)
		case p.placed && (!given || p.mate == none):
			lead = append(lead, e)
		case p.mate == none:
			rest = append(rest, added(l.shape.Quote(p)...)...)
		}
	}
	return append(lead, rest...)
}

func (l *ledger) render(d *draft) entry {
	m := d.from
	switch {
	case m == nil:
		return entry{value: l.shape.User(relist(nil, d.blocks))}
	case !d.changed:
		return entry{l.mended(m), m.Raw}
	}
	raw := m.Raw.With(l.rules.ContentKey, relist(m.Content, d.blocks))
	// A role that is meant for results alone does not take text.
	if role := raw.Get("role"); m.Role == User && role.Present() && !role.Is("user") {
		raw = raw.With("role", "user")
	}
	return entry{raw, m.Raw}
}
