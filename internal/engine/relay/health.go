package relay

import (
	"slices"
	"sync"
	"time"
)

// health is what an upstream's latest attempts say about asking it again. The zero value is healthy.
type health struct {
	mu        sync.Mutex // guards the fields below
	failures  int        // in a row
	restUntil time.Time
	spent     int // of the retry budget. Retries that were under way together can overdraw it.
}

// An upstream that has fallbacks is left alone for a while once it has failed often enough in a row.
const (
	restAfter = 3
	restFor   = 30 * time.Second
)

// The retry budget, in hundredths of a retry. Only a retry that fails in transport spends it.
// In an outage turns alone earn it back, which bounds the extra load at 15% of them.
const (
	retryCost     = 100
	retryBudget   = 30 * retryCost
	earnedByTurn  = 15
	earnedByReply = 100
)

// record notes whether an attempt got a whole response, and whether it followed another to the same upstream.
func (h *health) record(ok, isRetry bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case ok:
		h.failures, h.restUntil, h.spent = 0, time.Time{}, max(0, h.spent-earnedByReply)
		return
	case isRetry:
		h.spent += retryCost
	default:
		h.spent = max(0, h.spent-earnedByTurn)
	}
	h.failures++
	if h.failures >= restAfter {
		h.restUntil = time.Now().Add(restFor)
	}
}

// spend charges the budget for a failed request that was no attempt.
func (h *health) spend() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.spent += retryCost
}

func (h *health) mayRetry() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.spent+retryCost <= retryBudget
}

func (u *Upstream) isResting() bool {
	u.health.mu.Lock()
	defer u.health.mu.Unlock()
	return time.Now().Before(u.health.restUntil)
}

// ready returns the upstreams that are not resting, or all of them if none is left.
func ready(upstreams []*Upstream) []*Upstream {
	if len(upstreams) > 1 {
		if awake := slices.DeleteFunc(slices.Clone(upstreams), (*Upstream).isResting); len(awake) > 0 {
			return awake
		}
	}
	return upstreams
}
