package wholecall

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync/atomic"
)

// A Tracker leads from a request to the Report of its turn. An SDK that gets a refusal
// returns an error of its own making, in which the reason is only text; a Tracker has it as a value.
type Tracker struct {
	outer  *Tracker
	latest atomic.Pointer[tracked]
}

// tracked is one turn that a Tracker follows.
type tracked struct {
	ended  chan struct{}
	report *Report // set before ended is closed
}

type trackerKey struct{}

// Track returns a context to make a request with, and the Tracker that follows it.
func Track(ctx context.Context) (context.Context, *Tracker) {
	t := new(Tracker)
	t.outer, _ = ctx.Value(trackerKey{}).(*Tracker)
	return context.WithValue(ctx, trackerKey{}, t), t
}

func (t *Tracker) begin() *tracked {
	turn := &tracked{ended: make(chan struct{})}
	t.latest.Store(turn)
	return turn
}

// Report returns the report of the latest turn that was begun with the Tracker's context, which is the
// last try of an SDK that retries. It waits for that turn to end, so read or close the response first.
// It returns nil if no request was a turn.
func (t *Tracker) Report() *Report {
	turn := t.latest.Load()
	if turn == nil {
		return nil
	}
	<-turn.ended
	return turn.report
}

// Wrap takes the error that an SDK returned for the tracked request. If the turn was refused it returns a
// [*RefusedError] that wraps err, and otherwise err itself. A refusal can come without an error from
// the SDK: a capped or filtered turn ends normally, and so does any under [SpentNote].
func (t *Tracker) Wrap(err error) error {
	report := t.Report()
	if report == nil || report.Outcome != Refused {
		return err
	}
	refused := report.refusal()
	refused.cause = err
	return refused
}

// A RefusedError says that wholecall delivered no call in a turn, and why.
type RefusedError struct {
	Fault  Fault // the one that the client was told of
	Report *Report

	cause error
}

// Error returns the message that the client was given.
func (e *RefusedError) Error() string {
	return "wholecall: " + strings.TrimPrefix(cmp.Or(e.Report.Message, e.Fault.Kind), "wholecall: ")
}

// Unwrap returns the error that was given to [Tracker.Wrap], if any.
func (e *RefusedError) Unwrap() error { return e.cause }

// Err returns nil if the turn was delivered, and a [*RefusedError] if it was [Refused].
// The error is of no special type if the turn [Failed] or was [Abandoned].
func (r *Report) Err() error {
	switch r.Outcome {
	case Refused:
		return r.refusal()
	case Failed:
		return fmt.Errorf("the provider failed turn %s: %s", r.ID, r.Message)
	case Abandoned:
		return fmt.Errorf("the client left turn %s before its end", r.ID)
	}
	return nil
}

// refusal returns the error for the latest fault that is blamed.
func (r *Report) refusal() *RefusedError {
	e := &RefusedError{Report: r}
	for _, f := range r.Faults {
		if f.Blamed {
			e.Fault = f
		}
	}
	return e
}
