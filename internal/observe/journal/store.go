package journal

import (
	"context"
	"database/sql"
	"slices"
	"time"
)

// A store changes the database. Only one goroutine uses it.
type store struct {
	backend
	db        *sql.DB
	retention time.Duration
	maxBytes  int64
	shortens  bool // until its first change has succeeded

	limits []limit // of all writers, as of the latest change

	// statements is nil until prepare has succeeded.
	statements map[string]*sql.Stmt

	// room is how much more can be written before the size is measured again.
	room int64
}

var insertTurns = insertion{into: "wholecall_turns (id, start, mask, labels, report, wire)", columns: 6}

// prepare makes the database ready, unless it is known to be.
func (s *store) prepare(ctx context.Context) error {
	if s.statements != nil {
		return nil
	}
	if err := s.create(ctx, s.db, s.maxBytes); err != nil {
		return err
	}
	if err := migrate(ctx, s.backend, s.db, migrations); err != nil {
		return err
	}
	s.statements = make(map[string]*sql.Stmt)
	for _, text := range []string{selectVersion, insertTurns.text(1), addTotals.text(1)} {
		statement, err := s.db.PrepareContext(ctx, text)
		if err != nil {
			s.forget()
			return err
		}
		s.statements[text] = statement
	}
	return nil
}

// forget makes the next change start from nothing, since the database that
// comes back after a failure may be an empty one.
func (s *store) forget() {
	for _, statement := range s.statements {
		_ = statement.Close() // its connection may be gone
	}
	s.statements, s.room = nil, 0
}

// change runs do in a transaction that no other writer overlaps.
func (s *store) change(ctx context.Context, do func(*sql.Tx) error) error {
	if err := s.prepare(ctx); err != nil {
		return err
	}
	err := transact(ctx, s.db, nil, func(tx *sql.Tx) error {
		if err := s.lock(ctx, tx); err != nil {
			return err
		}
		// A newer wholecall may have migrated the database meanwhile.
		if _, err := knownVersion(tx.StmtContext(ctx, s.statements[selectVersion]).QueryRowContext(ctx), migrations); err != nil {
			return err
		}
		if err := s.claim(ctx, tx, nanos(time.Now())); err != nil {
			return err
		}
		return do(tx)
	})
	s.shortens = s.shortens && err != nil
	if err != nil {
		s.limits = nil
	}
	if err != nil && !s.badRecord(err) {
		s.forget()
	}
	return err
}

// insert writes all of batch or none of it, and removes old turns to make room.
func (s *store) insert(ctx context.Context, batch []record) error {
	values, sums, bytes := make([]any, 0, len(batch)*insertTurns.columns), make(totals), int64(0)
	for _, rec := range batch {
		var mask int64
		for _, share := range rec.shares {
			mask |= share.mask()
		}
		var wire any // NULL, which a nil slice is not for every driver
		if rec.wire != nil {
			wire = rec.wire
		}
		values = append(values, rec.id, rec.start, mask, rec.labels, rec.summary, wire)
		size := rowSize(rec.labels, rec.summary, len(rec.wire))
		sums.add(rec.start, rec.shares, size, +1)
		bytes += size
	}
	return s.change(ctx, func(tx *sql.Tx) error {
		if err := s.makeRoom(ctx, tx, bytes); err != nil {
			return err
		}
		if err := s.insertRows(ctx, tx, insertTurns, values); err != nil {
			return err
		}
		return s.insertRows(ctx, tx, addTotals, sums.values())
	})
}

func (s *store) insertRows(ctx context.Context, tx *sql.Tx, in insertion, values []any) error {
	if rows := s.syntax().rowsPerInsert; rows > 1 {
		for chunk := range slices.Chunk(values, rows*in.columns) {
			if _, err := tx.ExecContext(ctx, in.text(len(chunk)/in.columns), chunk...); err != nil {
				return err
			}
		}
		return nil
	}
	// The driver starts a goroutine for each statement that can be cancelled. The
	// transaction still ends with ctx.
	statement, ctx := tx.StmtContext(ctx, s.statements[in.text(1)]), context.WithoutCancel(ctx)
	for row := range slices.Chunk(values, in.columns) {
		if _, err := statement.ExecContext(ctx, row...); err != nil {
			return err
		}
	}
	return nil
}
