package wholecall

import (
	"slices"
	"strings"
	"time"

	"github.com/wholecall/wholecall/internal/engine/assemble"
	"github.com/wholecall/wholecall/internal/engine/relay"
)

// An OpenTurn is a turn that has not ended, whether or not it holds a call.
type OpenTurn struct {
	ID      string    `json:"id"`
	Start   time.Time `json:"start"`
	Dialect string    `json:"dialect"`
	Model   string    `json:"model"`
	Stream  bool      `json:"stream"`
	Attempt int       `json:"attempt"` // counted from 1
}

// OpenTurns returns the turns that have not ended, oldest first.
func (p *Proxy) OpenTurns() []OpenTurn { return p.engine.openTurns() }

// OpenTurns returns the turns that have not ended, oldest first.
func (t *Transport) OpenTurns() []OpenTurn { return t.engine.openTurns() }

func (e *engine) openTurns() (turns []OpenTurn) {
	for key := range e.open.Range {
		r := key.(*relay.Relay)
		r.Watch(func(attempt int, _ []assemble.HeldCall) {
			turns = append(turns, OpenTurn{
				ID: r.ID, Start: r.Start, Dialect: r.Dialect.Name(), Model: clip(r.Request.Model), Stream: r.Request.Stream, Attempt: attempt,
			})
		})
	}
	slices.SortFunc(turns, func(a, b OpenTurn) int { return strings.Compare(a.ID, b.ID) })
	return turns
}
