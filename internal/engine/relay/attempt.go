package relay

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/turn"
	"github.com/wholecall/wholecall/internal/wire/coding"
)

const (
	readSize     = 4 << 10  // as much as net/http reads at once
	maxErrorBody = 64 << 10 // what is read of an HTTP error before deciding on it
	drainTime    = 50 * time.Millisecond
)

var buffers = sync.Pool{New: func() any { return new([readSize]byte) }}

// attempt makes one upstream request and reads its response. It reports false if the client has gone.
func (r *Relay) attempt(client context.Context, body []byte) (step turn.Step, ok bool) {
	trip := &Trip{Target: r.targets[0], Upstream: cmp.Or(r.targets[0].Name, r.In.URL.Host), Start: time.Now()}
	trip.Tape.Limit = r.Capture
	r.result.Trips = append(r.result.Trips, trip)

	// The request outlives the client's only to read the last bytes of a finished response.
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(client))
	unlink := context.AfterFunc(client, func() { cancel(context.Canceled) })
	var resp *http.Response
	finished := false
	defer func() {
		trip.Duration = time.Since(trip.Start)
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
	resp, mayHaveArrived, err := r.send(ctx, trip.Target, body, len(r.result.Trips) > 1) //nolint:bodyclose // closed above
	switch {
	case client.Err() != nil:
		return step, false
	case err != nil:
		trip.Broken = true
		err = fmt.Errorf("%s: %w", trip.Upstream, cmp.Or(context.Cause(ctx), err))
		step = r.advance(func() turn.Step { return r.turn.Unreachable(err, mayHaveArrived) })
	case resp.StatusCode/100 != 2:
		step = r.readError(resp, trip)
	default:
		step, err = r.readResponse(ctx, resp, trip)
		if errors.Is(err, errClientGone) {
			return step, false
		}
		finished = err == nil && step.Action == turn.Finish && len(r.result.Trips) == 1 && r.turn.Record.Outcome != turn.Refused
	}

	faults := r.turn.Record.Attempts[len(r.result.Trips)-1].Faults
	down := trip.Status >= 500 || trip.Status == http.StatusTooManyRequests || trip.Status/100 != 4 &&
		slices.ContainsFunc(faults, func(f core.Fault) bool { return f.Kind.Transport() })
	trip.Target.record(!down)
	return step, !r.client.hasFailed()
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
func (r *Relay) readResponse(ctx context.Context, resp *http.Response, trip *Trip) (step turn.Step, err error) {
	trip.Status, trip.ContentType = resp.StatusCode, resp.Header.Get("Content-Type")
	r.accept(resp)
	body := coding.Reader(resp.Header.Get("Content-Encoding"), resp.Body)
	buffer := buffers.Get().(*[readSize]byte)
	defer buffers.Put(buffer)

	forwardsAll := r.Policy.Hold == core.HoldNone
	fixed := r.Request.Body.Len() + coding.Window(resp.Header.Get("Content-Encoding"))
	if !r.Lease.Cover(fixed) && !forwardsAll {
		return r.abortForMemory(trip)
	}
	for done := false; err == nil && (!done || forwardsAll); {
		var n int
		r.watch.listen()
		n, err = body.Read(buffer[:])
		r.watch.heard()
		trip.Tape.Write(buffer[:n])
		var kept int
		var ok bool
		if done, kept, ok = r.feed(buffer[:n]); !ok {
			return step, errClientGone
		}
		if !r.Lease.Cover(fixed+kept+r.taped()) && !forwardsAll {
			return r.abortForMemory(trip)
		}
	}
	if cause := context.Cause(ctx); errors.Is(cause, context.Canceled) {
		trip.Broken = true
		return step, errClientGone
	} else if err != nil && !errors.Is(err, io.EOF) {
		err, trip.Broken, r.result.Abort = cmp.Or(cause, err), true, forwardsAll
	}
	r.watch.await(nil)
	return r.advance(func() turn.Step { return r.turn.End(err, trip.Target.EOFIsClean) }), err
}

var outOfMemory = core.Fault{Kind: core.OverLimit, Limit: "memory", Detail: "the open turns have used up the memory budget"}

func (r *Relay) abortForMemory(trip *Trip) (turn.Step, error) {
	trip.Broken = true
	return r.advance(func() turn.Step { return r.turn.Abort(outOfMemory) }), errors.New(outOfMemory.Detail)
}

// releaseCost is how many copies of a held call exist while it is checked and written.
const releaseCost = 3

// feed is advance for the bytes of a response, and also returns the memory that the turn needs.
func (r *Relay) feed(data []byte) (done bool, kept int, ok bool) {
	r.client.mu.Lock()
	defer r.client.mu.Unlock()
	r.move(func() turn.Step {
		done = len(data) > 0 && r.turn.Feed(data)
		kept = releaseCost*r.turn.Footprint() + r.result.Sent.Tape.Size()
		return turn.Step{}
	})
	if r.Policy.Hold == core.HoldNone {
		r.write(turn.Step{}, data)
	}
	return done, kept, !r.client.failed
}

func (r *Relay) taped() (n int) {
	for _, trip := range r.result.Trips {
		n += trip.Tape.Size()
	}
	return n
}

// readError puts an HTTP error to the turn, and forwards it if the turn says so.
func (r *Relay) readError(resp *http.Response, trip *Trip) turn.Step {
	trip.Status, trip.ContentType = resp.StatusCode, resp.Header.Get("Content-Type")
	r.watch.listen()
	head, err := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody))
	r.watch.heard()
	plain, _ := io.ReadAll(io.LimitReader(coding.Reader(resp.Header.Get("Content-Encoding"), bytes.NewReader(head)), maxErrorBody)) // its start will do
	trip.Tape.Write(plain)
	trip.Broken = err != nil

	step := r.advance(func() turn.Step {
		return r.turn.HTTPError(turn.HTTPError{
			Status: resp.StatusCode, Body: plain, RetryAfter: retryAfter(resp.Header), Final: resp.Header.Get("X-Should-Retry") == "false",
		})
	})
	if step.Action == turn.Forward {
		r.result.Sent.Tape.Write(plain)
		r.watch.listen()
		r.result.Abort = r.forward(resp, io.MultiReader(bytes.NewReader(head), resp.Body)) != nil || err != nil
	}
	return step
}

func retryAfter(h http.Header) time.Duration {
	for _, header := range []struct {
		name string
		unit time.Duration
	}{{"Retry-After-Ms", time.Millisecond}, {"Retry-After", time.Second}} {
		if n, err := strconv.ParseFloat(h.Get(header.name), 64); err == nil && n >= 0 {
			return time.Duration(min(n, 1e8) * float64(header.unit))
		}
	}
	if at, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		return max(time.Until(at), 0)
	}
	return 0
}
