package relay

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wholecall/wholecall/internal/engine/turn"
)

// A watch is a turn's one timer. Events only note the time; when the timer fires, it
// works out what is due and sets itself for whatever comes due next.
type watch struct {
	start   time.Time
	silence time.Duration

	// since is when the wait for the upstream began, counted from start, plus one. It is 0 between waits.
	since atomic.Int64
	// progress is when the upstream last sent more than a keep-alive, counted from start.
	progress atomic.Int64

	mu      sync.Mutex // guards the fields below
	timer   *time.Timer
	cancel  context.CancelCauseFunc // ends the attempt under way
	stopped bool
}

// maxStretch is how many times longer a silence may last if the upstream fills it with keep-alives.
const maxStretch = 4

// listen starts a wait for the upstream. progressed is false if all that came since the last one was keep-alives.
func (w *watch) listen(progressed bool) {
	now := int64(time.Since(w.start))
	if progressed {
		w.progress.Store(now)
	}
	w.since.Store(now + 1)
}

// heard ends a wait for the upstream, and returns how long it took.
func (w *watch) heard() time.Duration { return time.Since(w.start) - time.Duration(w.since.Swap(0)-1) }

// await starts the wait for an attempt that cancel can end, or with nil ends it.
func (w *watch) await(cancel context.CancelCauseFunc) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cancel = cancel
	if cancel != nil {
		w.listen(true)
	} else {
		w.heard()
	}
}

// endStall ends an attempt that has been silent too long, and returns when to look again.
func (w *watch) endStall() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	since := w.since.Load()
	if since == 0 || w.cancel == nil {
		return w.silence
	}
	now := time.Since(w.start)
	silent, idle := now-time.Duration(since-1), now-time.Duration(w.progress.Load())
	if silent < w.silence && idle/maxStretch < w.silence {
		return min(w.silence-silent, maxStretch*min(w.silence-idle/maxStretch, w.silence/maxStretch))
	}
	w.cancel(turn.ErrStall)
	return w.silence
}

func (r *Relay) startWatch() {
	w := &r.watch
	w.mu.Lock()
	defer w.mu.Unlock()
	w.start, w.silence = r.Start, r.Silence
	w.timer = time.AfterFunc(min(r.KeepAlive, r.Silence), r.tick)
}

// stopWatch returns once no keep-alive can be written any more.
func (r *Relay) stopWatch() {
	r.watch.mu.Lock()
	r.watch.stopped = true
	r.watch.timer.Stop()
	r.watch.mu.Unlock()

	r.client.mu.Lock()
	defer r.client.mu.Unlock()
	r.client.ended = true
}

func (r *Relay) tick() {
	next := min(r.watch.endStall(), r.keepAlive())
	r.watch.mu.Lock()
	defer r.watch.mu.Unlock()
	if !r.watch.stopped {
		r.watch.timer.Reset(next)
	}
}

// keepAlive writes one if it is due, and returns when the next could be.
func (r *Relay) keepAlive() (next time.Duration) {
	c := &r.client
	if !c.mu.TryLock() { // a write is under way, and may be waiting for the client
		return r.KeepAlive / 10
	}
	defer c.mu.Unlock()
	if left := c.lastWrite + r.KeepAlive - time.Since(r.Start); left > 0 {
		return left
	}
	if c.upstream != nil && !c.ended && r.Request.Stream {
		c.failed = catch(func() {
			r.move(func() turn.Step {
				r.turn.KeepAlive()
				return turn.Step{}
			})
		}) != nil || c.failed
	}
	return r.KeepAlive
}
