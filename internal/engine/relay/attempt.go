package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/judge"
	"github.com/wholecall/wholecall/internal/engine/plan"
	"github.com/wholecall/wholecall/internal/wire/coding"
	"github.com/wholecall/wholecall/policy"
)

const (
	readSize  = 4 << 10 // as much as net/http reads at once
	drainTime = 50 * time.Millisecond
)

var buffers = sync.Pool{New: func() any { return new([readSize]byte) }}

// An exchange is the connection of one upstream request.
type exchange struct {
	cancel   context.CancelCauseFunc
	unlink   func() bool // stops the client's going from cancelling it
	body     io.ReadCloser
	reusable bool // its response is complete and healthy, though its HTTP framing may not have ended
}

func (e *exchange) hangUp() {
	if e.body != nil {
		e.body.Close()
	}
	if e.cancel != nil {
		e.unlink()
		e.cancel(nil)
	}
	*e = exchange{}
}

// Close gives the upstream a moment to end its response, so that the connection is back in
// the pool before the client, which already has every event, sends its next request.
func (r *Relay) Close() {
	if e := r.exchange; e.reusable {
		deadline := time.AfterFunc(drainTime, func() { e.cancel(nil) })
		_, _ = io.CopyN(io.Discard, e.body, readSize) // a failure only costs the connection
		deadline.Stop()
	}
	r.exchange.hangUp()
}

// attempt makes the request that a step asks for, and returns the step after it. It reports false if the client has gone.
func (r *Relay) attempt(client context.Context, ask plan.Step) (step plan.Step, ok bool) {
	r.exchange.hangUp()
	u, isFirst := r.ready[ask.Upstream], len(r.result.Attempts) == 0
	owes := !isFirst && r.chargeRetry(u)
	if !r.pause(client, ask) {
		return step, false
	}
	a := &Attempt{Upstream: u, Name: cmp.Or(u.Name, r.In.URL.Host), Model: cmp.Or(u.Model, r.Request.Model), Start: time.Now()}
	a.Tape.Limit, r.result.Attempts = r.Capture, append(r.result.Attempts, a)
	defer func() { a.Duration = time.Since(a.Start) }()

	// The request outlives the client's only to read the last bytes of a finished response.
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(client))
	r.exchange = exchange{cancel: cancel, unlink: context.AfterFunc(client, func() { cancel(context.Canceled) })}
	r.watch.await(cancel)
	defer r.watch.heard()

	var mayHaveArrived bool
	var err error
	r.wait(func() { a.resp, mayHaveArrived, err = r.send(ctx, u, ask, !isFirst) }) //nolint:bodyclose // hangUp closes it
	if err == nil {
		a.Status, a.ContentType, r.exchange.body = a.resp.StatusCode, a.resp.Header.Get("Content-Type"), a.resp.Body
	}
	switch {
	case client.Err() != nil:
		return step, false
	case err != nil:
		a.Broken = true
		r.brief(u)
		step = r.turn.Unreachable(fmt.Errorf("%s: %w", a.Name, cmp.Or(context.Cause(ctx), err)), mayHaveArrived)
	case a.Status/100 != 2:
		r.readHead(a)
		r.brief(u)
		step = r.turn.HTTPError(stopOf(a.resp), a.plain)
	case isFirst && r.readReceipt(a):
		step = r.turn.Receipt()
	default:
		step, ok = r.readReply(ctx, a)
		if !ok {
			return step, false
		}
	}
	r.grade(a, owes, err != nil && !mayHaveArrived)
	return step, true
}

// brief tells the turn what only the network knows, before it plans the next step.
func (r *Relay) brief(u *Upstream) {
	socket, ok := r.Socket.(interface{ MayRepeat() bool })
	r.turn.BudgetSpent, r.turn.Stranded = !u.healthOf(r.caller).mayRetry(r.caller), ok && !socket.MayRepeat()
}

