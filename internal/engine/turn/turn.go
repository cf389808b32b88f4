// Package turn joins assemble, judge, plan and stage into one turn. It has no socket,
// no clock and no knowledge of any dialect. Every way in which an attempt can end leads to a Step:
//
//	Unreachable ───────────────┐
//	HTTPError ─────────────────┼─▶ Reply ─▶ Verdict ─▶ Step: Ask, Approve, Finish, Forward or Refuse
//	Begin, Feed…, End ─────────┘
//
// Bytes for the client gather in the Turn until Take is called.
package turn

import (
	"time"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/engine/assemble"
	"github.com/wholecall/wholecall/internal/engine/judge"
	"github.com/wholecall/wholecall/internal/engine/plan"
	"github.com/wholecall/wholecall/internal/engine/schema"
	"github.com/wholecall/wholecall/internal/engine/stage"
	"github.com/wholecall/wholecall/policy"
)

// A Setup is what a turn is run by.
type Setup struct {
	Dialect core.Dialect
	Request *core.Request
	Policy  *policy.Policy
	Schemas *schema.Cache
	History history.Shape // nil where requests are not cured
}

// An Action is what the caller is to do next.
type Action uint8

// The actions.
const (
	Continue Action = iota // the attempt is still being read
	Ask                    // send Step.Body, or Step.Resume
	Finish                 // write what Take returns; the response is complete
	Forward                // pass the upstream's HTTP error on as it is
	Refuse                 // answer with Step.Failure as an HTTP error
	Approve                // put Step.Calls to the caller's hook, holding no lock, and then call Approved
)

// A Step follows each attempt.
type Step struct {
	Action  Action
	Failure core.Failure
	Calls   []core.Call
	Attempt int // whose HTTP error is forwarded, from 0: after cures, not the latest

	Body         []byte           // nil for the request as it came
	Resume       *core.Resumption // in place of Body: ask the same upstream for the rest of its reply
	NextUpstream bool
	Backoff      int           // how many times the pause has doubled; 0 for no pause
	Wait         time.Duration // the least pause, which the upstream asked for
}

// A Turn is one client request, across all its attempts. It is not safe for concurrent use.
type Turn struct {
	Setup
	Record Record

	// BudgetSpent is set by the caller, before each ending, while the upstream's retry budget has no room.
	BudgetSpent bool

	id    string
	state plan.State
	stage *stage.Stage

	cured  *core.Request // the client's request, with the cures so far
	sent   *core.Request // and with the changes of the latest attempt
	cures  []core.Cure
	healed []history.Change

	current *attempt // the one being read or resumed
	standby *attempt
	first   *attempt // the first that was rejected and cured

	pending *delivery // waits for approval
}

// An attempt is one reply, which several requests bring if it is resumed.
type attempt struct {
	first, last int // their places in the Record
	reader      *assemble.Reader
	staged      *stage.Attempt
	verdict     *judge.Verdict
}

// New starts a turn that has a number of fallback upstreams.
func New(s Setup, id string, fallbacks int) *Turn {
	return &Turn{
		Setup: s, Record: Record{Attempts: []AttemptRecord{{Cap: s.Request.Cap}}}, id: id, cured: s.Request, sent: s.Request,
		state: plan.Start(s.Request, s.Policy, fallbacks, core.NewCallID), stage: stage.New(s.Dialect, s.Request, s.Policy),
	}
}

// Begin starts reading a 2xx response.
func (t *Turn) Begin(contentType string) {
	n := len(t.Record.Attempts) - 1
	if t.current != nil {
		t.current.last = n
		t.current.reader.GoOn()
		return
	}
	a := &attempt{first: n, last: n, reader: assemble.NewReader(t.Dialect, t.Request, t.Policy.Limits, contentType)}
	a.reader.Forgets, t.current = !t.Request.MayCall(), a
	if t.Policy.Hold != policy.HoldNone {
		a.staged = t.stage.Begin(n, t.last().Change == ChangeFeedback, t.state.WantsCall)
		a.reader.Listener = a.staged
	}
}

// Feed takes the next bytes of the response, and reports whether no more are needed.
func (t *Turn) Feed(data []byte) (done bool) { return t.current.reader.Feed(data) }

// ErrStall is the error to end an attempt with if the upstream fell silent.
var ErrStall = judge.ErrStall

