package journal

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/wholecall/wholecall"
)

// The number of turns in a Page.
const (
	DefaultLimit = 50
	MaxLimit     = 10_000
)

// ErrBadCursor is returned for a Filter.Cursor that is no Page's Next.
var ErrBadCursor = errors.New("not a cursor")

// A Filter selects the turns that meet all of its fields. Zero fields select all.
type Filter struct {
	Since, Until time.Time // the turn began at or after Since, and before Until

	Outcome  wholecall.Outcome
	Fault    string // a kind
	Origin   wholecall.Origin
	Model    string
	Upstream string // any that was tried
	Tool     string // one that was delivered or had a fault

	Limit  int    // the default is DefaultLimit; more than MaxLimit counts as that
	Cursor string // the Next of the page before
}

func (f Filter) labels() (labels []label) {
	for _, l := range []label{
		{byOutcome, string(f.Outcome)}, {byFault, f.Fault}, {byOrigin, string(f.Origin)},
		{byModel, f.Model}, {byUpstream, f.Upstream}, {byTool, f.Tool},
	} {
		if l.name != "" {
			labels = append(labels, label{l.dimension, labelName(l.name)})
		}
	}
	return labels
}

// A Page is a part of a list of turns.
type Page struct {
	Turns []*wholecall.Report `json:"turns"`          // newest first, without their Wire
	Next  string              `json:"next,omitempty"` // the Cursor for older turns, if there are any
}

// List returns the newest turns that f selects. Of a damaged turn it gives the id,
// the start and a warning.
func (r *Reader) List(ctx context.Context, f Filter) (Page, error) {
	rows, next, err := r.page(ctx, f)
	page := Page{Turns: make([]*wholecall.Report, len(rows)), Next: next}
	for i, row := range rows {
		page.Turns[i] = row.report
		if row.damage != nil {
			page.Turns[i] = &wholecall.Report{ID: row.id, Start: time.Unix(0, row.start), Warnings: []string{row.damage.Error()}}
		}
	}
	return page, err
}

// A position is a turn's place in the order of time.
type position struct {
	start int64
	id    string
}

func (p position) cursor() string { return fmt.Sprintf("%d-%s", p.start, p.id) }

func parseCursor(cursor string) (position, error) {
	if cursor == "" {
		return position{start: endOfTime}, nil
	}
	digits, id, found := strings.Cut(cursor, "-")
	start, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || !found || start >= endOfTime || labelName(id) != id {
		return position{}, fmt.Errorf("%w: %q", ErrBadCursor, labelName(cursor))
	}
	return position{start, id}, nil
}

// A listed turn has either a report or damage.
type listed struct {
	position
	report   *wholecall.Report
	damage   error
	captured bool
}

func (r *Reader) page(ctx context.Context, f Filter) (turns []listed, next string, err error) {
	limit := min(f.Limit, MaxLimit)
	if limit <= 0 {
		limit = DefaultLimit
	}
	query, args, err := r.search(ctx, f)
	if err != nil {
		return nil, "", err
	}
	err = eachRow(ctx, r.db, query+" LIMIT "+strconv.Itoa(limit+1), args, func(rows *sql.Rows) error {
		var turn listed
		var summary sql.RawBytes
		if err := rows.Scan(&turn.start, &turn.id, &summary, &turn.captured); err != nil {
			return err
		}
		turn.report, turn.damage = unpackSummary(turn.id, summary)
		turns = append(turns, turn)
		return nil
	})
	if err != nil {
		return nil, "", describe(r.target, err)
	}
	if len(turns) > limit {
		return turns[:limit], turns[limit-1].cursor(), nil
	}
	return turns, "", nil
}

// search returns the query for f's turns. It walks the time index, but only across
// the hours in which the totals know all of f's labels.
func (r *Reader) search(ctx context.Context, f Filter) (query string, args []any, err error) {
	after, err := parseCursor(f.Cursor)
	if err != nil {
		return "", nil, err
	}
	from, to := bounds(f.Since, f.Until)
	var mask int64
	var exact strings.Builder
	var lines []any
	for _, l := range f.labels() {
		var first, last int64
		err := r.db.QueryRowContext(ctx, `SELECT coalesce(min(start), 0), coalesce(max(start + span), 0) FROM wholecall_totals
			WHERE span = $1 AND dimension = $2 AND name = $3`, spans[0], string(l.dimension), l.name).Scan(&first, &last)
		if err != nil {
			return "", nil, describe(r.target, err)
		}
		from, to, mask = max(from, first), min(to, last), mask|l.mask()
		lines = append(lines, "\n"+l.String()+"\n")
		fmt.Fprintf(&exact, " AND %s(labels, $%d) > 0", r.backend.syntax().position, 5+len(lines))
	}
	query = `SELECT start, id, report, length(wire) IS NOT NULL FROM wholecall_turns
		WHERE start >= $1 AND start < $2 AND mask & $3 = $3 AND (start < $4 OR id < $5)` + exact.String() + ` ORDER BY start DESC, id DESC`
	return query, append([]any{from, min(to, after.start+1), mask, after.start, after.id}, lines...), nil
}
