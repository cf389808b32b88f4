package relay

import "sync/atomic"

// A Budget counts the memory that open turns keep. The zero value is empty.
type Budget struct{ used atomic.Int64 }

// A Lease is one turn's share of a Budget.
type Lease struct {
	budget *Budget
	limit  int
	size   int
}

const (
	leaseStep  = 32 << 10 // so that most events do not touch the shared counter
	largeLease = 1 << 20
)

// Lease returns an empty share of a budget of limit bytes.
func (b *Budget) Lease(limit int) *Lease { return &Lease{budget: b, limit: limit} }

// Cover grows the lease to n bytes, and reports whether the budget allows that. Large turns
// may fill only three quarters of it, so that they cannot crowd out ordinary ones, and an
// ordinary turn that has been let in is never ended for want of memory.
func (l *Lease) Cover(n int) bool {
	if n <= l.size {
		return true
	}
	more := n + leaseStep - l.size
	used := int(l.budget.used.Add(int64(more)))
	if n > largeLease && used > l.limit-l.limit/4 || l.size == 0 && used > l.limit {
		l.budget.used.Add(int64(-more))
		return false
	}
	l.size += more
	return true
}

// Release gives the share back.
func (l *Lease) Release() {
	l.budget.used.Add(int64(-l.size))
	l.size = 0
}
