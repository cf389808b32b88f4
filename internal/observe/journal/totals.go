package journal

import (
	"context"
	"database/sql"
	"time"
)

// spans are the lengths of time over which totals are kept, longest first.
var spans = []int64{int64(time.Hour), int64(time.Minute)}

// inAnyDimension lets the database use the key of wholecall_totals for a range of time.
const inAnyDimension = `dimension IN ('outcome', 'fault', 'origin', 'upstream', 'model', 'tool')`

// Counts are sums over some turns.
type Counts struct {
	Turns   int64 `json:"turns"`
	Faulty  int64 `json:"faulty"`  // turns with a fault; in a Group, a fault of that group's
	Saved   int64 `json:"saved"`   // faulty turns that were mended or retried
	Refused int64 `json:"refused"` // faulty turns that were refused

	Failed  int64 `json:"failed"`  // turns that ended with a provider's own error, such as a wrong key or a rate limit
	Unrated int64 `json:"unrated"` // turns that are not faulty, but had no reply to judge either

	// What the discarded attempts took.
	WastedTokens int64         `json:"wasted_tokens"`
	WastedTime   time.Duration `json:"wasted_ns"`

	SavedTokens int64 `json:"saved_tokens"` // output that resuming did not have to write again
}

// Rated returns how many turns had a fault or were seen to have none.
func (c Counts) Rated() int64 { return c.Turns - c.Unrated }

// FaultRate returns the share of rated turns that were faulty, from 0 to 1.
func (c Counts) FaultRate() float64 { return float64(c.Faulty) / float64(max(c.Rated(), 1)) }

func (c *Counts) add(other Counts, sign int64) {
	c.Turns += sign * other.Turns
	c.Faulty += sign * other.Faulty
	c.Saved += sign * other.Saved
	c.Refused += sign * other.Refused
	c.Failed += sign * other.Failed
	c.Unrated += sign * other.Unrated
	c.SavedTokens += sign * other.SavedTokens
	c.WastedTokens += sign * other.WastedTokens
	c.WastedTime += time.Duration(sign) * other.WastedTime
}

// totals are changes to the rows of wholecall_totals.
type totals map[totalKey]*total

type totalKey struct {
	span, start int64
	label
}

type total struct {
	Counts
	bytes int64
}

var addTotals = insertion{
	into:    "wholecall_totals AS t (span, dimension, start, name, turns, faulty, saved, refused, wasted_tokens, wasted_time, bytes, failed, unrated, saved_tokens)",
	columns: 14,
	finally: `ON CONFLICT (span, dimension, start, name) DO UPDATE SET
		turns = t.turns + excluded.turns, faulty = t.faulty + excluded.faulty,
		saved = t.saved + excluded.saved, refused = t.refused + excluded.refused,
		wasted_tokens = t.wasted_tokens + excluded.wasted_tokens,
		wasted_time = t.wasted_time + excluded.wasted_time, bytes = t.bytes + excluded.bytes,
		failed = t.failed + excluded.failed, unrated = t.unrated + excluded.unrated,
		saved_tokens = t.saved_tokens + excluded.saved_tokens`,
}

// add counts one turn in, or with a negative sign out.
func (t totals) add(start int64, shares []share, bytes, sign int64) {
	for _, span := range spans {
		for _, s := range shares {
			key := totalKey{span, start - start%span, s.label}
			sum := t[key]
			if sum == nil {
				sum = new(total)
				t[key] = sum
			}
			sum.add(s.Counts, sign)
			sum.bytes += sign * bytes
		}
	}
}

func (t totals) values() []any {
	values := make([]any, 0, len(t)*addTotals.columns)
	for k, v := range t {
		values = append(values, k.span, string(k.dimension), k.start, k.name,
			v.Turns, v.Faulty, v.Saved, v.Refused, v.WastedTokens, int64(v.WastedTime), v.bytes, v.Failed, v.Unrated, v.SavedTokens)
	}
	return values
}

// A summation reads sums over exactly a range of time: whole hours and then whole
// minutes from the totals, and the seconds at either end from the turns themselves.
type summation struct {
	tx         *sql.Tx
	dimensions string // a condition on wholecall_totals

	// visit is told of sums that begin at start, and reach no further than the span that holds it.
	visit func(start int64, s share)
}

func (s summation) over(ctx context.Context, from, to int64, spans []int64) error {
	if from >= to {
		return nil
	}
	if len(spans) == 0 {
		return s.ofTurns(ctx, from, to)
	}
	span, shorter := spans[0], spans[1:]
	first, last := (from+span-1)/span*span, to/span*span
	if first >= last {
		return s.over(ctx, from, to, shorter)
	}
	if err := s.ofTotals(ctx, span, first, last); err != nil {
		return err
	}
	if err := s.over(ctx, from, first, shorter); err != nil {
		return err
	}
	return s.over(ctx, last, to, shorter)
}

func (s summation) ofTotals(ctx context.Context, span, from, to int64) error {
	version, err := knownVersion(s.tx.QueryRowContext(ctx, selectVersion), migrations)
	if err != nil {
		return err
	}
	added := `failed, unrated, saved_tokens`
	if version == 1 { // none of its turns adds to them
		added = `0, 0, 0`
	}
	return eachRow(ctx, s.tx, `SELECT start, dimension, name, turns, faulty, saved, refused, wasted_tokens, wasted_time, `+added+`
		FROM wholecall_totals WHERE span = $1 AND `+s.dimensions+` AND start >= $2 AND start < $3`,
		[]any{span, from, to}, func(rows *sql.Rows) error {
			var start int64
			var v share
			err := rows.Scan(&start, (*string)(&v.dimension), &v.name, &v.Turns, &v.Faulty, &v.Saved, &v.Refused,
				&v.WastedTokens, (*int64)(&v.WastedTime), &v.Failed, &v.Unrated, &v.SavedTokens)
			if err == nil {
				s.visit(start, v)
			}
			return err
		})
}

func (s summation) ofTurns(ctx context.Context, from, to int64) error {
	return eachRow(ctx, s.tx, `SELECT start, id, report FROM wholecall_turns WHERE start >= $1 AND start < $2`,
		[]any{from, to}, func(rows *sql.Rows) error {
			var p position
			var summary sql.RawBytes
			if err := rows.Scan(&p.start, &p.id, &summary); err != nil {
				return err
			}
			for _, share := range storedShares(p.id, summary) {
				s.visit(p.start, share)
			}
			return nil
		})
}
