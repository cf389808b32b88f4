package relay

import (
	"slices"
	"sync"
	"time"
)

// health says whether one model of an upstream is worth asking again. Each caller has an account of its own,
// since it can fail for one alone. Only while the upstream fails for everyone do they share one.
// The zero value is healthy.
type health struct {
	mu       sync.Mutex // guards the fields below
	accounts Recent[caller, account]
	shared   account
	failing  []caller // those for whom it has failed since it last served anyone
	isDown   bool     // it fails for everyone
}

// An account is what an upstream's latest attempts say about it.
type account struct {
	failures  int // in a row
	restUntil time.Time
	spent     int // of the retry budget. Retries that were under way together can overdraw it.
	spentAt   time.Time
}

// How an attempt went.
type grade uint8

const (
	served      grade = iota // its response arrived whole, whatever it said
	failed                   // a cut or a server error, which this very conversation may have caused
	limited                  // the caller has met a limit of its own
	unavailable              // the server or a gateway says so, or gave no response
	unreached                // no connection could be made
)

const (
	// An upstream that has fallbacks is left alone for a while once it has failed often enough in a row.
	restAfter = 3
	restFor   = 30 * time.Second

	// everyone is how many callers it must fail for, with none served in between, to count as down.
	everyone = 10
)

// The retry budget, in hundredths of a retry. Only a retry that fails in transport spends it.
// In an outage turns earn it back, which bounds the extra load at 15% of them, and so does time without retries.
const (
	retryCost     = 100
	retryBudget   = 30 * retryCost
	earnedByTurn  = 15
	earnedByReply = 100
	refillTime    = 2 * time.Second // earns one retry
)

func (u *Upstream) healthOf(c caller) *health {
	return u.health.Update(c.model, func(h *health) (*health, bool) {
		if h == nil {
			h = new(health)
		}
		return h, true
	})
}

// change applies a function to the account that holds for a caller, and returns that account. The caller holds mu.
func (h *health) change(c caller, change func(*account)) account {
	apply := func(a account) (account, bool) {
		if earned := int(time.Since(a.spentAt) / refillTime); earned > 0 && a.spent > 0 {
			a.earn(min(earned, retryBudget) * retryCost)
			a.spentAt = time.Now()
		}
		change(&a)
		return a, a.failures > 0 || a.spent > 0
	}
	if h.isDown {
		h.shared, _ = apply(h.shared)
		return h.shared
	}
	return h.accounts.Update(c, apply)
}

// earn gives some of the budget back, and forgives what was overdrawn.
func (a *account) earn(n int) { a.spent = max(0, min(a.spent, retryBudget)-n) }

// record notes how an attempt went, and whether it was its turn's first.
func (h *health) record(c caller, g grade, isFirst bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case g == served:
		h.failing, h.isDown, h.shared = nil, false, account{}
	case g == unreached:
		h.isDown = true
	case g != limited && !h.isDown && !slices.Contains(h.failing, c):
		h.failing = append(h.failing, c)
		h.isDown = len(h.failing) >= everyone
	case g == limited && h.isDown: // it says nothing about the others
		return
	}
	h.change(c, func(a *account) {
		if g == served {
			a.failures, a.restUntil = 0, time.Time{}
			a.earn(earnedByReply)
			return
		}
		if isFirst {
			a.spent = max(0, a.spent-earnedByTurn)
		}
		if g != failed || h.isDown {
			a.failures++
		}
		if a.failures >= restAfter {
			a.restUntil = time.Now().Add(restFor)
		}
	})
}

// spend charges the budget for a retry.
func (h *health) spend(c caller) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.change(c, func(a *account) { a.spent, a.spentAt = a.spent+retryCost, time.Now() })
}

func (h *health) look(c caller) account {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.change(c, func(*account) {})
}

func (h *health) mayRetry(c caller) bool { return h.look(c).spent+retryCost <= retryBudget }

// ready returns the upstreams that are not resting, or all of them if none is left.
// A request that names state at the first has only that one.
func ready(route []*Upstream, c caller, namesState bool) []*Upstream {
	if namesState || len(route) == 1 {
		return route[:1]
	}
	isResting := func(u *Upstream) bool { return time.Now().Before(u.healthOf(c).look(c).restUntil) }
	if awake := slices.DeleteFunc(slices.Clone(route), isResting); len(awake) > 0 {
		return awake
	}
	return route
}
