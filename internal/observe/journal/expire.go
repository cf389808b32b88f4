package journal

import (
	"context"
	"database/sql"
	"time"
)

// One step of expiry removes at most this many turns or bytes.
const (
	stepTurns = 1024
	stepBytes = 8 << 20
)

// makeRoom removes the oldest turns if writing more bytes would exceed the budget.
// It removes about twice what is written at most, which keeps up with any load;
// a journal that is far too large is left to expire.
func (s *store) makeRoom(ctx context.Context, tx *sql.Tx, bytes int64) error {
	s.room -= bytes
	if s.room > 0 {
		return nil
	}
	size, err := s.size(ctx, tx)
	if err != nil {
		return err
	}
	s.room = min((s.budget()-size-bytes)/2, s.maxBytes/256)
	for excess := min(size+bytes-s.budget(), 2*bytes); excess > 0; {
		freed, err := s.removeOldest(ctx, tx, 0, endOfTime, excess)
		if err != nil || freed == 0 {
			return err
		}
		excess -= freed
	}
	return nil
}

// expire removes some turns that are too old or too many. It returns when to call it
// again, which may be at once, or the zero time if there are no turns.
func (s *store) expire(ctx context.Context, now time.Time) (next time.Time, err error) {
	err = s.change(ctx, func(tx *sql.Tx) error {
		if next, err = s.removeExpired(ctx, tx, nanos(now)); err != nil {
			return err
		}
		size, err := s.size(ctx, tx)
		if err != nil {
			return err
		}
		if size > s.budget() {
			freed, err := s.removeOldest(ctx, tx, 0, endOfTime, min(stepBytes, size-s.budget()))
			if err != nil {
				return err
			}
			if freed > 0 {
				next = now
			}
		}
		return s.shrink(ctx, tx)
	})
	return next, err
}

// oldestStart returns the start of the oldest turn from a time on, or endOfTime if there is none.
func oldestStart(ctx context.Context, q querier, from int64) (start int64, err error) {
	err = q.QueryRowContext(ctx, `SELECT coalesce(min(start), $1) FROM wholecall_turns WHERE start >= $2`, int64(endOfTime), from).Scan(&start)
	return start, err
}

// removeOldest removes up to stepTurns turns that began in a range of time, until it
// has freed enough bytes, and takes them out of the totals.
func (s *store) removeOldest(ctx context.Context, tx *sql.Tx, from, before, enough int64) (freed int64, err error) {
	var last position
	sums := make(totals)
	err = eachRow(ctx, tx, `SELECT start, id, labels, report, coalesce(length(wire), 0) FROM wholecall_turns
		WHERE start >= $1 AND start < $2 ORDER BY start, id LIMIT $3`, []any{from, before, min(stepTurns, enough/rowOverhead+1)}, func(rows *sql.Rows) error {
		if freed >= enough {
			return nil
		}
		var labels, summary string
		var wireBytes int
		if err := rows.Scan(&last.start, &last.id, &labels, &summary, &wireBytes); err != nil {
			return err
		}
		size := rowSize(labels, summary, wireBytes)
		freed += size
		// What a damaged turn added goes when its minute and hour are over.
		sums.add(last.start, storedShares(last.id, []byte(summary)), size, -1)
		return nil
	})
	if err != nil || freed == 0 {
		return 0, err
	}
	_, err = tx.ExecContext(ctx, `DELETE FROM wholecall_turns WHERE start >= $1 AND start <= $2 AND (start < $2 OR id <= $3)`, from, last.start, last.id)
	if err != nil {
		return 0, err
	}
	if err := s.insertRows(ctx, tx, addTotals, sums.values()); err != nil {
		return 0, err
	}
	return freed, removeEmptyTotals(ctx, tx)
}

func removeEmptyTotals(ctx context.Context, tx *sql.Tx) error {
	oldest, err := oldestStart(ctx, tx, 0)
	if err != nil {
		return err
	}
	for _, span := range spans {
		_, err := tx.ExecContext(ctx, `DELETE FROM wholecall_totals WHERE span = $1 AND `+inAnyDimension+`
			AND start <= $2 AND (turns <= 0 OR start + span <= $2)`, span, oldest)
		if err != nil {
			return err
		}
	}
	return nil
}
