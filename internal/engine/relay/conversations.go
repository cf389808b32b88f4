package relay

import (
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/engine/judge"
	"github.com/wholecall/wholecall/internal/engine/turn"
)

// Conversations remembers those that needed a cure or were given up on, by hashes
// alone. Losing an entry only costs requests. The zero value is empty.
type Conversations struct{ recent Recent[uint64, memory] }

// A memory is about the conversation whose settled messages had this length and hash.
// Many conversations open alike, so a later request counts only if it starts with all of those.
type memory struct {
	length int
	hash   uint64
	cures  []core.Cure
	gaveUp time.Time
}

const (
	// retryWindow is how soon after we gave up a request counts as the client's own retry.
	retryWindow  = time.Minute
	maxCures     = 16
	maxCureWhere = 512 // bytes; an upstream chose them
)

var seed = maphash.MakeSeed()

// A Conversation is the one that a request goes on with.
type Conversation struct {
	Shape   history.Shape
	Request *core.Request // as the client sent it
	Server  string        // where it goes first
}

func (c Conversation) key(body []byte) uint64 {
	opening := history.Opening(c.Shape, body)
	if opening == nil {
		opening = history.List(c.Shape, body)
	}
	return maphash.Comparable(seed, [2]string{c.Server, c.Request.Model}) ^ maphash.Bytes(seed, opening)
}

// Recollection is what is remembered of a conversation.
type Recollection struct {
	Cures   []core.Cure // those that got its earlier turns accepted, in the order they were learnt
	IsRetry bool        // it was given up on a moment ago
}

// Recall returns what earlier turns have taught about c.
func (m *Conversations) Recall(c Conversation) Recollection {
	if m.recent.IsEmpty() {
		return Recollection{}
	}
	body := c.Request.Body.JSON()
	known := m.recent.Update(c.key(body), func(old memory) (memory, bool) { return old, old.matters() })
	if !known.matters() {
		return Recollection{}
	}
	messages := history.List(c.Shape, body)
	if len(messages) < known.length || maphash.Bytes(seed, messages[:known.length]) != known.hash {
		return Recollection{}
	}
	return Recollection{Cures: known.cures, IsRetry: time.Since(known.gaveUp) < retryWindow}
}

func (m memory) matters() bool { return len(m.cures) > 0 || time.Since(m.gaveUp) < retryWindow }

// Learn takes note of how a turn of c ended that began with a Recollection.
func (m *Conversations) Learn(c Conversation, began Recollection, record *turn.Record) {
	if len(began.Cures)+len(record.Cures) == 0 && !began.IsRetry && !record.GaveUp {
		return
	}
	body := c.Request.Body.JSON()
	settled := history.Settled(c.Shape, body)
	learnt := memory{length: len(settled), hash: maphash.Bytes(seed, settled)}
	if record.GaveUp {
		learnt.gaveUp = time.Now()
	}
	last := record.Attempts[len(record.Attempts)-1]
	if rejected := record.Outcome == turn.Failed && last.Ending != judge.EndCut; !rejected { // or else the cures may be to blame
		learnt.cures = slices.Clone(began.Cures)
	}
	for _, cure := range record.Cures {
		if history.Lasting(cure) && !slices.Contains(learnt.cures, cure) && len(learnt.cures) < maxCures && len(cure.Where) <= maxCureWhere {
			learnt.cures = append(learnt.cures, core.Cure{Kind: cure.Kind, Where: strings.Clone(cure.Where)})
		}
	}
	m.recent.Update(c.key(body), func(memory) (memory, bool) { return learnt, learnt.matters() })
}
