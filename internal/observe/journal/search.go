package journal

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// maxMatches is how many names one part of a Partial filter may stand for.
const maxMatches = 500

// ErrTooVague is returned for a part of a name that too many names have.
var ErrTooVague = fmt.Errorf("more than %d names contain", maxMatches)

// A search is a condition on wholecall_turns. It walks the time index, but only
// across the hours in which the totals know the labels that it asks for.
type search struct {
	from, to int64
	labels   string // conditions, each after an AND
	args     []any
}

// bind adds an argument, and returns its place in the query.
func (s *search) bind(value any) string {
	s.args = append(s.args, value)
	return "$" + strconv.Itoa(len(s.args))
}

func (s *search) where() string {
	return " WHERE start >= " + s.bind(s.from) + " AND start < " + s.bind(s.to) + s.labels
}

// before is true of the turns that are older than p.
func (s *search) before(p position) string {
	return fmt.Sprintf("(start < %[1]s OR start = %[1]s AND id < %[2]s)", s.bind(p.start), s.bind(p.id))
}

// search leaves f's Cursor and Limit to its caller.
func (r *Reader) search(ctx context.Context, f Filter) (*search, error) {
	s := new(search)
	s.from, s.to = bounds(f.Since, f.Until)
	for _, wanted := range f.labels() {
		partial := f.Partial && wanted.dimension != byOutcome && wanted.dimension != byOrigin && !strings.Contains(f.Exact, string(wanted.dimension))
		labels, err := r.narrow(ctx, s, wanted, partial)
		if err != nil {
			return nil, describe(r.target, err)
		}
		if len(labels) > maxMatches {
			return nil, fmt.Errorf("%w %q", ErrTooVague, wanted.name)
		}
		either := []string{"FALSE"}
		for _, l := range labels {
			either = append(either, fmt.Sprintf("mask & %[1]s = %[1]s AND %[2]s(labels, %[3]s) > 0",
				s.bind(l.mask()), r.backend.syntax().position, s.bind("\n"+l.String()+"\n")))
		}
		s.labels += " AND (" + strings.Join(either[min(1, len(labels)):], " OR ") + ")"
	}
	return s, nil
}

// narrow returns the labels in s's time that match wanted, and shortens that time to the hours that have any.
func (r *Reader) narrow(ctx context.Context, s *search, wanted label, partial bool) (labels []label, err error) {
	query := `SELECT name, min(start), max(start + span) FROM wholecall_totals WHERE span = $1 AND dimension = $2 AND start > $3 AND start < $4`
	args := []any{spans[0], string(wanted.dimension), s.from - spans[0], s.to}
	if !partial {
		query, args = query+` AND name = $5`, append(args, wanted.name)
	}
	from, to, part := int64(endOfTime), int64(0), strings.ToLower(wanted.name)
	err = eachRow(ctx, r.db, query+` GROUP BY name`, args, func(rows *sql.Rows) error {
		var name string
		var first, last int64
		if err := rows.Scan(&name, &first, &last); err != nil {
			return err
		}
		if strings.Contains(strings.ToLower(name), part) {
			labels, from, to = append(labels, label{wanted.dimension, name}), min(from, first), max(to, last)
		}
		return nil
	})
	s.from, s.to = max(s.from, from), min(s.to, to)
	return labels, err
}

// Count returns how many turns f selects on all of its pages, and how many of those come before its Cursor.
func (r *Reader) Count(ctx context.Context, f Filter) (total, skipped int64, err error) {
	after, err := parseCursor(f.Cursor)
	if err != nil {
		return 0, 0, err
	}
	s, err := r.search(ctx, f)
	if err != nil {
		return 0, 0, err
	}
	query := `SELECT count(*), count(*) FILTER (WHERE NOT ` + s.before(after) + `) FROM wholecall_turns` + s.where()
	err = r.db.QueryRowContext(ctx, query, s.args...).Scan(&total, &skipped)
	return total, skipped, describe(r.target, err)
}

// Previous returns the Cursor of the page before f's, which is empty for the first page.
func (r *Reader) Previous(ctx context.Context, f Filter) (string, error) {
	after, err := parseCursor(f.Cursor)
	if err != nil {
		return "", err
	}
	s, err := r.search(ctx, f)
	if err != nil {
		return "", err
	}
	var p position
	s.from = max(s.from, after.start)
	query := `SELECT start, id FROM wholecall_turns` + s.where() + ` AND NOT ` + s.before(after) + ` ORDER BY start, id LIMIT 1 OFFSET ` + strconv.Itoa(f.Limit)
	if err = r.db.QueryRowContext(ctx, query, s.args...).Scan(&p.start, &p.id); errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	return p.cursor(), describe(r.target, err)
}
