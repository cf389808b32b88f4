package history

import (
	"iter"
	"regexp"
	"slices"
	"sync"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A ledger is the index of one conversation. It points into the request and copies none of it.
type ledger struct {
	shape         Shape
	rules         Rules
	request, list rawjson.Value
	lockstep      bool
	stored        bool // the conversation starts on the server

	messages []Message
	parts    []Part
	changes  []Change
	scratch  []byte
}

var ledgers = sync.Pool{New: func() any { return new(ledger) }}

// A ledger that grew past these is not kept for the next request.
const (
	maxPooledEntries = 1 << 12
	maxPooledScratch = 1 << 20
)

func open(shape Shape) *ledger {
	l := ledgers.Get().(*ledger)
	l.shape, l.rules = shape, shape.Rules()
	return l
}

func (l *ledger) close() {
	if cap(l.messages)+cap(l.parts) > maxPooledEntries || cap(l.scratch) > maxPooledScratch {
		return
	}
	clear(l.messages)
	clear(l.parts)
	*l = ledger{messages: l.messages[:0], parts: l.parts[:0], scratch: l.scratch}
	ledgers.Put(l)
}

// read indexes a request, leaving out error banners. It reports false if there is nothing to examine.
func (l *ledger) read(body []byte, o Options) bool {
	l.request, l.lockstep = l.rules.request(body), o.Lockstep
	for key, value := range l.request.Members() {
		if string(key) == l.rules.ListKey {
			l.list = value
		} else if slices.Contains(l.rules.StoredKeys, string(key)) && !value.Blank() {
			l.stored = true
		}
	}
	afterBanner := false
	for index, raw := range l.list.Elements() {
		if index+len(l.parts) >= MaxEntries || index == sampleSize && !l.reserve() {
			return false
		}
		at := len(l.messages)
		l.messages = append(l.messages, Message{Raw: raw, index: index, first: len(l.parts), afterBanner: afterBanner})
		m := &l.messages[at]
		l.parts = l.shape.Read(m, l.parts)
		m.end = len(l.parts)
		for i := m.first; i < m.end; i++ {
			p := &l.parts[i]
			p.message, p.mate, p.sequelOf = at, none, none
			p.Async = p.Async && !o.Lockstep
		}
		afterBanner = l.isBanner(at, o.DropErrors)
		if afterBanner {
			l.changes = append(l.changes, Change{Kind: ErrorBanner, Message: index, Detail: "removed a message that held only an error banner"})
			l.messages = slices.Delete(l.messages, at, at+1)
		}
	}
	return l.list.IsArray() && len(l.messages)+len(l.parts) <= MaxEntries
}

// sampleSize is how many messages are read before room is made for all the others.
const sampleSize = 1 << 10

// reserve sizes the index of a long conversation in one step, since growing it by
// appending allocates five times as much. It reports false if there are too many messages.
func (l *ledger) reserve() bool {
	left := -sampleSize
	for range l.list.Elements() {
		left++
	}
	if sampleSize+left+len(l.parts) > MaxEntries {
		return false
	}
	// The rest is taken to be like the sample, but no denser than real calls can be.
	const smallestPart = 64
	perSample := min(len(l.parts)+len(l.parts)/16, 2*sampleSize)
	l.messages = slices.Grow(l.messages, left)
	l.parts = slices.Grow(l.parts, min((left/sampleSize+1)*perSample, len(l.list)/smallestPart))
	return true
}

func (l *ledger) isBanner(at int, patterns []*regexp.Regexp) bool {
	m := &l.messages[at]
	if len(patterns) == 0 || m.Role != Model || m.Rich || m.first != m.end || at > 0 && l.messages[at-1].Binds {
		return false
	}
	text := m.Content.AppendText(l.scratch[:0])
	for block := range Each(m.Content) {
		piece := block.Get("text")
		if !piece.IsString() {
			return false
		}
		text = piece.AppendText(text)
	}
	l.scratch = text
	return len(text) > 0 && slices.ContainsFunc(patterns, func(p *regexp.Regexp) bool { return p.Match(text) })
}

// Each yields the blocks of a message's content: an array's values, or a lone object.
func Each(content rawjson.Value) iter.Seq[rawjson.Value] {
	return func(yield func(rawjson.Value) bool) {
		if content.IsObject() {
			yield(content)
			return
		}
		for _, block := range content.Elements() {
			if !yield(block) {
				return
			}
		}
	}
}

func (l *ledger) partsOf(m *Message) []Part { return l.parts[m.first:m.end] }

// ids returns every id in the conversation.
func (l *ledger) ids() map[string]bool {
	ids := map[string]bool{}
	for i := range l.parts {
		ids[string(l.parts[i].id())] = true
	}
	return ids
}

// roleAt is Other past the end of the conversation.
func (l *ledger) roleAt(at int) Role {
	if at >= len(l.messages) {
		return Other
	}
	return l.messages[at].Role
}

func (l *ledger) hasResult(at int) bool {
	return at < len(l.messages) && slices.ContainsFunc(l.partsOf(&l.messages[at]), func(p Part) bool { return p.IsResult })
}

// group sets each message's run and last.
func (l *ledger) group() {
	for start := 0; start < len(l.messages); {
		end := start + 1
		for l.messages[start].Role == Model && l.roleAt(end) == Model {
			end++
		}
		last := none
		if l.rules.Joins && l.hasResult(end) {
			last = end - 1
		}
		for at := end - 1; at >= start; at-- {
			m := &l.messages[at]
			if last == none && l.rules.Layout == Items && m.first != m.end {
				last = at
			}
			m.run, m.last = start, max(at, last)
		}
		start = end
	}
}
