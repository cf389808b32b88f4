package web

import (
	"errors"
	"net/http"
	"time"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/observe/journal"
	"github.com/wholecall/wholecall/internal/offline/explain"
)

const pageSize = 25

type page struct {
	Turns    []row  `json:"turns"`
	Next     string `json:"next,omitempty"`
	Previous string `json:"previous,omitempty"` // empty if the page before is the first
}

// A row is a turn as the list shows it.
type row struct {
	ID       string            `json:"id"`
	Start    time.Time         `json:"start"`
	Duration time.Duration     `json:"duration_ns"`
	Outcome  wholecall.Outcome `json:"outcome"`
	Status   int               `json:"status"`
	Attempts int               `json:"attempts"`
	Faults   []string          `json:"faults,omitempty"`
	explain.Involved
}

func requestedFilter(r *http.Request) (journal.Filter, error) {
	since, _, err := requestedRange(r)
	return journal.Filter{
		Since:    since,
		Outcome:  wholecall.Outcome(r.FormValue("outcome")),
		Fault:    r.FormValue("fault"),
		Model:    r.FormValue("model"),
		Upstream: r.FormValue("upstream"),
		Tool:     r.FormValue("tool"),
		Partial:  r.FormValue("partial") != "",
		Exact:    r.FormValue("exact"),
		Limit:    pageSize,
		Cursor:   r.FormValue("before"),
	}, err
}

// blameFilter makes a refusal of an error that is the filter's, and not the journal's.
func blameFilter(err error) error {
	switch {
	case errors.Is(err, journal.ErrBadCursor):
		return &refusal{http.StatusBadRequest, `The "before" in this address names no page of turns.`}
	case errors.Is(err, journal.ErrTooVague):
		return &refusal{http.StatusBadRequest, "Type more of the name: " + err.Error() + "."}
	}
	return err
}

// A count places a page among all the turns that its filter selects. It has a
// route of its own, since it can take much longer than the page.
type count struct {
	First int64 `json:"first"` // from 1
	Last  int64 `json:"last"`
	Total int64 `json:"total"`
}

func (s Sources) count(r *http.Request) (any, error) {
	filter, err := requestedFilter(r)
	if err != nil || s.Journal == nil {
		return count{}, err
	}
	total, skipped, err := s.Journal.Count(r.Context(), filter)
	return count{skipped + 1, min(skipped+pageSize, total), total}, blameFilter(err)
}

func (s Sources) turns(r *http.Request) (any, error) {
	out := page{Turns: []row{}}
	filter, err := requestedFilter(r)
	if err != nil || s.Journal == nil {
		return out, err
	}
	found, err := s.Journal.List(r.Context(), filter)
	if err == nil && filter.Cursor != "" {
		out.Previous, err = s.Journal.Previous(r.Context(), filter)
	}
	out.Next = found.Next
	for _, turn := range found.Turns {
		out.Turns = append(out.Turns, row{
			ID: turn.ID, Start: turn.Start, Duration: turn.Duration,
			Outcome: turn.Outcome, Status: turn.Status, Attempts: len(turn.Attempts),
			Faults: turn.FaultKinds(), Involved: explain.InvolvedIn(turn),
		})
	}
	return out, blameFilter(err)
}
