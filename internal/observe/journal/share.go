package journal

import (
	"cmp"
	"slices"
	"time"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/engine/turn"
)

// A share is what one turn adds to the sums of one of its labels.
type share struct {
	label
	Counts
}

// sharesOf must give the same answer for a report and for its stored summary, in
// every release, since that answer is subtracted again when the turn expires.
func sharesOf(r *wholecall.Report) []share {
	b := blames{byLabel: make(map[label]blame)}
	outcome := string(r.Outcome)
	b.note(byOutcome, outcome, r.Outcome != wholecall.Clean && !endedEarly(r), 0)
	b.note(byModel, r.Model, false, 0)
	b.note(byUpstream, r.Upstream, false, 0)
	for i := range r.Attempts {
		b.note(byOutcome, outcome, false, i+1)
		b.noteAttempt(r, i+1, false)
	}
	for _, c := range r.Calls {
		b.note(byTool, c.Name, false, 0)
	}
	for _, f := range r.Faults {
		faulty := !isOwnError(r, f)
		b.note(byOutcome, outcome, faulty, 0)
		b.note(byFault, f.Kind, faulty, f.Attempt)
		b.note(byOrigin, string(Origin(r, f)), faulty, f.Attempt)
		b.note(byTool, f.Tool, faulty, f.Attempt)
		if 1 <= f.Attempt && f.Attempt <= len(r.Attempts) { // a fault in the request is no model's or upstream's
			b.noteAttempt(r, f.Attempt, faulty && !isCured(r, f))
		}
	}
	shares := make([]share, len(b.order))
	for i, l := range b.order {
		shares[i] = share{l, b.byLabel[l].counts(r)}
	}
	return shares
}

// endedEarly reports whether a turn ended before its calls could be judged.
func endedEarly(r *wholecall.Report) bool {
	return r.Outcome == wholecall.Failed || r.Outcome == wholecall.Abandoned
}

// isOwnError reports whether f is only the provider's error, in a turn that passed it on.
func isOwnError(r *wholecall.Report, f wholecall.Fault) bool {
	return r.Outcome == wholecall.Failed && (f.Kind == wholecall.FaultHTTPError || f.Kind == wholecall.FaultInBandError)
}

// isCured reports whether f is a rejection that was answered with a cure.
func isCured(r *wholecall.Report, f wholecall.Fault) bool {
	return r.Outcome != wholecall.Failed && f.Kind == wholecall.FaultHTTPError &&
		1 <= f.Attempt && f.Attempt < len(r.Attempts) && r.Attempts[f.Attempt].Change == turn.ChangeCure
}

// Origin says whose fault f is, in the light of the whole turn: a request that needed a cure is the client's.
func Origin(r *wholecall.Report, f wholecall.Fault) wholecall.Origin {
	if isCured(r, f) {
		return wholecall.FromClient
	}
	return f.Origin
}

// blame is the part of a turn's trouble that goes with one label.
type blame struct {
	faulty   bool
	attempts []int // counted from 1
}

// blames holds the blame of each of a turn's labels.
type blames struct {
	order   []label
	byLabel map[label]blame
}

func (b *blames) note(d dimension, name string, faulty bool, attempt int) {
	if name == "" && d != byOutcome && d != byModel {
		return
	}
	l := label{d, labelName(name)}
	one, seen := b.byLabel[l]
	if !seen {
		b.order = append(b.order, l)
	}
	one.faulty = one.faulty || faulty
	if attempt > 0 && !slices.Contains(one.attempts, attempt) {
		one.attempts = append(one.attempts, attempt)
	}
	b.byLabel[l] = one
}

// noteAttempt notes who answered attempt n. A model that no attempt asked for is an alias, and stands for them all.
func (b *blames) noteAttempt(r *wholecall.Report, n int, faulty bool) {
	a := r.Attempts[n-1]
	b.note(byModel, cmp.Or(a.Model, r.Model), faulty, n)
	if !slices.ContainsFunc(r.Attempts, func(a wholecall.Attempt) bool { return a.Model == "" }) {
		b.note(byModel, r.Model, faulty, n)
	}
	b.note(byUpstream, a.Upstream, faulty, n)
}

// Larger figures are an upstream's nonsense, and could overflow a sum.
const (
	maxTokens      = 1 << 30
	maxAttemptTime = 24 * time.Hour
)

func tokens(n int) int64 { return int64(min(max(n, 0), maxTokens)) }

func (b blame) counts(r *wholecall.Report) Counts {
	c := Counts{Turns: 1}
	switch {
	case b.faulty:
		c.Faulty = 1
		switch r.Outcome {
		case wholecall.Mended, wholecall.Retried:
			c.Saved = 1
		case wholecall.Refused:
			c.Refused = 1
		}
	case endedEarly(r):
		c.Unrated = 1
	}
	if r.Outcome == wholecall.Failed {
		c.Failed = 1
	}
	for i, a := range r.Attempts {
		if !slices.Contains(b.attempts, i+1) {
			continue
		}
		c.SavedTokens += tokens(a.SavedTokens)
		if a.Discarded {
			c.WastedTokens += tokens(a.InputTokens) + tokens(a.OutputTokens)
			c.WastedTime += min(max(a.Duration, 0), maxAttemptTime)
		}
	}
	return c
}
