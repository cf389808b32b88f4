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

// blameRules say whom a turn's faults count against. What a turn added to the totals is subtracted when
// it expires, so each stored turn names its rules, and those that have been released never change.
type blameRules int

const (
	// firstRules count each fault against everything that took part.
	firstRules blameRules = iota

	// currentRules count a fault only against what can have caused it.
	currentRules
)

func sharesOf(r *wholecall.Report, rules blameRules) []share {
	b := blames{byLabel: make(map[label]blame)}
	outcome := string(r.Outcome)
	b.note(byOutcome, outcome, r.Outcome != wholecall.Clean && !endedEarly(r), 0)
	b.note(byModel, r.Model, false, 0)
	b.note(byUpstream, r.Upstream, false, 0)
	for i, a := range r.Attempts {
		b.note(byOutcome, outcome, false, i+1)
		b.noteModel(r, i+1, false)
		b.note(byUpstream, a.Upstream, false, i+1)
	}
	for _, c := range r.Calls {
		b.note(byTool, c.Name, false, 0)
	}
	for _, f := range r.Faults {
		faulty, origin := !isOwnError(r, f), Origin(r, f)
		upstream, model, tool := !isCured(r, f), !isCured(r, f), true
		if rules != firstRules {
			upstream = origin == wholecall.FromProvider || origin == wholecall.FromModel
			model, tool = upstream && !isOutage(f), origin != wholecall.FromClient
		}
		b.note(byOutcome, outcome, faulty, 0)
		b.note(byFault, f.Kind, faulty, f.Attempt)
		b.note(byOrigin, string(origin), faulty, f.Attempt)
		b.note(byTool, f.Tool, faulty && tool, f.Attempt)
		if 1 <= f.Attempt && f.Attempt <= len(r.Attempts) { // a fault in the request is no model's or upstream's
			b.noteModel(r, f.Attempt, faulty && model)
			b.note(byUpstream, r.Attempts[f.Attempt-1].Upstream, faulty && upstream, f.Attempt)
		}
	}
	shares := make([]share, len(b.order))
	for i, l := range b.order {
		shares[i] = share{l, b.byLabel[l].counts(r)}
		if rules != firstRules {
			shares[i].acquit(r, b.byLabel[l])
		}
	}
	return shares
}

// isOutage reports whether f kept a reply from arriving, and so says nothing of the model.
func isOutage(f wholecall.Fault) bool {
	switch f.Kind {
	case wholecall.FaultConnectFailed, wholecall.FaultHTTPError, wholecall.FaultInBandError, wholecall.FaultNotTheAPI,
		wholecall.FaultCutStream, wholecall.FaultStall, wholecall.FaultUnreadableEvent:
		return true
	}
	return false
}

// acquit takes out of s what its label cannot help. A provider's error is not a model's or a tool's, and a
// rejected request is not the upstream's. A model is not rated on a turn in which none of its replies arrived.
func (s *share) acquit(r *wholecall.Report, b blame) {
	switch s.dimension {
	case byTool:
		s.Failed = 0
	case byUpstream:
		if slices.ContainsFunc(r.Faults, func(f wholecall.Fault) bool { return isOwnError(r, f) && f.Origin != wholecall.FromProvider }) {
			s.Failed = 0
		}
	case byModel:
		s.Failed = 0
		arrived := func(n int) bool {
			return !slices.ContainsFunc(r.Faults, func(f wholecall.Fault) bool { return f.Attempt == n && isOutage(f) })
		}
		if !b.faulty && !slices.ContainsFunc(b.attempts, arrived) {
			s.Unrated = 1
		}
	}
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

// noteModel notes the model of attempt n. A model that no attempt asked for is an alias, and stands for them all.
func (b *blames) noteModel(r *wholecall.Report, n int, faulty bool) {
	a := r.Attempts[n-1]
	b.note(byModel, cmp.Or(a.Model, r.Model), faulty, n)
	if !slices.ContainsFunc(r.Attempts, func(a wholecall.Attempt) bool { return a.Model == "" }) {
		b.note(byModel, r.Model, faulty, n)
	}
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
