// Package relay runs a turn over real connections. It makes the requests that the plan
// asks for, keeps the time, writes to the client and remembers what turns have taught.
//
// One goroutine reads the upstream, feeds the turn and writes the result, with no
// hand-off in between. One timer for each turn sends keep-alives and ends stalls.
package relay

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/assemble"
	"github.com/wholecall/wholecall/internal/engine/plan"
	"github.com/wholecall/wholecall/internal/engine/turn"
	"github.com/wholecall/wholecall/internal/wire/credential"
	"github.com/wholecall/wholecall/internal/wire/tape"
	"github.com/wholecall/wholecall/policy"
)

// A Job is one turn to be relayed. New fills in its Setup's Upstreams, Lessons and Header.
type Job struct {
	turn.Setup

	In      *http.Request // read-only but for its Header; its body has been read
	Path    string        // escaped and spelled as in In, without a route's prefix
	Encoded []byte        // In's body as it came, if it was compressed

	Route []*Upstream // the first upstream, and then its fallbacks
	// Socket, if not nil, carries the attempts to the first upstream, and dials by itself.
	// It may have the method MayRepeat, which reports whether it can make a further request in this turn.
	Socket http.RoundTripper

	Memory       *Memory
	Secrets      func() credential.Secrets
	Lease        *Lease
	Capture      int  // how many bytes of each body to record
	CaptureClean bool // they are wanted even if the turn is clean
}

// A Result is what came of a Job.
type Result struct {
	Record   turn.Record
	Status   int        // sent to the client; 0 if it went away first
	Gone     bool       // it went away before the end
	Abort    bool       // its connection must be broken, as the upstream's was
	Attempts []*Attempt // each has the entry of the same index in Record.Attempts
	Sent     Body
}

// An Attempt is one upstream request as the network saw it.
type Attempt struct {
	Upstream *Upstream
	Name     string // the upstream's
	Model    string // the one that was asked
	Start    time.Time
	Duration time.Duration
	Status   int
	Body

	resp        *http.Response
	head, plain []byte // where the response is no reply: the start of its body as it came, and decompressed
}

// A Body is a record of one response body.
type Body struct {
	ContentType string
	Tape        tape.Tape
	Broken      bool
}

// A Relay runs one Job.
type Relay struct {
	Job
	Start time.Time

	caller   caller      // who is asking, for all that is remembered
	ready    []*Upstream // those of Route that this turn may ask
	exchange exchange    // the latest request's connection
	watch    watch

	// Whoever moves the turn holds both locks, and lets go of them only in wait. That is Run, or
	// the timer for a keep-alive. state alone is also let go during a write, so that a slow client blocks no watcher.
	moving, state sync.Mutex
	turn          *turn.Turn
	first         plan.Step
	client        client
	result        Result
}

// New prepares to answer job on w.
func New(job Job, w http.ResponseWriter) *Relay {
	r := &Relay{Job: job, Start: time.Now(), caller: callerOf(&job)}
	r.ready = ready(job.Route, r.caller, job.Request.NamesState)
	for _, u := range r.ready {
		r.Upstreams = append(r.Upstreams, u.knownTo(r.caller))
	}
	r.Request.OnlyStreams = r.Request.OnlyStreams || job.Socket != nil
	r.Lessons, r.Header = job.Memory.recall(r.caller, &job), job.In.Header
	r.turn, r.first = turn.Start(r.Setup)
	r.client = client{w: w, control: http.NewResponseController(w), sent: &r.result.Sent}
	r.result.Sent.Tape.Limit = job.Capture
	return r
}