// End follows the response that Begin started. err is nil if Feed needed no more, and io.EOF if the body ended in good order.
func (t *Turn) End(err error, eofIsClean bool) Step {
	reply := t.current.reader.End(err)
	// A document of an unknown kind is passed on, but it cannot end a turn that has begun as something else.
	isUnknown := reply.Ending.Class == core.Unknown && reply.Ending.Reason == "" && reply.Output == 0
	if isUnknown && (t.stage.IsOpen() || t.state.Accepted()) {
		reply.Stop.Fault = &core.Fault{Kind: core.CutStream, Detail: "the reply is a document of an unknown kind"}
	}
	return t.conclude(t.current, reply, eofIsClean)
}

// Unreachable follows a request that got no response. mayHaveArrived is false if it surely was not sent.
func (t *Turn) Unreachable(err error, mayHaveArrived bool) Step {
	return t.conclude(nil, &core.Reply{Stop: core.Stop{Err: err, NoResponse: true, Unsent: !mayHaveArrived}}, false)
}

// An HTTPError is a response whose status is not 2xx.
type HTTPError struct {
	Status     int
	Body       []byte // decompressed; its start, if it is long
	RetryAfter time.Duration
	Final      bool // it says x-should-retry: false
}

// HTTPError follows such a response.
func (t *Turn) HTTPError(e HTTPError) Step {
	stop := core.Stop{Status: e.Status, RetryAfter: e.RetryAfter, NoRetry: e.Final}
	return t.conclude(nil, &core.Reply{Ending: t.Dialect.ReadError(e.Status, e.Body), Stop: stop}, false)
}

// conclude judges the latest request's reply, and takes the next step. a is nil if there was no 2xx.
func (t *Turn) conclude(a *attempt, reply *core.Reply, eofIsClean bool) Step {
	v := judge.Reply(reply, judge.Rules{
		Request: t.Request, Policy: t.Policy, Schemas: t.Schemas, NewID: core.NewCallID,
		Cap: t.last().Cap, EOFIsClean: eofIsClean, TrustsEmpty: t.state.WroteEmpty,
	})
	t.record(a, v)
	switch n := len(t.Record.Attempts) - 1; {
	case a != nil && t.Policy.Hold == policy.HoldNone:
		return t.observe(v)
	case a == nil && t.current != nil: // a resumption has failed, so the reply stands as it was
		a, v, t.state.ResumeFailed = t.current, t.current.verdict, true
	case a == nil:
		a = &attempt{first: n, last: n}
	}
	t.current = nil
	return t.next(a, v)
}

// KeepAlive opens the response if need be, and writes something harmless to it.
func (t *Turn) KeepAlive() {
	switch {
	case t.Record.Outcome != "":
	case t.current != nil:
		t.stage.KeepAlive(t.current.staged)
	case t.pending != nil:
		t.stage.KeepAlive(t.pending.attempt.staged)
	default:
		t.stage.KeepAlive(nil)
	}
}

// Lend gives the Turn a buffer for the client's bytes, until the next Take.
func (t *Turn) Lend(buffer []byte) { t.stage.Out = buffer[:0] }

// Take returns the bytes that are ready for the client.
func (t *Turn) Take() (out []byte) {
	out, t.stage.Out = t.stage.Out, nil
	return out
}

// Rest returns what follows the last bytes that Take returns. Only a stream that repeats a long call has any.
func (t *Turn) Rest() [][]byte { return t.stage.Rest }

// Output returns the media type of the client's response, and whether it is a stream.
func (t *Turn) Output() (contentType string, streams bool) { return t.stage.Output() }

// Footprint returns roughly how many bytes the turn keeps.
func (t *Turn) Footprint() int {
	n := t.stage.Kept()
	if t.current != nil {
		n += t.current.reader.Footprint()
	}
	if t.standby != nil {
		n += t.standby.reader.Footprint()
	}
	return n
}

// Progress returns a number that changes whenever the response that is being read brings more than keep-alives.
func (t *Turn) Progress() int {
	if t.current == nil {
		return 0
	}
	return t.current.reader.Progress()
}

// A HeldCall is a call that is being held.
type HeldCall = assemble.HeldCall

// Holding returns the calls that are being held back.
func (t *Turn) Holding() []HeldCall {
	if t.current == nil || t.Policy.Hold == policy.HoldNone {
		return nil
	}
	return t.current.reader.Calls()
}
