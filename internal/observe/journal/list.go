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
	Model    string // the client's, or one that an upstream put in its place
	Upstream string // any that was tried
	Tool     string // one that was delivered or had a fault

	// Partial lets Fault, Model, Upstream and Tool match any part of a name, in either letter case.
	// Exact names those of them that must match whole all the same, as in "model,tool".
	Partial bool
	Exact   string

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
	after, err := parseCursor(f.Cursor)
	if err != nil {
		return nil, "", err
	}
	s, err := r.search(ctx, f)
	if err != nil {
		return nil, "", err
	}
	s.to = min(s.to, after.start+1)
	query := `SELECT start, id, report, length(wire) IS NOT NULL FROM wholecall_turns` + s.where() +
		` AND ` + s.before(after) + ` ORDER BY start DESC, id DESC LIMIT ` + strconv.Itoa(limit+1)
	err = eachRow(ctx, r.db, query, s.args, func(rows *sql.Rows) error {
		var turn listed
		var summary sql.RawBytes
		if err := rows.Scan(&turn.start, &turn.id, &summary, &turn.captured); err != nil {
			return err
		}
		stored, damage := unpackSummary(turn.id, summary)
		turn.report, turn.damage = stored.Report, damage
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
