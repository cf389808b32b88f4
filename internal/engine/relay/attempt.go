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
	"github.com/wholecall/wholecall/internal/engine/turn"
	"github.com/wholecall/wholecall/internal/wire/coding"
	"github.com/wholecall/wholecall/policy"
)

const (
	readSize  = 4 << 10 // as much as net/http reads at once
	drainTime = 50 * time.Millisecond
)

var buffers = sync.Pool{New: func() any { return new([readSize]byte) }}

// attempt makes the upstream request that ask calls for, and reads its response. It reports false if client has ended.
func (r *Relay) attempt(client context.Context, ask turn.Step) (step turn.Step, ok bool) {
	a, isFirst := r.newAttempt(), len(r.result.Attempts) == 1

	// The request outlives the client's only to read the last bytes of a finished response.
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(client))
	unlink := context.AfterFunc(client, func() { cancel(context.Canceled) })
	var resp *http.Response
	finished := false
	defer func() {
		a.Duration = time.Since(a.Start)
		unlink()
		r.watch.await(nil)
		if finished {
			r.unread, r.cancelUnread = resp.Body, cancel
			return
		}
		if resp != nil {
			resp.Body.Close()
		}
		cancel(nil)
	}()

	r.watch.await(cancel)
	resp, mayHaveArrived, err := r.send(ctx, a.Upstream, ask, !isFirst) //nolint:bodyclose // closed above
	if err == nil {
		a.Status, a.ContentType = resp.StatusCode, resp.Header.Get("Content-Type")
	}
	switch {
	case client.Err() != nil:
		return step, false
	case err != nil:
		a.Broken = true
		err = fmt.Errorf("%s: %w", a.Name, cmp.Or(context.Cause(ctx), err))
		step = r.conclude(func() turn.Step { return r.turn.Unreachable(err, mayHaveArrived) })
	case resp.StatusCode/100 != 2:
		step = r.readError(resp, a)
	case isFirst && isReceipt(resp):
		step = r.passReceipt(resp, a)
	default:
		step, err = r.readResponse(ctx, resp, a)
		if errors.Is(err, errClientGone) {
			return step, false
		}
		finished = err == nil && isFirst && step.Action != turn.Ask && r.turn.Record.Outcome != turn.Refused
	}
	r.grade(a)
	return step, true
}

func (r *Relay) newAttempt() *Attempt {
	u := r.upstreams[0]
	a := &Attempt{Upstream: u, Name: cmp.Or(u.Name, r.In.URL.Host), Model: cmp.Or(u.Model, r.Request.Model), Start: time.Now()}
	a.Tape.Limit = r.Capture
	r.result.Attempts = append(r.result.Attempts, a)
	return a
}

// grade tells the upstream's health how the latest attempt went.
func (r *Relay) grade(a *Attempt) {
	n := len(r.result.Attempts) - 1
	down := a.Status >= 500 || a.Status == http.StatusTooManyRequests || a.Status/100 != 4 &&
		slices.ContainsFunc(r.turn.Record.Attempts[n].Faults, func(f core.Fault) bool { return f.Kind.Transport() })
	a.Upstream.health.record(!down, n > 0 && r.result.Attempts[n-1].Upstream == a.Upstream)
}

// Close gives the upstream a moment to end its response, so that the connection is back in
// the pool before the client, which already has every event, sends its next request.
func (r *Relay) Close() {
	if r.unread == nil {
		return
	}
	deadline := time.AfterFunc(drainTime, func() { r.cancelUnread(nil) })
	_, _ = io.CopyN(io.Discard, r.unread, readSize) // a failure only costs the connection
	deadline.Stop()
	r.unread.Close()
	r.cancelUnread(nil)
}

var errClientGone = errors.New("the client has gone")

// readResponse feeds a 2xx response to the turn. The error is nil if the turn needed no more of it.
func (r *Relay) readResponse(ctx context.Context, resp *http.Response, a *Attempt) (step turn.Step, err error) {
	r.accept(resp)
	body := coding.Reader(resp.Header.Get("Content-Encoding"), resp.Body)
	buffer := buffers.Get().(*[readSize]byte)
	defer buffers.Put(buffer)

	forwardsAll := r.Policy.Hold == policy.HoldNone
	fixed := r.Request.Body.Len() + len(r.Encoded) + coding.Window(resp.Header.Get("Content-Encoding"))
	gathering, isEncoded := false, body != io.Reader(resp.Body) // a decoder gives its backlog bit by bit
	for last := (fed{events: 1}); ; {
		if !r.Lease.Cover(fixed+last.kept+r.taped()) && !forwardsAll {
			a.Broken = true
			return r.abort(outOfMemory), errors.New(outOfMemory.Detail)
		}
		if err != nil || last.done && !forwardsAll {
			break
		}
		var n int
		r.watch.listen(last.events > 0)
		n, err = body.Read(buffer[:])
		waited := r.watch.heard()
		a.Tape.Write(buffer[:n])
		last = r.feed(buffer[:n])
		if last.clientFailed {
			return step, errClientGone
		}
		isTrickle := err == nil && !last.done && n < readSize/2 && isRapid(waited, last.events, gathering && !isEncoded)
		gathering = isTrickle && r.readsDirectly(resp) && r.isInCall()
		if gathering {
			time.Sleep(gatherTime)
		}
	}
	if cause := context.Cause(ctx); errors.Is(cause, context.Canceled) {
		a.Broken = true
		return step, errClientGone
	} else if err != nil && !errors.Is(err, io.EOF) {
		err, a.Broken, r.result.Abort = cmp.Or(cause, err), true, forwardsAll
	}
	r.watch.await(nil)
	return r.conclude(func() turn.Step { return r.turn.End(err, a.Upstream.EOFIsClean) }), err
}

var outOfMemory = core.Fault{Kind: core.OverLimit, Limit: "memory", Detail: "the open turns have used up the memory budget"}

// releaseCost is how many copies of a held call exist while it is checked and written.
const releaseCost = 4

// fed is what came of giving the turn some bytes.
type fed struct {
	done         bool // it needs no more
	events       int  // how many they held, keep-alives aside
	clientFailed bool
	kept         int // the memory that it needs
}

// feed is advance for the bytes of a response.
func (r *Relay) feed(data []byte) (f fed) {
	r.client.mu.Lock()
	defer r.client.mu.Unlock()
	r.move(func() turn.Step {
		before := r.turn.Progress()
		f.done = len(data) > 0 && r.turn.Feed(data)
		f.events = r.turn.Progress() - before
		f.kept = releaseCost*r.turn.Footprint() + r.result.Sent.Tape.Size()
		return turn.Step{}
	})
	if r.Policy.Hold == policy.HoldNone {
		r.write(turn.Step{}, data)
	}
	f.clientFailed = r.client.failed
	return f
}

func (r *Relay) taped() (n int) {
	for _, a := range r.result.Attempts {
		n += a.Tape.Size()
	}
	return n
}
