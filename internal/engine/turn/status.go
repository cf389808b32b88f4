package turn

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/wholecall/wholecall/internal/core"
)

// maxRetryAfter is the longest that a turn waits at an upstream's request.
const maxRetryAfter = 10 * time.Second

// Unreachable follows a request that got no response. mayHaveArrived is false if it surely was not sent.
func (t *Turn) Unreachable(err error, mayHaveArrived bool) Step {
	fault := core.Fault{Kind: core.ConnectFailed, Detail: err.Error()}
	if errors.Is(err, ErrStall) {
		fault.Kind = core.Stall
	}
	t.note(EndCut, fault.Detail, fault)
	switch {
	case !t.mayRetry() || t.Request.ServerMayAct && mayHaveArrived:
	case t.fallbacks > 0:
		return t.retry(Step{NextUpstream: true})
	case t.open || !t.tally.httpRetried:
		t.tally.httpRetried = true
		return t.retry(Step{Backoff: t.pause()})
	}
	return t.giveUp(fault)
}

// An HTTPError is a response whose status is not 2xx.
type HTTPError struct {
	Status     int
	Body       []byte // decompressed; its start, if it is long
	RetryAfter time.Duration
	Final      bool // it says x-should-retry: false
}

// HTTPError follows such a response. Those are the client's to retry, so most pass through.
func (t *Turn) HTTPError(e HTTPError) Step {
	end := t.Dialect.ReadError(e.Status, e.Body)
	fault := core.Fault{Kind: core.HTTPError, Detail: fmt.Sprintf("HTTP %d: %s", e.Status, end.Reason)}
	if end.Fault == core.ServerParseError && t.Policy.Hold != core.HoldNone {
		fault.Kind, t.tally.accepted = core.ServerParseError, t.tally.accepted || t.Request.ServerMayAct
		t.note(EndCut, end.Reason, fault)
		return t.again(fault, func() *core.Feedback { return &core.Feedback{Note: parseErrorNote} })
	}

	transient := core.Transient(e.Status)
	if transient {
		t.note(EndCut, end.Reason, fault)
		if step, ok := t.afterTransient(e); ok {
			return t.retry(step)
		}
	} else {
		t.note(EndFinal, end.Reason, fault)
	}

	switch {
	case t.changed() && !transient:
		return t.giveUp(t.tally.original)
	case t.canStandIn() || t.open && transient:
		return t.giveUp(fault)
	case t.open:
		return t.fail(core.Failure{Message: end.Reason, Status: e.Status, Provider: end.Error})
	case len(t.Record.Attempts) == 1:
		t.last().Faults, t.last().Discarded, t.Record.Outcome = nil, false, Clean
	default:
		t.Record.Outcome, t.Record.Message = Refused, fault.Detail
	}
	return Step{Action: Forward}
}

// afterTransient returns the retry, if any, that a transient status earns.
func (t *Turn) afterTransient(e HTTPError) (Step, bool) {
	gateway := e.Status == http.StatusBadGateway || e.Status == http.StatusServiceUnavailable || e.Status == http.StatusGatewayTimeout
	turnedAway := e.Status == http.StatusServiceUnavailable || e.Status == http.StatusTooManyRequests
	switch {
	case !t.mayRetry() || t.Request.ServerMayAct && !turnedAway:
	case t.fallbacks > 0:
		return Step{NextUpstream: true}, true
	case e.Final || e.RetryAfter > maxRetryAfter:
	case t.open || gateway && !t.tally.httpRetried:
		t.tally.httpRetried = true
		return Step{Backoff: t.pause(), Wait: e.RetryAfter}, true
	}
	return Step{}, false
}
