package history

import "slices"

// A key says which parts belong together. It appends to dst, and reports false for a part that has none.
type key func(dst []byte, p *Part) ([]byte, bool)

func byID(dst []byte, p *Part) ([]byte, bool) { return append(dst, p.id()...), !p.ID.Blank() }

func byName(dst []byte, p *Part) ([]byte, bool) { return p.Name.AppendText(dst), !p.Name.Blank() }

func byIDAndName(dst []byte, p *Part) ([]byte, bool) {
	return p.Name.AppendText(append(append(dst, p.id()...), 0)), !p.ID.Blank()
}

// byNameAlone and byOrder are for results that give nothing better.
func byNameAlone(dst []byte, p *Part) ([]byte, bool) {
	return p.Name.AppendText(dst), !p.Name.Blank() && (!p.IsResult || p.ID.Blank())
}

func byOrder(dst []byte, p *Part) ([]byte, bool) {
	return dst, !p.IsResult || p.ID.Blank() && p.Name.Blank()
}

// pair matches results with calls, by the best key first. A result only ever
// answers an earlier call, since ids may come round again.
func (l *ledger) pair() {
	keys := []key{byID, byNameAlone, byOrder}
	if l.rules.ByName {
		keys = []key{byIDAndName, byID, byName, byOrder}
	}
	for _, keyOf := range keys {
		if l.pairBy(keyOf) == 0 {
			return
		}
	}
	if !l.lockstep {
		l.findSequels()
	}
}

// id returns the text of a part's id. A number counts as written.
func (p *Part) id() []byte {
	if p.ID.IsString() || p.ID.Blank() {
		return p.ID.Bytes()
	}
	return p.ID
}

// A bucket holds the unpaired calls of one run that share a key, and the results that claim them.
type bucket struct {
	run            int
	calls, results queue
}

// A queue is a list of parts, linked through a slice that all queues share.
type queue struct{ head, tail, size int }

func (q *queue) push(links []int, part int) {
	q.size++
	if q.size == 1 {
		q.head = part
	} else {
		links[q.tail] = part
	}
	q.tail = part
}

func (q *queue) pop(links []int) int {
	part := q.head
	q.head, q.size = links[part], q.size-1
	return part
}

// pairBy pairs parts whose keys are equal, and returns how many results still lack a call.
// A key that a later run uses again belongs to that run from then on.
func (l *ledger) pairBy(keyOf key) (left int) {
	calls := len(l.parts) / 2 // in a healthy conversation
	links, buckets, latest := make([]int, len(l.parts)), make([]bucket, 0, calls), make(map[string]int, calls)
	for i := range l.parts {
		p := &l.parts[i]
		if p.IsResult && p.mate == none {
			left++
		}
		key, ok := keyOf(l.scratch[:0], p)
		l.scratch = key
		if !ok {
			continue
		}
		at, known := latest[string(key)]
		if run := l.messages[p.message].run; !p.IsResult && (!known || buckets[at].run != run) {
			at, known = len(buckets), true
			latest[string(key)], buckets = at, append(buckets, bucket{run: run})
		}
		switch {
		case !known || p.mate != none:
		case p.IsResult:
			buckets[at].results.push(links, i)
		default:
			buckets[at].calls.push(links, i)
		}
	}
	for i := range buckets {
		left -= l.settle(&buckets[i], links)
	}
	return left
}

// settle pairs a bucket's calls and results in order, and returns the number of pairs.
func (l *ledger) settle(b *bucket, links []int) (pairs int) {
	// Where results are too few, a message that was followed by another try is the one that got none.
	for b.calls.size > b.results.size && b.results.size > 0 {
		rest, group := b.calls, l.groupOf(b.calls.head)
		for rest.size > 0 && l.groupOf(rest.head) == group {
			rest.pop(links)
		}
		if rest.size < b.results.size {
			break
		}
		b.calls = rest
	}
	for b.calls.size > 0 && b.results.size > 0 {
		call, result := b.calls.pop(links), b.results.pop(links)
		if call < result {
			l.parts[call].mate, l.parts[result].mate = result, call
			pairs++
		}
	}
	return pairs
}

// groupOf identifies the calls that are answered together with this one.
func (l *ledger) groupOf(part int) int { return l.messages[l.parts[part].message].last }

// place decides which results may stay where they are, and notes the others and the missing ones.
func (l *ledger) place() {
	lastSpeaker, lastUser, stored := none, none, l.stored
	for at := range l.messages {
		m := &l.messages[at]
		// Only Items can answer a stored call after the model has spoken again.
		stored = m.Stored || stored && (m.Role != Model || l.rules.Layout == Items)
		for i := m.first; i < m.end; i++ {
			switch p := &l.parts[i]; {
			case !p.IsResult:
			case p.mate == none:
				p.placed = stored || p.sequelOf != none
				if !p.placed {
					l.note(OrphanResult, p, "quoted a result that answers no open call as untrusted text")
				}
			default:
				p.placed = l.parts[p.mate].Async || l.beside(p, lastSpeaker, lastUser)
				if !p.placed {
					l.note(MisplacedResult, p, "moved a result next to its call")
				}
			}
		}
		if m.Role != Tool {
			lastSpeaker = at
		}
		if m.Role == User {
			lastUser = at
		}
	}
	l.findUnanswered()
}

// beside reports whether a result stands where the layout wants it. It is
// given the nearest earlier message that is no result, and the nearest user message.
func (l *ledger) beside(result *Part, lastSpeaker, lastUser int) bool {
	group := l.groupOf(result.mate)
	switch l.rules.Layout {
	case Items:
		return lastUser < group
	case Blocks:
		return result.message == group+1 && l.roleAt(result.message) == User && !result.Late
	default:
		return lastSpeaker == group
	}
}

func (l *ledger) findUnanswered() {
	mayBeStored := false // a reference of unknown kind follows, before the user speaks again
	for at := range slices.Backward(l.messages) {
		m := &l.messages[at]
		mayBeStored = m.Stored && m.Role == Other || mayBeStored && m.Role != User
		for i := m.first; i < m.end; i++ {
			p := &l.parts[i]
			if p.IsResult || p.mate != none {
				continue
			}
			p.Optional = p.Optional || p.Async || mayBeStored
			if !p.Optional {
				l.note(MissingResult, p, "added an error result that says the outcome is unknown")
			}
		}
	}
}
