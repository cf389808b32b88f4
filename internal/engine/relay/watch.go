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

// heard ends a wait for the upstream.
func (w *watch) heard() { w.since.Store(0) }

// await starts the wait for an attempt that cancel can end.
func (w *watch) await(cancel context.CancelCauseFunc) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cancel = cancel
	w.listen(true)
}

// endStall ends an attempt that has been silent too long, and returns when to look again.
func (w *watch) endStall() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	since := w.since.Load()
	if since == 0 {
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

// begin sets the timer. keepAlive sends one if it is due, and returns when the next could be.
func (w *watch) begin(start time.Time, first, silence time.Duration, keepAlive func() time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.start, w.silence = start, silence
	w.timer = time.AfterFunc(min(first, silence), func() {
		next := min(w.endStall(), keepAlive())
		w.mu.Lock()
		defer w.mu.Unlock()
		if !w.stopped {
			w.timer.Reset(next)
		}
	})
}

func (w *watch) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopped = true
	w.timer.Stop()
}