// chargeRetry reports whether a request to u will have to pay from the retry budget if it fails. One that
// follows an HTTP error pays at once, so that a burst of those cannot overdraw it. Retries of cut streams
// mostly succeed, however many there are at a time.
func (r *Relay) chargeRetry(u *Upstream) (owes bool) {
	before := r.result.Attempts[len(r.result.Attempts)-1]
	if before.Upstream == u && before.Status >= http.StatusInternalServerError {
		u.healthOf(r.caller).spend(r.caller)
		return false
	}
	return before.Upstream == u
}

// grade tells the upstream's health how an attempt went.
func (r *Relay) grade(a *Attempt, owes, unreachable bool) {
	record := r.turn.Record.Attempts[len(r.result.Attempts)-1]
	result := served
	switch {
	case unreachable:
		result = unreached
	case record.Ending == judge.EndFinal: // such as a spent quota, which no other upstream is asked about
	case a.Status == http.StatusTooManyRequests:
		result = limited
	case a.Status == 0 || a.Status >= http.StatusBadGateway:
		result = unavailable
	case a.Status >= 500 || a.Status/100 != 4 && slices.ContainsFunc(record.Faults, func(f core.Fault) bool { return f.Kind.Transport() }):
		result = failed
	}
	if owes && result != served {
		a.Upstream.healthOf(r.caller).spend(r.caller)
	}
	a.Upstream.healthOf(r.caller).record(r.caller, result, len(r.result.Attempts) == 1)
}

// releaseCost is how many copies of a held call exist while it is checked and written.
const releaseCost = 4

// readReply feeds a 2xx response to the turn, and writes what may be shown. It reports false if the client has gone.
func (r *Relay) readReply(ctx context.Context, a *Attempt) (step plan.Step, ok bool) {
	r.client.upstream = a.resp
	r.turn.Begin(a.ContentType)
	r.sendKeepAlive()

	encoding := a.resp.Header.Get("Content-Encoding")
	body, buffer := coding.Reader(encoding, a.resp.Body), buffers.Get().(*[readSize]byte)
	defer buffers.Put(buffer)
	forwardsAll := r.Policy.Hold == policy.HoldNone
	fixed := r.Request.Body.Len() + len(r.Encoded) + coding.Window(encoding)

	var err error
	for done, progress := false, -1; ; {
		if !r.Lease.Cover(fixed+releaseCost*r.turn.Footprint()+r.taped()) && !forwardsAll {
			a.Broken = true
			return r.turn.Abort(core.Fault{Kind: core.OverLimit, Limit: "memory", Detail: "the open turns have used up the memory budget"}), true
		}
		if err != nil || done && !forwardsAll {
			break
		}
		r.watch.listen(r.turn.Progress() != progress)
		progress = r.turn.Progress()
		var n int
		r.wait(func() { n, err = body.Read(buffer[:]) })
		r.watch.heard()
		a.Tape.Write(buffer[:n])
		done = n > 0 && r.turn.Feed(buffer[:n])
		if forwardsAll {
			r.write(buffer[:n])
		} else {
			r.write(r.turn.Take())
		}
		if r.client.failed {
			return step, false
		}
	}

	if cause := context.Cause(ctx); errors.Is(cause, context.Canceled) {
		a.Broken = true
		return step, false
	} else if err != nil && !errors.Is(err, io.EOF) {
		err, a.Broken, r.result.Abort = cmp.Or(cause, err), true, forwardsAll
	}
	r.brief(a.Upstream)
	step = r.turn.End(err)
	if err == nil && len(r.result.Attempts) == 1 && !step.Asks() && step.Action != plan.Refuse {
		r.exchange.reusable = r.exchange.unlink()
	}
	return step, true
}

func (r *Relay) taped() int {
	n := r.result.Sent.Tape.Size()
	for _, a := range r.result.Attempts {
		n += a.Tape.Size()
	}
	return n
}
