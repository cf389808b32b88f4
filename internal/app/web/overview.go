package web

import (
	"cmp"
	"fmt"
	"net/http"
	"time"

	"github.com/wholecall/wholecall/internal/observe/journal"
)

const (
	maxGroups = 50 // of each kind, which is enough to suggest filters
	maxRanked = 500
)

// A timeRange is a stretch of time up to now, and the width of its chart's bars.
type timeRange struct{ length, step time.Duration }

const day = 24 * time.Hour

var timeRanges = map[string]timeRange{
	"15m": {15 * time.Minute, time.Minute},
	"1h":  {time.Hour, time.Minute},
	"24h": {day, 30 * time.Minute},
	"7d":  {7 * day, 3 * time.Hour},
	"30d": {30 * day, 12 * time.Hour},
}

// requestedRange returns where the request's time range starts, and its step. It starts
// with a whole step, so that the figures, the chart and the list cover the same turns.
func requestedRange(r *http.Request) (since time.Time, step time.Duration, err error) {
	name := cmp.Or(r.FormValue("range"), "24h")
	chosen, ok := timeRanges[name]
	if !ok {
		return since, 0, &refusal{http.StatusBadRequest, fmt.Sprintf("There is no range %q. Use 15m, 1h, 24h, 7d or 30d.", name)}
	}
	return time.Now().Add(-chosen.length).Truncate(chosen.step), chosen.step, nil
}

type overview struct {
	Journal  bool             `json:"journal"`            // whether it is on
	Empty    bool             `json:"empty"`              // it holds no turn of any age
	Prefixes []string         `json:"prefixes,omitempty"` // of the routes, if it is empty
	Dropped  uint64           `json:"dropped"`
	Stats    journal.Stats    `json:"stats,omitzero"`
	Buckets  []journal.Bucket `json:"buckets,omitempty"`

	Rankings map[string]ranking `json:"rankings,omitempty"` // by the name of their filter
}

type ranking struct {
	Worst []journal.Group `json:"worst"`
	Total int             `json:"total"`
}

func rank(groups []journal.Group) ranking {
	worst := journal.Worst(groups)
	return ranking{append([]journal.Group{}, worst[:min(len(worst), maxRanked)]...), len(groups)}
}

func (s Sources) overview(r *http.Request) (any, error) {
	since, step, err := requestedRange(r)
	if err != nil || s.Journal == nil {
		return overview{}, err
	}
	o := overview{Journal: true, Dropped: s.Journal.Dropped()}
	if o.Stats, err = s.Journal.Stats(r.Context(), since, time.Time{}); err != nil {
		return nil, err
	}
	if o.Buckets, err = s.Journal.Timeline(r.Context(), since, time.Time{}, step); err != nil {
		return nil, err
	}
	o.Rankings = map[string]ranking{"model": rank(o.Stats.Models), "upstream": rank(o.Stats.Upstreams), "tool": rank(o.Stats.Tools)}
	for _, groups := range []*[]journal.Group{&o.Stats.Faults, &o.Stats.Upstreams, &o.Stats.Models, &o.Stats.Tools} {
		*groups = (*groups)[:min(len(*groups), maxGroups)]
	}
	if o.Stats.Turns > 0 {
		return o, nil
	}
	newest, err := s.Journal.List(r.Context(), journal.Filter{Limit: 1})
	o.Empty = len(newest.Turns) == 0
	if o.Empty && s.Prefixes != nil {
		o.Prefixes = s.Prefixes()
	}
	return o, err
}
