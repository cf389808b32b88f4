package journal

import (
	"context"
	"database/sql"
	"time"
)

// Writers that share a journal may have different limits, and one must not remove what another means to keep.
// So each notes its limits in the journal, with the time of its latest change. They hold for every turn up to then.

// A limit is a row of wholecall_limits.
type limit struct{ retention, maxBytes, until int64 }

// claim notes the store's own limits, and reads all that still hold, the longest retention first.
func (s *store) claim(ctx context.Context, tx *sql.Tx, now int64) error {
	if s.limits == nil {
		if err := s.inherit(ctx, tx, now); err != nil {
			return err
		}
	}
	if s.shortens {
		if err := s.shorten(ctx, tx); err != nil {
			return err
		}
	}
	_, err := tx.ExecContext(ctx, `DELETE FROM wholecall_limits WHERE retention < $1 - until OR retention = $2 AND max_bytes = $3`,
		now, int64(s.retention), s.maxBytes)
	if err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, insertLimit, int64(s.retention), s.maxBytes, now); err != nil {
		return err
	}
	s.limits = nil
	return eachRow(ctx, tx, `SELECT retention, max_bytes, until FROM wholecall_limits ORDER BY retention DESC`, nil, func(rows *sql.Rows) error {
		var l limit
		err := rows.Scan(&l.retention, &l.maxBytes, &l.until)
		s.limits = append(s.limits, l)
		return err
	})
}

const insertLimit = `INSERT INTO wholecall_limits VALUES ($1, $2, $3)`

// inherit stands in for the limits that older schemas did not note. Those were at least as generous as
// the turns that they left show, and they hold for one more week, in which their writer can claim them.
func (s *store) inherit(ctx context.Context, tx *sql.Tx, now int64) error {
	var claims int
	if err := tx.QueryRowContext(ctx, `SELECT count(*) FROM wholecall_limits`).Scan(&claims); err != nil || claims > 0 {
		return err
	}
	oldest, err := oldestStart(ctx, tx, 0)
	if err != nil {
		return err
	}
	size, err := s.size(ctx, tx)
	if age := now - oldest; err == nil && (age > int64(s.retention) || size > s.maxBytes) {
		_, err = tx.ExecContext(ctx, insertLimit, age+int64(DefaultRetention), 2*size, now)
	}
	return err
}

// shorten cuts the other writers' limits down to those of the store's that are not the defaults.
func (s *store) shorten(ctx context.Context, tx *sql.Tx) (err error) {
	if s.retention != DefaultRetention {
		_, err = tx.ExecContext(ctx, `UPDATE wholecall_limits SET retention = $1 WHERE retention > $1`, int64(s.retention))
	}
	if s.maxBytes != DefaultMaxBytes && err == nil {
		_, err = tx.ExecContext(ctx, `UPDATE wholecall_limits SET max_bytes = $1 WHERE max_bytes > $1`, s.maxBytes)
	}
	return err
}

// budget is the most generous size limit, less a part for SQLite's log and for other writers' batches.
func (s *store) budget() (bytes int64) {
	for _, l := range s.limits {
		bytes = max(bytes, l.maxBytes-l.maxBytes/8)
	}
	return bytes
}

// removeExpired removes some turns that have outlived every limit that holds for them.
// It returns when the next turn will have, or the zero time if there are no turns.
func (s *store) removeExpired(ctx context.Context, tx *sql.Tx, now int64) (next time.Time, err error) {
	var from int64 // the turns before it are under a longer retention
	for _, l := range s.limits {
		if _, err := s.removeOldest(ctx, tx, from, now-l.retention, stepBytes); err != nil {
			return next, err
		}
		oldest, err := oldestStart(ctx, tx, from)
		if err != nil {
			return next, err
		}
		if due := time.Unix(0, oldest).Add(time.Duration(l.retention)); oldest < endOfTime && (next.IsZero() || due.Before(next)) {
			next = due
		}
		from = max(from, l.until+1)
	}
	return next, nil
}
