package relay

import (
	"sync"
	"time"
)

// A MemoryBudget counts the memory that open turns keep. The zero value is empty.
type MemoryBudget struct {
	mu      sync.Mutex // guards the fields below
	used    int
	leaving int           // the part of used that belongs to turns which were refused, and are about to end
	left    chan struct{} // closed when one of those has; nil if nobody waits for that
	spares  spares
}

// A Lease is one turn's share of a MemoryBudget.
type Lease struct {
	budget  *MemoryBudget
	limit   int
	size    int
	refused bool
}

const (
	leaseOverhead = 64 << 10 // a turn's connections and goroutines
	leaseStep     = 16 << 10 // so that most events do not touch the shared counter
	largeLease    = 1 << 20
	maxLeaseWait  = 2 * time.Second
)

// Lease returns an empty share of a budget of limit bytes.
func (b *MemoryBudget) Lease(limit int) *Lease { return &Lease{budget: b, limit: limit} }

// Cover grows the lease to n bytes, and reports whether the budget allows that. Once it has not, it never does.
// It waits a moment for room that refused turns are about to leave, so that of turns which grow side by side, some go on.
func (l *Lease) Cover(n int) bool {
	if l.refused || n+leaseOverhead <= l.size {
		return !l.refused
	}
	var deadline <-chan time.Time
	for mayWait := true; ; {
		left := l.grow(n, mayWait)
		if left == nil {
			return !l.refused
		}
		if deadline == nil {
			deadline = time.After(maxLeaseWait)
		}
		select {
		case <-left:
		case <-deadline:
			mayWait = false
		}
	}
}

// grow covers n bytes or refuses the lease, or else returns a channel to wait on. Large turns may fill
// only three quarters of the budget and new ones seven eighths, which leaves ordinary turns room to finish.
func (l *Lease) grow(n int, mayWait bool) <-chan struct{} {
	room := l.limit
	switch {
	case n > largeLease:
		room -= l.limit / 4
	case l.size == 0:
		room -= l.limit / 8
	}
	b, more := l.budget, n+leaseOverhead-l.size
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.used+more <= room:
		l.size, b.used = l.size+more+leaseStep, b.used+more+leaseStep
		b.shed(l.limit)
	case b.used-b.leaving+more <= room && mayWait:
		if b.left == nil {
			b.left = make(chan struct{})
		}
		return b.left
	default:
		l.refused, b.leaving = true, b.leaving+l.size
	}
	return nil
}

// Release gives the share back.
func (l *Lease) Release() {
	b := l.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if l.refused {
		b.leaving -= l.size
	}
	if b.left != nil {
		close(b.left)
	}
	b.used, b.left, l.size = b.used-l.size, nil, 0
}
