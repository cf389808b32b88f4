package turn

import (
	"net/http"

	"github.com/wholecall/wholecall/internal/core"
)

// A standby is an attempt that can be delivered, for want of a better one.
type standby struct {
	attempt *attempt
	verdict *Verdict
	rank    int
}

// The ranks of standbys, from worst to best.
const (
	rankCapped = iota
	rankLeaked
	rankRepaired
	rankFlagged
)

func (t *Turn) keep(s standby) {
	if t.standby == nil || s.rank >= t.standby.rank {
		t.standby = &s
	}
}

// canStandIn reports whether the standby can still be delivered. One from an earlier
// attempt cannot follow output that is tied to a later one.
func (t *Turn) canStandIn() bool {
	return t.standby != nil && (t.standby.attempt.number == len(t.Record.Attempts)-1 || !t.bound())
}

// giveUp ends a turn that gets no further attempt.
func (t *Turn) giveUp(fault core.Fault) Step {
	if t.canStandIn() {
		a := t.standby.attempt
		if a.number == len(t.Record.Attempts)-1 || t.revive(a) {
			return t.deliver(a, t.standby.verdict)
		}
	}
	// Clients retry what they would have retried without us, and what only they can retry.
	onlyClient := t.bound() && t.attemptsLeft() && fault.Kind != core.OverLimit && fault.Kind != core.DeniedTool
	return t.refuse(fault, fault.Kind.Transport() || onlyClient && !t.Request.ServerMayAct)
}

// revive readies an earlier attempt to be delivered after later ones have failed.
func (t *Turn) revive(a *attempt) bool {
	a.spliced, a.tellings[0].compared, a.tellings[1].compared = t.shown, 0, 0
	return t.attach(a.decoder.Streams())
}

// refuse ends the turn with our own message.
func (t *Turn) refuse(fault core.Fault, retry bool) Step {
	message := t.refusal(fault, retry)
	// A normal end would have the client store signed output that is incomplete.
	if t.Policy.OnSpent == core.SpentNote && t.encoder != nil && (!t.signed || !t.shown) {
		if !t.open {
			t.attach(t.Request.Stream)
		}
		t.sayNote(message)
		t.out, t.open = t.encoder.Close(t.out, core.Closing{Finish: core.Normal}), true
		t.Record.Outcome, t.Record.Message = Refused, message
		return Step{Action: Finish}
	}
	status := http.StatusBadGateway
	switch {
	case fault.Limit == "memory":
		status = http.StatusServiceUnavailable
	case !retry && t.Request.Retries502: // a 502 would multiply our attempts by the client's
		if status = http.StatusFailedDependency; !t.open && t.encoder != nil && t.Request.Stream {
			t.open = t.attach(true)
		}
	}
	return t.fail(core.Failure{Message: message, Status: status, Retry: retry})
}

// fail ends the turn with an error: in the stream if that is open, and otherwise as an HTTP status.
func (t *Turn) fail(f core.Failure) Step {
	t.current, t.Record.Outcome, t.Record.Message = nil, Refused, f.Message
	if !t.open {
		return Step{Action: Refuse, Failure: f}
	}
	t.out = t.encoder.Fail(t.out, f)
	return Step{Action: Finish}
}
