package wholecall

import (
	"context"
	"log/slog"
	"runtime/debug"
	"slices"
	"sync"
	"time"
)

// An Observer is told of each turn once, after the client's last byte is written. Observe is
// called on a goroutine of its own, for which the end of the response waits 50 ms at most; a
// panic in it is logged with log/slog and harms no turn. It may keep the Report, but must not change it.
type Observer interface {
	Observe(*Report)
}

// ObserverFunc makes an Observer of a function.
type ObserverFunc func(*Report)

// Observe calls f.
func (f ObserverFunc) Observe(r *Report) { f(r) }

// Capture selects the turns whose Report carries their bytes. The zero value selects none.
type Capture struct {
	Faults  bool // every turn that is not clean
	All     bool // every turn
	Prompts bool // include the request body in those
}

// A HeldCall is a call that is being held back at this moment.
type HeldCall struct {
	Turn    string    `json:"turn"`
	Start   time.Time `json:"start"` // of the turn
	Dialect string    `json:"dialect"`
	Model   string    `json:"model"`
	Attempt int       `json:"attempt"`
	Tool    string    `json:"tool"`
	Bytes   int       `json:"bytes"`
	Preview string    `json:"preview"` // the end of its arguments so far
}

type observersKey struct{}

// WithObserver returns a context whose requests are reported to o, besides
// the Observer of the Transport or Proxy and any that ctx already has.
func WithObserver(ctx context.Context, o Observer) context.Context {
	outer, _ := ctx.Value(observersKey{}).([]Observer)
	return context.WithValue(ctx, observersKey{}, append(slices.Clip(outer), o))
}

// An audience is all who are told of one turn.
type audience struct {
	observers []Observer
	tracked   []*tracked
}

// audienceOf returns the audience of a turn that is beginning.
func audienceOf(ctx context.Context, own Observer) *audience {
	a := new(audience)
	added, _ := ctx.Value(observersKey{}).([]Observer)
	for _, o := range append([]Observer{own}, added...) {
		if o != nil {
			a.observers = append(a.observers, o)
		}
	}
	for t, _ := ctx.Value(trackerKey{}).(*Tracker); t != nil; t = t.outer {
		a.tracked = append(a.tracked, t.begin())
	}
	return a
}

func (a *audience) isEmpty() bool { return len(a.observers)+len(a.tracked) == 0 }

// settle gives the Trackers their report, if they have none yet.
func (a *audience) settle(r *Report) {
	for _, t := range a.tracked {
		t.report = r
		close(t.ended)
	}
	a.tracked = nil
}

// observerWait is the longest that the end of a response waits for Observers.
const observerWait = 50 * time.Millisecond

// tell gives a turn's report to its audience.
func (e *engine) tell(to *audience, r *Report) {
	to.settle(r)
	if len(to.observers) == 0 {
		return
	}
	done := e.observing.start(to.observers, r)
	timer := time.NewTimer(observerWait)
	defer timer.Stop()
	select {
	case <-done:
	case <-timer.C:
	}
}

// observing keeps track of the goroutines that call Observers.
type observing struct {
	running sync.Map // for each, the channel that it closes when it ends
}

func (o *observing) start(observers []Observer, r *Report) (done chan struct{}) {
	done = make(chan struct{})
	o.running.Store(done, nil)
	go func() {
		defer close(done)
		defer o.running.Delete(done)
		for _, observer := range observers {
			observe(observer, r)
		}
	}()
	return done
}

func observe(o Observer, r *Report) {
	defer func() {
		if p := recover(); p != nil {
			slog.Error("wholecall: an Observer panicked", "turn", r.ID, "panic", p, "stack", string(debug.Stack()))
		}
	}()
	o.Observe(r)
}

func (o *observing) wait(ctx context.Context) error {
	var running []chan struct{}
	for done := range o.running.Range {
		running = append(running, done.(chan struct{}))
	}
	for _, done := range running {
		select {
		case <-done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
