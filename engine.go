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
	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/engine/relay"
	"github.com/wholecall/wholecall/internal/engine/schema"
	"github.com/wholecall/wholecall/internal/engine/turn"
)

// An engine is what Proxy and Transport share: everything but where a request
// comes from and where it goes. The zero value is ready.
type engine struct {
	schemas schema.Cache
	budget  relay.Budget
	open    sync.Map // the *relay.Relay of each open turn
}

// A plan says how one turn is to be run and reported.
type plan struct {
	*settings
	targets  []*relay.Target
	observer Observer
	capture  Capture
}

// maxCapture bounds each body that a Report carries.
const maxCapture = 64 << 20

// serve answers an intake on w, and reports whether the client's connection must then be broken.
func (e *engine) serve(ctx context.Context, w http.ResponseWriter, t *intake, p plan) (abort bool) {
	if t.refusal != nil {
		turnAway(w, t, p)
		return false
	}
	job := relay.Job{
		Setup: turn.Setup{Dialect: t.dialect.Dialect, Request: t.request, Policy: &p.turn, Schemas: &e.schemas, History: t.dialect.History},
		ID:    t.id, In: t.in, Encoded: t.raw, Targets: p.targets, KeepAlive: p.KeepAlive, Silence: p.Limits.Silence, Lease: t.lease,
	}
	if p.observer != nil && (p.capture.Faults || p.capture.All) {
		job.Capture, job.CaptureClean = maxCapture, p.capture.All
	}
	var changes []history.Change
	if !p.KeepHistory && p.Hold != HoldNone && !t.request.BodySigned {
		var body []byte
		if p.HealFirst {
			body, changes = history.Heal(t.dialect.History, t.request.Body.JSON(), history.Options{DropErrors: p.DropErrors})
		} else {
			body, changes = history.DropErrors(t.dialect.History, t.request.Body.JSON(), p.DropErrors)
		}
		if len(changes) > 0 {
			healed := *t.request
			healed.Body = core.NewBody(body)
			job.Request, job.Encoded, job.Healed = &healed, nil, true
		}
	}

	r := relay.New(job, w)
	defer r.Close()
	e.open.Store(r, nil)
	defer e.open.Delete(r)
	result := r.Run(ctx)
	if p.observer != nil {
		p.observer.Observe(newReport(t, p, changes, result))
	}
	return result.Abort
}

// turnAway answers a request that no upstream will see.
func turnAway(w http.ResponseWriter, t *intake, p plan) {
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
	if p.observer != nil {
		p.observer.Observe(refusalReport(t, f))
	}
}

func (e *engine) held() (calls []HeldCall) {
	const previewBytes = 400
	for key := range e.open.Range {
		r := key.(*relay.Relay)
		r.Holding(func(attempt int, call turn.HeldCall) {
			calls = append(calls, HeldCall{
				Turn: r.ID, Start: r.Start, Dialect: r.Dialect.Name(), Model: clip(r.Request.Model), Attempt: attempt, Tool: clip(call.Tool),
				Bytes: len(call.Args), Preview: strings.ToValidUTF8(string(call.Args[max(0, len(call.Args)-previewBytes):]), ""),
			})
		})
	}
	slices.SortStableFunc(calls, func(a, b HeldCall) int { return strings.Compare(a.Turn, b.Turn) })
	return calls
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
