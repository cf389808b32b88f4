package wholecall

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/assemble"
	"github.com/wholecall/wholecall/internal/engine/plan"
	"github.com/wholecall/wholecall/internal/engine/relay"
	"github.com/wholecall/wholecall/internal/engine/schema"
	"github.com/wholecall/wholecall/internal/engine/turn"
	"github.com/wholecall/wholecall/internal/wire/credential"
)

// An engine is what Proxy and Transport share: everything but where a request
// comes from and where it goes. The zero value is ready.
type engine struct {
	schemas   schema.Cache
	memory    relay.MemoryBudget
	lessons   relay.Memory
	observing observing
	open      sync.Map // the *relay.Relay of each open turn
}

// A setup says how one turn is to be run and reported.
type setup struct {
	*Policy
	upstreams []*relay.Upstream
	socket    http.RoundTripper // nil unless the turn came over a WebSocket
	observer  Observer
	capture   Capture
}

// maxCapture bounds each body that a Report carries.
const maxCapture = 64 << 20

// serve answers an intake on w, and reports whether the client's connection must then be broken.
func (e *engine) serve(ctx context.Context, w http.ResponseWriter, t *intake, p setup) (abort bool) {
	to := audienceOf(ctx, p.observer)
	defer to.settle(nil) // even a panic must not leave a Tracker waiting
	if t.refusal != nil {
		e.tell(to, turnAway(w, t))
		return false
	}
	job := relay.Job{
		Setup: turn.Setup{
			Setup: plan.Setup{Request: t.request, Policy: p.Policy},
			ID:    t.id, Dialect: t.dialect.Dialect, History: t.dialect.History, Schemas: &e.schemas,
		},
		In: t.in, Path: t.path, Encoded: t.raw, Route: p.upstreams, Socket: p.socket,
		Memory: &e.lessons, Lease: t.lease, Secrets: func() credential.Secrets { return secretsOf(t, p) },
	}
	if p.Resume { // it adds a header
		job.In = t.in.Clone(ctx)
	}
	if !to.isEmpty() && (p.capture.Faults || p.capture.All) {
		job.Capture, job.CaptureClean = maxCapture, p.capture.All
	}
	r := relay.New(job, w)
	defer r.Close()
	e.open.Store(r, nil)
	defer e.open.Delete(r)
	result := r.Run(ctx)
	if !to.isEmpty() {
		e.tell(to, newReport(t, p, result))
	}
	return result.Abort
}

// turnAway answers a request that no upstream will see.
func turnAway(w http.ResponseWriter, t *intake) *Report {
	f := core.Failure{
		Status:  t.refusal.status,
		Retry:   t.refusal.status == http.StatusServiceUnavailable || t.refusal.status == http.StatusRequestTimeout,
		Message: fmt.Sprintf("wholecall: %s. Turn %s.", t.refusal.detail, t.id),
	}
	w.Header().Set(TurnHeader, t.id)
	w.Header().Set(OutcomeHeader, string(Refused))
	if f.Status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	relay.WriteFailure(w, t.dialect, f)
	return refusalReport(t, f)
}

func (e *engine) held() (calls []HeldCall) {
	for key := range e.open.Range {
		r := key.(*relay.Relay)
		secrets := r.Secrets()
		r.Watch(func(attempt int, held []assemble.HeldCall) {
			for _, call := range held {
				calls = append(calls, HeldCall{
					Turn: r.ID, Start: r.Start, Dialect: r.Dialect.Name(), Model: clip(r.Request.Model), Attempt: attempt, Tool: secrets.Hide(clip(call.Tool)),
					Bytes: len(call.Args), Preview: preview(call.Args, secrets),
				})
			}
		})
	}
	slices.SortStableFunc(calls, func(a, b HeldCall) int { return strings.Compare(a.Turn, b.Turn) })
	return calls
}

// preview returns the end of a call's arguments. It looks further back for a secret that runs into it.
func preview(arguments []byte, secrets credential.Secrets) string {
	const shown, searched = 400, 8 << 10
	text := secrets.Hide(string(arguments[max(0, len(arguments)-searched):]))
	return strings.ToValidUTF8(text[max(0, len(text)-shown):], "")
}

// newTurnID returns nine letters of time and seven of chance. It has no digits
// because it goes into error messages, which some clients search for status codes.
func newTurnID(now time.Time) string {
	id, millis := make([]byte, 16), now.UnixMilli()
	for i := 8; i >= 0; i-- {
		id[i], millis = 'a'+byte(millis%26), millis/26
	}
	for i := 9; i < len(id); i++ {
		id[i] = 'a' + byte(rand.IntN(26))
	}
	return string(id)
}
