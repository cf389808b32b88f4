package web

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/observe/journal"
)

const (
	pageSize  = 25
	maxGroups = 50 // of each kind, which is enough to rank them and to suggest filters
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
	Journal bool             `json:"journal"` // whether it is on
	Empty   bool             `json:"empty"`   // it holds no turn of any age
	Dropped uint64           `json:"dropped"`
	Stats   journal.Stats    `json:"stats,omitzero"`
	Buckets []journal.Bucket `json:"buckets,omitempty"`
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
	for _, groups := range []*[]journal.Group{&o.Stats.Faults, &o.Stats.Upstreams, &o.Stats.Models, &o.Stats.Tools} {
		*groups = (*groups)[:min(len(*groups), maxGroups)]
	}
	if o.Stats.Turns > 0 {
		return o, nil
	}
	newest, err := s.Journal.List(r.Context(), journal.Filter{Limit: 1})
	o.Empty = len(newest.Turns) == 0
	return o, err
}

type page struct {
	Turns []row  `json:"turns"`
	Next  string `json:"next,omitempty"`
}

// A row is a turn as the list shows it.
type row struct {
	ID       string            `json:"id"`
	Start    time.Time         `json:"start"`
	Duration time.Duration     `json:"duration_ns"`
	Model    string            `json:"model"`
	Upstream string            `json:"upstream"`
	Outcome  wholecall.Outcome `json:"outcome"`
	Status   int               `json:"status"`
	Attempts int               `json:"attempts"`
	Faults   []string          `json:"faults,omitempty"`
	Tools    []string          `json:"tools,omitempty"`
}

func (s Sources) turns(r *http.Request) (any, error) {
	out := page{Turns: []row{}}
	since, _, err := requestedRange(r)
	if err != nil || s.Journal == nil {
		return out, err
	}
	found, err := s.Journal.List(r.Context(), journal.Filter{
		Since:    since,
		Outcome:  wholecall.Outcome(r.FormValue("outcome")),
		Fault:    r.FormValue("fault"),
		Model:    r.FormValue("model"),
		Upstream: r.FormValue("upstream"),
		Tool:     r.FormValue("tool"),
		Limit:    pageSize,
		Cursor:   r.FormValue("before"),
	})
	if errors.Is(err, journal.ErrBadCursor) {
		return nil, &refusal{http.StatusBadRequest, `The "before" in this address names no page of turns.`}
	}
	out.Next = found.Next
	for _, turn := range found.Turns {
		out.Turns = append(out.Turns, row{
			ID: turn.ID, Start: turn.Start, Duration: turn.Duration, Model: turn.Model, Upstream: turn.Upstream,
			Outcome: turn.Outcome, Status: turn.Status, Attempts: len(turn.Attempts),
			Faults: turn.FaultKinds(), Tools: toolNames(turn),
		})
	}
	return out, err
}

// toolNames lists the tools that a turn delivered or had a fault in, each once.
func toolNames(turn *wholecall.Report) (names []string) {
	for _, call := range turn.Calls {
		names = append(names, call.Name)
	}
	for _, fault := range turn.Faults {
		if fault.Tool != "" {
			names = append(names, fault.Tool)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
