package relay

import "sync"

// A MemoryBudget counts the memory that open turns keep. The zero value is empty.
type MemoryBudget struct {
	mu   sync.Mutex
	used int
}

// A Lease is one turn's share of a MemoryBudget.
type Lease struct {
	budget  *MemoryBudget
	limit   int
	size    int
	refused bool
}

const (
	leaseOverhead = 48 << 10 // a turn's connections and goroutines
	leaseStep     = 16 << 10 // so that most events do not touch the shared counter
	largeLease    = 1 << 20
)

// Lease returns an empty share of a budget of limit bytes.
func (b *MemoryBudget) Lease(limit int) *Lease { return &Lease{budget: b, limit: limit} }

// Cover grows the lease to n bytes, and reports whether the budget allows that. Large turns may fill
// only three quarters of it and new ones seven eighths, which leaves ordinary turns room to finish.
// A lease that is refused is released at once, so that of turns which grow side by side, some go on.
func (l *Lease) Cover(n int) bool {
	need := n + leaseOverhead
	if need <= l.size {
		return true
	}
	room := l.limit
	switch {
	case n > largeLease:
		room -= l.limit / 4
	case l.size == 0:
		room -= l.limit / 8
	}
	b := l.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used -= l.size
	l.size = 0
	if b.used+need > room {
		l.refused = true
		return false
	}
	l.size = need + leaseStep
	b.used += l.size
	return true
}

// WasRefused reports whether Cover has ever failed.
func (l *Lease) WasRefused() bool { return l.refused }

// Release gives the share back.
func (l *Lease) Release() {
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	l.budget.used -= l.size
	l.size = 0
}
