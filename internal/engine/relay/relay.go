// Package relay runs a turn over real connections. It makes the attempts, keeps
// the time and writes to the client; every decision is package turn's.
//
// One goroutine reads the upstream, feeds the turn and writes the result, with no
// hand-off in between. One timer for each turn sends keep-alives and ends stalls.
package relay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/turn"
	"github.com/wholecall/wholecall/internal/wire/credential"
	"github.com/wholecall/wholecall/internal/wire/tape"
	"github.com/wholecall/wholecall/policy"
)

// A Job is one turn to be relayed.
type Job struct {
	turn.Setup
	ID string

	In      *http.Request // read-only; its body has been read
	Path    string        // escaped and spelled as in In, without a route's prefix
	Encoded []byte        // In's body as it came, if it was compressed and is not changed
	Changed bool          // the Request's body differs from In's
	Healed  bool          // in its history

	Upstreams []*Upstream
	Socket    http.RoundTripper // if not nil, it carries the attempts to the first upstream, and dials by itself

	Secrets func() credential.Secrets
	Ended   func(*turn.Record) // called before the client is told, and so before it can ask again

	KeepAlive, Silence time.Duration
	Lease              *Lease
	Capture            int  // how many bytes of each body to record
	CaptureClean       bool // they are wanted even if the turn is clean
}

// Change gives the Job a copy of its Request that has another body.
func (j *Job) Change(body []byte) {
	j.Request, j.Encoded, j.Changed = new(*j.Request), nil, true
	j.Request.Body = core.NewBody(body)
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

	rejection *rejection // its HTTP error, if it got one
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
	Start     time.Time
	result    Result
	upstreams []*Upstream // the one in use, then the fallbacks that are left
	client    client
	watch     watch

	unread       io.ReadCloser // a finished response whose HTTP framing has not yet ended
	cancelUnread context.CancelCauseFunc

	state sync.Mutex // guards turn and the Request's tools. It is never held across I/O, and is taken after client.mu.
	turn  *turn.Turn
}

// New prepares to answer job on w.
func New(job Job, w http.ResponseWriter) *Relay {
	r := &Relay{Job: job, Start: time.Now(), upstreams: ready(job.Upstreams)}
	r.turn = turn.New(job.Setup, job.ID, len(r.upstreams)-1)
	r.client = client{w: w, control: http.NewResponseController(w), sent: &r.result.Sent}
	r.result.Sent.Tape.Limit = job.Capture
	return r
}

// Run relays the turn, and returns when the client's last byte is written. Cancelling ctx
// abandons it, but with the cause http.ErrServerClosed the client is told. Close must follow.
func (r *Relay) Run(ctx context.Context) *Result {
	r.startWatch()
	crash := catch(func() { r.follow(ctx) })
	switch {
	case crash != nil:
		r.abort(core.Fault{Kind: core.Internal, Detail: crash.Error()})
	case errors.Is(context.Cause(ctx), http.ErrServerClosed):
		r.abort(core.Fault{Kind: core.Shutdown, Detail: "the turn outlasted the drain"})
	}
	r.stopWatch()

	r.state.Lock()
	defer r.state.Unlock()
	r.result.Gone = r.client.failed || r.turn.Record.Outcome == ""
	r.result.Sent.Broken = r.result.Gone || r.result.Abort
	r.turn.Abandon()
	r.result.Record, r.result.Status = r.turn.Record, r.client.status
	r.result.Record.Outcome = r.outcome()
	return &r.result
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

// follow takes the turn's steps, until it has ended or ctx has.
func (r *Relay) follow(ctx context.Context) {
	for step, ok := (turn.Step{Action: turn.Ask}), true; ok; {
		switch step.Action {
		case turn.Ask:
			if !sleep(ctx, max(backoff(step.Backoff), step.Wait)) {
				return
			}
			if step.NextUpstream {
				r.upstreams = r.upstreams[1:]
			}
			step, ok = r.attempt(ctx, step)
		case turn.Approve:
			var pending []policy.PendingCall
			for _, c := range step.Calls {
				pending = append(pending, policy.PendingCall{ID: c.ID, Name: c.Name, Arguments: string(c.Args), FreeForm: c.FreeForm})
			}
			denial := r.Policy.Approve(ctx, pending)
			if ctx.Err() != nil {
				return
			}
			step = r.conclude(func() turn.Step { return r.turn.Approved(denial) })
		default:
			return
		}
		ok = ok && !r.client.hasFailed()
	}
}

// abort ends the turn for a reason of the guard's own, unless it has ended. Where
// the client cannot be told, its connection is broken, so that it sees no clean end.
func (r *Relay) abort(fault core.Fault) (step turn.Step) {
	c := &r.client
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended {
		return step
	}
	if r.Policy.Hold == policy.HoldNone && c.status != 0 {
		c.ended, r.result.Abort = true, true
	}
	crash := catch(func() { step = r.move(func() turn.Step { return r.turn.Abort(fault) }) })
	r.result.Abort = r.result.Abort || crash != nil
	return step
}

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, pause time.Duration) bool {
	if pause <= 0 {
		return true
	}
	select {
	case <-time.After(pause):
		return true
	case <-ctx.Done():
		return false
	}
}

// backoff returns the nth pause: about a quarter of a second at first, doubling up to eight.
func backoff(n int) time.Duration {
	if n == 0 {
		return 0
	}
	mean := 250 * time.Millisecond << min(n-1, 5)
	return mean/2 + rand.N(mean)
}

// advance runs one move of the turn, and then writes whatever that produced.
func (r *Relay) advance(move func() turn.Step) turn.Step {
	r.client.mu.Lock()
	defer r.client.mu.Unlock()
	return r.move(move)
}

// conclude is advance for a move after which the turn may ask again.
func (r *Relay) conclude(move func() turn.Step) turn.Step {
	return r.advance(func() turn.Step {
		r.turn.BudgetSpent = !r.upstreams[0].health.mayRetry()
		return move()
	})
}

// outputs holds buffers for the client's bytes, which a turn needs only for a moment.
var outputs = sync.Pool{New: func() any { return new([]byte) }}

const maxPooledOutput = 64 << 10

// move is advance for a caller that holds client.mu.
func (r *Relay) move(move func() turn.Step) (step turn.Step) {
	out := outputs.Get().(*[]byte)
	func() {
		r.state.Lock()
		defer r.state.Unlock()
		r.turn.Lend(*out)
		step = move()
		*out = r.turn.Take()
	}()
	if step.Action == turn.Finish || step.Action == turn.Forward || step.Action == turn.Refuse {
		r.Ended(&r.turn.Record)
	}
	r.write(step, *out)
	if step.Action == turn.Finish {
		r.writeRest(r.turn.Rest())
	}
	if cap(*out) <= maxPooledOutput {
		outputs.Put(out)
	}
	return step
}

func (r *Relay) outcome() string {
	if r.Healed && r.turn.Record.Outcome == turn.Clean {
		return turn.Mended
	}
	return r.turn.Record.Outcome
}

// Holding calls visit for each call that is being held, with the attempt counted from 1.
// Another goroutine may call it.
func (r *Relay) Holding(visit func(attempt int, call turn.HeldCall)) {
	r.state.Lock()
	defer r.state.Unlock()
	for _, call := range r.turn.Holding() {
		visit(len(r.turn.Record.Attempts), call)
	}
}