// Run relays the turn, and returns when the client's last byte is written. Cancelling ctx
// abandons it, but with the cause http.ErrServerClosed the client is told. Close must follow.
func (r *Relay) Run(ctx context.Context) *Result {
	r.lock()
	defer r.unlock()
	r.watch.begin(r.Start, r.Policy.KeepAlive, r.Policy.Limits.Silence, r.keepAlive)
	defer r.watch.stop()

	if crash := catch(func() { r.follow(ctx) }); crash != nil {
		r.abort(core.Fault{Kind: core.Internal, Detail: crash.Error()})
	} else if errors.Is(context.Cause(ctx), http.ErrServerClosed) {
		r.abort(core.Fault{Kind: core.Shutdown, Detail: "the turn outlasted the drain"})
	}
	if !r.exchange.reusable {
		r.exchange.hangUp()
	}

	r.result.Gone = r.client.failed || r.turn.Record.Outcome == ""
	if r.result.Gone {
		r.turn.Abandon()
	}
	r.client.ended, r.result.Sent.Broken = true, r.result.Gone || r.result.Abort
	r.result.Record, r.result.Status = r.turn.Record, r.client.status
	return &r.result
}

// follow takes the plan's steps, until the turn has ended or the client has gone.
func (r *Relay) follow(ctx context.Context) {
	for step, ok := r.first, true; ok && !r.client.failed; {
		switch {
		case step.Asks():
			step, ok = r.attempt(ctx, step)
		case step.Action == plan.Approve:
			step, ok = r.approve(ctx, step)
		default:
			r.Memory.learn(r.caller, &r.Job, &r.turn.Record) // before the client is told, and so before it can ask again
			r.result.Attempts[len(r.result.Attempts)-1].Upstream.learn(r.caller, r.turn.Record.Habits)
			r.answer()
			return
		}
	}
}

// approve puts whole calls to the program's hook. It reports false if ctx has ended.
func (r *Relay) approve(ctx context.Context, step plan.Step) (_ plan.Step, ok bool) {
	var pending []policy.PendingCall
	for _, c := range step.Verdict.Released() {
		pending = append(pending, policy.PendingCall{ID: c.ID, Name: c.Name, Arguments: string(c.Args), FreeForm: c.FreeForm})
	}
	var denial error
	r.wait(func() { denial = r.Policy.Approve(ctx, pending) })
	if ctx.Err() != nil {
		return step, false
	}
	return r.turn.Approved(denial), true
}

// abort ends the turn for a reason of the guard's own, unless it has ended. Where
// the client cannot be told, its connection is broken, so that it sees no clean end.
func (r *Relay) abort(fault core.Fault) {
	if r.client.ended {
		return
	}
	if r.Policy.Hold == policy.HoldNone && r.client.status != 0 {
		r.client.ended, r.result.Abort = true, true
	}
	crash := catch(func() {
		r.turn.Abort(fault)
		r.answer()
	})
	r.result.Abort = r.result.Abort || crash != nil
}

// catch keeps a panic from ending more than its own turn.
func catch(f func()) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	f()
	return nil
}

func (r *Relay) lock() {
	r.moving.Lock()
	r.state.Lock()
}

func (r *Relay) unlock() {
	r.state.Unlock()
	r.moving.Unlock()
}

// wait runs something that may take long. Meanwhile the timer can send keep-alives.
func (r *Relay) wait(slow func()) {
	r.unlock()
	defer r.lock()
	slow()
}

// pause waits before a request, and reports false if ctx ends first. A backoff
// is about a quarter of a second at first, and doubles up to eight.
func (r *Relay) pause(ctx context.Context, step plan.Step) bool {
	pause := step.Wait
	if step.Backoff > 0 {
		mean := 250 * time.Millisecond << min(step.Backoff-1, 5)
		pause = max(pause, mean/2+rand.N(mean))
	}
	if pause > 0 {
		r.wait(func() {
			select {
			case <-time.After(pause):
			case <-ctx.Done():
			}
		})
	}
	return ctx.Err() == nil
}

// Watch calls visit with the number of the attempt that is under way, counted from 1, and the
// calls that it holds, which are valid only meanwhile. Another goroutine may call it.
func (r *Relay) Watch(visit func(attempt int, calls []assemble.HeldCall)) {
	r.state.Lock()
	defer r.state.Unlock()
	visit(len(r.turn.Record.Attempts), r.turn.Holding())
}
