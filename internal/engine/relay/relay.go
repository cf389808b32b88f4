// Package relay runs a turn over real connections. It makes the attempts, keeps
// the time and writes to the client; every decision is package turn's.
//
// One goroutine reads the upstream, feeds the turn and writes the result, with no
// hand-off in between. One timer for each turn sends keep-alives and ends stalls.
package relay

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/turn"
	"github.com/wholecall/wholecall/internal/wire/tape"
)

// A Job is one turn to be relayed.
type Job struct {
	turn.Setup
	ID string

	In      *http.Request // read-only; its body has been read
	Encoded []byte        // that body as it came, if it was compressed and is not healed
	Healed  bool
	Targets []*Target

	KeepAlive, Silence time.Duration
	Lease              *Lease
	Capture            int  // how many bytes of each body to record
	CaptureClean       bool // they are wanted even if the turn is clean
}

// A Result is what came of a Job.
type Result struct {
	turn.Record
	Status int  // sent to the client; 0 if it went away first
	Gone   bool // it went away before the end
	Abort  bool // its connection must be broken, as the upstream's was
	Trips  []*Trip
	Sent   Body
}

// A Trip is one attempt as the network saw it.
type Trip struct {
	Target   *Target
	Upstream string // its name
	Start    time.Time
	Duration time.Duration
	Status   int
	Body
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
	Start   time.Time
	result  Result
	targets []*Target // the one in use, then the fallbacks that are left
	client  client
	watch   watch

	unread       io.ReadCloser // a finished response whose HTTP framing has not yet ended
	cancelUnread context.CancelCauseFunc

	state sync.Mutex // guards turn and the Request's tools. It is never held across I/O, and is taken after client.mu.
	turn  *turn.Turn
}

// New prepares to answer job on w.
func New(job Job, w http.ResponseWriter) *Relay {
	r := &Relay{Job: job, Start: time.Now(), targets: ready(job.Targets)}
	r.turn = turn.New(job.Setup, job.ID, len(r.targets)-1)
	r.client = client{w: w, control: http.NewResponseController(w), sent: &r.result.Sent}
	r.result.Sent.Tape.Limit = job.Capture
	return r
}

// Run relays the turn, and returns when the client's last byte is written. Cancelling ctx
// abandons it. Close must follow.
func (r *Relay) Run(ctx context.Context) *Result {
	r.startWatch()
	if crash := catch(func() { r.attempts(ctx) }); crash != nil {
		fault := core.Fault{Kind: core.Internal, Detail: crash.Error()}
		r.result.Abort = catch(func() { r.advance(func() turn.Step { return r.turn.Abort(fault) }) }) != nil
	}
	r.stopWatch()

	r.state.Lock()
	defer r.state.Unlock()
	r.result.Gone = r.client.failed || r.turn.Record.Outcome == ""
	r.result.Sent.Broken = r.result.Gone || r.result.Abort
	r.turn.Abandon()
	r.result.Record, r.result.Status = r.turn.Record, r.client.status
	r.result.Outcome = r.outcome()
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

func (r *Relay) attempts(ctx context.Context) {
	for body := []byte(nil); ; {
		step, ok := r.attempt(ctx, body)
		if !ok || step.Action != turn.Ask {
			return
		}
		if body = step.Body; step.NextUpstream {
			r.targets = r.targets[1:]
		}
		if pause := max(backoff(step.Backoff), step.Wait); pause > 0 {
			select {
			case <-time.After(pause):
			case <-ctx.Done():
				return
			}
		}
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
	if r.write(step, *out); cap(*out) <= maxPooledOutput {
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
