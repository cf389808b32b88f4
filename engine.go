package wholecall

import (
	"cmp"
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
	"github.com/wholecall/wholecall/internal/wire/credential"
)

// An engine is what Proxy and Transport share: everything but where a request
// comes from and where it goes. The zero value is ready.
type engine struct {
	schemas       schema.Cache
	memory        relay.MemoryBudget
	conversations relay.Conversations
	observing     observing
	open          sync.Map // the *relay.Relay of each open turn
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
	job := e.newJob(t, p)
	if !to.isEmpty() && (p.capture.Faults || p.capture.All) {
		job.Capture, job.CaptureClean = maxCapture, p.capture.All
	}
	conversation := relay.Conversation{Shape: t.dialect.History, Request: t.request, Server: cmp.Or(p.upstreams[0].Name, t.in.URL.Host)}
	known := e.conversations.Recall(conversation)
	if known.IsRetry { // the client makes the further attempts
		job.Policy = new(*p.Policy)
		job.Policy.Attempts, job.Request.IsRetry = 1, true
	}
	changes := prepareRequest(&job, p.Policy, known.Cures)
	job.Ended = func(record *turn.Record) { e.conversations.Learn(conversation, known, record) }

	r := relay.New(job, w)
	defer r.Close()
	e.open.Store(r, nil)
	defer e.open.Delete(r)
	result := r.Run(ctx)
	if !to.isEmpty() {
		e.tell(to, newReport(t, p, changes, result))
	}
	return result.Abort
}

func (e *engine) newJob(t *intake, p setup) relay.Job {
	return relay.Job{
		Setup: turn.Setup{Dialect: t.dialect.Dialect, Request: t.request, Policy: p.Policy, Schemas: &e.schemas, History: t.dialect.History},
		ID:    t.id, In: t.in, Path: t.path, Encoded: t.raw, Upstreams: p.upstreams, Socket: p.socket,
		KeepAlive: p.KeepAlive, Silence: p.Limits.Silence, Lease: t.lease,
		Secrets: func() credential.Secrets { return secretsOf(t, p) },
	}
}

// prepareRequest makes the changes that a request gets before its first attempt, and returns those to its history.
func prepareRequest(job *relay.Job, s *Policy, cures []core.Cure) (changes []history.Change) {
	if s.Hold == HoldNone || job.Request.BodySigned {
		return nil
	}
	if !s.KeepHistory {
		var body []byte
		if s.HealFirst {
			body, changes = history.Heal(job.History, job.Request.Body.JSON(), history.Options{DropErrors: s.DropErrors})
		} else {
			body, changes = history.DropErrors(job.History, job.Request.Body.JSON(), s.DropErrors)
		}
		for _, cure := range cures {
			cured, more := history.Cure(job.History, body, cure)
			body, changes = cured, append(changes, more...)
		}
		if len(changes) > 0 {
			job.Healed = true
			job.Change(body)
		}
	}
	if asker, ok := job.Dialect.(core.ResumeAsker); ok && s.Resume {
		in := job.In.Clone(job.In.Context())
		if body := asker.AskToResume(job.Request, in.Header); body != nil {
			job.Change(body)
			job.In, job.Request.Resumes = in, true
		}
	}
	return changes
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
		r.Holding(func(attempt int, call turn.HeldCall) {
			calls = append(calls, HeldCall{
				Turn: r.ID, Start: r.Start, Dialect: r.Dialect.Name(), Model: clip(r.Request.Model), Attempt: attempt, Tool: secrets.Hide(clip(call.Tool)),
				Bytes: len(call.Args), Preview: preview(call.Args, secrets),
			})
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
