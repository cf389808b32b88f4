package journal

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/wholecall/wholecall"
)

// Stats are the sums over a range of time. In each list, the groups with the most
// faulty turns come first. A turn is in one group by outcome, and can be in several
// of the others.
type Stats struct {
	Counts
	Outcomes  []Group `json:"outcomes"`
	Faults    []Group `json:"faults"`
	Origins   []Group `json:"origins"`
	Upstreams []Group `json:"upstreams"` // a fault counts against the upstream whose attempt had it
	Models    []Group `json:"models"`    // and against the model that this attempt asked
	Tools     []Group `json:"tools"`
}

// A Group is the turns that share an outcome, a fault, a model or the like.
type Group struct {
	Name string `json:"name"`
	Counts
}

// Stats sums the turns that began at or after since and before until. A zero time sets no bound.
func (r *Reader) Stats(ctx context.Context, since, until time.Time) (Stats, error) {
	sums := make(map[label]Counts)
	from, to := bounds(since, until)
	err := transact(ctx, r.db, snapshot, func(tx *sql.Tx) error {
		return summation{tx, inAnyDimension, func(_ int64, s share) {
			sum := sums[s.label]
			sum.add(s.Counts, +1)
			sums[s.label] = sum
		}}.over(ctx, from, to, spans)
	})
	if err != nil {
		return Stats{}, describe(r.target, err)
	}
	return newStats(sums), nil
}

// NoStats returns the Stats of a journal without turns.
func NoStats() Stats { return newStats(nil) }

func newStats(sums map[label]Counts) Stats {
	stats := Stats{
		Outcomes: groups(sums, byOutcome), Faults: groups(sums, byFault), Origins: groups(sums, byOrigin),
		Upstreams: groups(sums, byUpstream), Models: groups(sums, byModel), Tools: groups(sums, byTool),
	}
	for _, g := range stats.Outcomes {
		stats.add(g.Counts, +1)
	}
	return stats
}

func groups(sums map[label]Counts, d dimension) []Group {
	list := []Group{}
	for l, counts := range sums {
		if l.dimension == d && counts.Turns > 0 {
			list = append(list, Group{l.name, counts})
		}
	}
	slices.SortFunc(list, func(a, b Group) int {
		return cmp.Or(cmp.Compare(b.Faulty, a.Faulty), cmp.Compare(b.Turns, a.Turns), cmp.Compare(a.Name, b.Name))
	})
	return list
}

// Worst returns groups with the highest fault rate first. Each is ranked as if it had some
// more healthy turns, so that one fault in one turn does not outrank 400 in 1,000.
func Worst(groups []Group) []Group {
	const benefitOfDoubt = 20
	rate := func(g Group) float64 { return float64(g.Faulty) / float64(g.Rated()+benefitOfDoubt) }
	return slices.SortedStableFunc(slices.Values(groups), func(a, b Group) int {
		return cmp.Or(cmp.Compare(rate(b), rate(a)), cmp.Compare(b.Failed, a.Failed))
	})
}

// A Bucket counts the turns of one step of a timeline.
type Bucket struct {
	Start    time.Time                   `json:"start"`
	Outcomes map[wholecall.Outcome]int64 `json:"outcomes"`
}

const maxBuckets = 20_000

// Timeline counts the outcomes from since up to until, in steps of a whole number
// of minutes. Buckets begin at multiples of step since 1970, oldest first, and
// empty ones are included. A zero since is the oldest turn's start, and a zero until is now.
func (r *Reader) Timeline(ctx context.Context, since, until time.Time, step time.Duration) ([]Bucket, error) {
	if step <= 0 || step%time.Minute != 0 {
		return nil, fmt.Errorf("a timeline's step must be a whole number of minutes, not %v", step)
	}
	width := int64(step)
	from, to := bounds(since, cmp.Or(until, time.Now()))
	buckets := []Bucket{}
	err := transact(ctx, r.db, snapshot, func(tx *sql.Tx) (err error) {
		if since.IsZero() {
			from, err = oldestStart(ctx, tx, 0)
		}
		if err != nil || from >= to {
			return err
		}
		first, last := from/width, (to-1)/width
		if last-first >= maxBuckets {
			return fmt.Errorf("steps of %v would make more than %d buckets", step, maxBuckets)
		}
		for n := first; n <= last; n++ {
			buckets = append(buckets, Bucket{time.Unix(0, n*width).UTC(), map[wholecall.Outcome]int64{}})
		}
		usable := slices.DeleteFunc(slices.Clone(spans), func(span int64) bool { return width%span != 0 })
		return summation{tx, `dimension = 'outcome'`, func(start int64, s share) {
			if s.dimension == byOutcome {
				buckets[start/width-first].Outcomes[wholecall.Outcome(s.name)] += s.Turns
			}
		}}.over(ctx, from, to, usable)
	})
	return buckets, describe(r.target, err)
}

func bounds(since, until time.Time) (from, to int64) {
	if until.IsZero() {
		return nanos(since), endOfTime
	}
	return nanos(since), nanos(until)
}
