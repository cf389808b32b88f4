package web

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/wholecall/wholecall"
)

// maxHeld is the most held calls, and the most waiting turns, that are shown at once.
const maxHeld = 12

type heldCalls struct {
	Calls []wholecall.HeldCall `json:"calls"` // the oldest ones
	Total int                  `json:"total"`
	Now   time.Time            `json:"now"` // the browser's clock may differ

	// Waiting are the oldest open turns that hold no call. One that is not streamed holds none until its end.
	Waiting      []wholecall.OpenTurn `json:"waiting"`
	WaitingTotal int                  `json:"waiting_total"`
}

func (s Sources) held(*http.Request) (any, error) {
	calls, waiting := []wholecall.HeldCall{}, []wholecall.OpenTurn{}
	if s.Open != nil {
		waiting = append(waiting, s.Open()...)
	}
	if s.Held != nil {
		calls = append(calls, s.Held()...)
	}
	holding := make(map[string]bool)
	for _, call := range calls {
		holding[call.Turn] = true
	}
	waiting = slices.DeleteFunc(waiting, func(turn wholecall.OpenTurn) bool { return holding[turn.ID] })
	slices.SortStableFunc(calls, func(a, b wholecall.HeldCall) int { return strings.Compare(a.Turn, b.Turn) })
	slices.SortFunc(waiting, func(a, b wholecall.OpenTurn) int { return strings.Compare(a.ID, b.ID) })
	return heldCalls{
		Calls: calls[:min(len(calls), maxHeld)], Total: len(calls), Now: time.Now(),
		Waiting: waiting[:min(len(waiting), maxHeld)], WaitingTotal: len(waiting),
	}, nil
}
