package journal

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/wholecall/wholecall"
)

// Errors of Get.
var (
	ErrNotFound  = errors.New("no such turn")
	ErrAmbiguous = errors.New("more than one turn")
)

// A Reader queries a journal, which other processes may be writing. It is safe for concurrent use.
type Reader struct {
	backend backend
	db      *sql.DB
	target  string // redacted
}

// OpenReader opens a journal for queries. It creates nothing, and reads an older schema as it is.
func OpenReader(ctx context.Context, target string) (*Reader, error) {
	b, err := newBackend(target)
	if err != nil {
		return nil, describe(target, err)
	}
	r := &Reader{backend: b, db: b.open(false), target: Redact(target)}
	version, err := schemaVersion(ctx, b, r.db, migrations)
	switch {
	case err != nil:
		err = describe(target, err)
	case version == 0:
		err = fmt.Errorf("%w at %s", ErrNoJournal, r.target)
	default:
		return r, nil
	}
	return nil, errors.Join(err, r.Close())
}

// Close closes the database.
func (r *Reader) Close() error { return describe(r.target, r.db.Close()) }

// Get returns the turn that has an id, or else the only one whose id starts that
// way, with its Wire if that was kept.
func (r *Reader) Get(ctx context.Context, id string) (*wholecall.Report, error) {
	prefix := labelName(strings.ToLower(strings.TrimSpace(id)))
	var ids []string
	err := eachRow(ctx, r.db, `SELECT id FROM wholecall_turns WHERE id >= $1 AND id < $2 ORDER BY id LIMIT 2`,
		[]any{prefix, prefix + "\U0010FFFF"}, func(rows *sql.Rows) error {
			ids = append(ids, "")
			return rows.Scan(&ids[len(ids)-1])
		})
	switch {
	case err != nil:
		return nil, describe(r.target, err)
	case len(ids) == 0 || prefix == "":
		return nil, fmt.Errorf("%w: %q", ErrNotFound, prefix)
	case len(ids) > 1 && ids[0] != prefix:
		return nil, fmt.Errorf("%w starts with %q, such as %s and %s", ErrAmbiguous, prefix, labelName(ids[0]), labelName(ids[1]))
	}
	return r.load(ctx, ids[0])
}

func (r *Reader) load(ctx context.Context, id string) (*wholecall.Report, error) {
	var summary, wire []byte
	err := r.db.QueryRowContext(ctx, `SELECT report, wire FROM wholecall_turns WHERE id = $1`, id).Scan(&summary, &wire)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, fmt.Errorf("%w: %q", ErrNotFound, id)
	}
	if err != nil {
		return nil, describe(r.target, err)
	}
	stored, err := unpackSummary(id, summary)
	if err == nil && wire != nil {
		stored.Wire, err = unpackWire(id, wire)
	}
	if err != nil {
		return nil, err
	}
	return stored.Report, nil
}

// All yields every turn that f selects, whatever its Limit, newest first and with
// its Wire. It holds one Wire at a time and no lock between turns. It goes on after
// a *DamageError, and ends after any other error.
func (r *Reader) All(ctx context.Context, f Filter) iter.Seq2[*wholecall.Report, error] {
	return func(yield func(*wholecall.Report, error) bool) {
		f.Limit = 512
		for {
			rows, next, err := r.page(ctx, f)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, row := range rows {
				report, err := row.report, row.damage
				if row.captured {
					report, err = r.load(ctx, row.id)
				}
				if errors.Is(err, ErrNotFound) {
					continue // it expired just now
				}
				if _, damaged := errors.AsType[*DamageError](err); !yield(report, err) || err != nil && !damaged {
					return
				}
			}
			if next == "" {
				return
			}
			f.Cursor = next
		}
	}
}
