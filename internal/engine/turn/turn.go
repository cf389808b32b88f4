// Package turn decides what happens in one turn: what may reach the client and
// when, what each attempt amounts to, and what to do next. It has no socket, no
// clock and no knowledge of any dialect.
//
// A Reader judges one response. A Turn runs a Reader for each attempt, stages its
// events, and answers every way in which an attempt can end with a Step:
//
//	Unreachable ───────────────┐
//	HTTPError ─────────────────┼─▶ Step: Ask, Finish, Forward or Refuse
//	Begin, Feed…, End ─────────┘
//
// Bytes for the client gather in the Turn until Take is called.
package turn

import (
	"time"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/core/history"
)

// An Action is what the caller is to do next.
type Action uint8

// The actions.
const (
	Continue Action = iota // the attempt is still being read
	Ask                    // send Step.Body
	Finish                 // write what Take returns; the response is complete
	Forward                // pass the upstream's HTTP error on as it is
	Refuse                 // answer with Step.Failure as an HTTP error
	Approve                // put Step.Calls to the caller's hook, holding no lock, and then call Approved
)

// A Step follows each attempt.
type Step struct {
	Action  Action
	Failure core.Failure

	Body         []byte           // nil for the request as it came
	Resume       *core.Resumption // in place of Body: ask the same upstream for the rest of its reply
	Calls        []core.Call      // to be approved
	NextUpstream bool
	Backoff      int           // how many times the pause has doubled; 0 for no pause
	Wait         time.Duration // the least pause, which the upstream asked for
}

// The outcomes of a Record, spelled as the public ones.
const (
	Clean     = "clean"
	Mended    = "mended"
	Retried   = "retried"
	Flagged   = "flagged"
	Repaired  = "repaired"
	Refused   = "refused"
	Failed    = "failed"
	Abandoned = "abandoned"
)

// A Record is the story of a turn so far.
type Record struct {
	Outcome  string // empty until the turn has ended
	Message  string
	Attempts []AttemptRecord
	Calls    []core.Call
	Warnings []string

	// Cures are those in the request that was accepted, and Healed what they changed.
	Cures  []core.Cure
	Healed []history.Change
	GaveUp bool // the turn was refused in words that make the client try again
}

// An AttemptRecord is the story of one attempt.
type AttemptRecord struct {
	Change         string
	Cap            int
	Ending, Reason string
	Faults         []core.Fault
	Usage          core.Usage
	Output, Held   int // bytes
	Discarded      bool
	SavedTokens    int // output that a resumption did not have to write again
}

// A Turn is one client request, across all its attempts. It is not safe for concurrent use.
type Turn struct {
	Setup
	Record Record

	// BudgetSpent is set by the caller, before each ending, while the upstream's retry budget has no room.
	BudgetSpent bool

	id        string
	fallbacks int // upstreams not yet tried

	encoder  core.Encoder
	out      []byte
	holdsAll bool
	open     bool // bytes have gone to the client, so the status is settled
	shown    bool // some of them are output, which cannot be taken back
	said     bool // some of them are text
	signed   bool

	ledgers   [2]ledger // for Text and Reasoning
	remembers bool      // what is shown goes into them

	current *attempt
	standby *standby
	change  core.Change
	tally   tally
}

// An attempt is a Reader and what it has staged.
type attempt struct {
	*Reader
	number  int // from 0
	queue   []item
	waiting int // how many items at its front wait for something to show

	spliced   bool // an earlier attempt has shown something
	corrected bool // it answers feedback that the client never sees
}

// New starts a turn that has a number of fallback upstreams.
func New(s Setup, id string, fallbacks int) *Turn {
	r := s.Request
	t := &Turn{
		Setup: s, id: id, fallbacks: fallbacks, signed: r.Signed,
		holdsAll:  s.Policy.Hold == core.HoldTurn || r.JSONOutput || r.Choices > 1,
		remembers: len(r.Tools) > 0 || r.MoreTools,
	}
	t.Record.Attempts = append(t.Record.Attempts, AttemptRecord{Cap: r.Cap})
	return t
}

// Begin starts reading a 2xx response.
func (t *Turn) Begin(contentType string) {
	a := &attempt{Reader: NewReader(t.Setup, contentType), number: len(t.Record.Attempts) - 1}
	t.current, t.tally.accepted, a.forgets = a, true, !t.remembers
	if t.Policy.Hold == core.HoldNone {
		return
	}
	a.spliced, a.corrected = t.shown, t.change.Feedback != nil
	if t.encoder == nil {
		t.encoder = t.Dialect.NewEncoder(t.Request, t.Request.Stream)
	}
	a.onStart = func(streams bool) {
		if !t.attach(streams) {
			a.giveUp(core.Fault{Kind: core.CutStream, Detail: "the reply is a document where a stream was begun"})
		}
	}
	a.onEvent = func(e *core.Event, call *draft) { t.stage(a, e, call) }
}

// attach readies the encoder for an attempt's events.
func (t *Turn) attach(streams bool) bool {
	if t.open {
		return t.encoder.Resume(streams)
	}
	t.encoder = t.Dialect.NewEncoder(t.Request, streams)
	return true
}

// Feed takes the next bytes of the response, and reports whether no more are needed.
func (t *Turn) Feed(data []byte) (done bool) {
	return t.current.Feed(data)
}

// Approved follows the action Approve. A denial is the hook's error, or nil.
func (t *Turn) Approved(error) Step { panic("not yet asked for") }

// Abort ends the turn for a reason of the guard's own, such as a limit.
func (t *Turn) Abort(f core.Fault) Step {
	if a := t.current; a != nil {
		t.last().Output, t.last().Held = a.output, a.held
	}
	t.note(EndCut, f.Detail, f)
	return t.refuse(f, f.Limit == "memory")
}

// Abandon records that the client has gone.
func (t *Turn) Abandon() {
	record := t.last()
	if t.Record.Outcome == "" && record.Ending == "" {
		record.Ending, record.Reason = EndCut, "the client hung up"
	}
	if t.Record.Outcome == "" {
		if t.Record.Outcome = Clean; len(t.Record.Attempts) > 1 || len(record.Faults) > 0 {
			t.Record.Outcome = Refused
		}
	}
}

// Lend gives the Turn a buffer for the client's bytes, until the next Take.
func (t *Turn) Lend(buffer []byte) { t.out = buffer[:0] }

// Take returns the bytes that are ready for the client.
func (t *Turn) Take() (out []byte) {
	out, t.out = t.out, nil
	return out
}

// Output returns the media type of the client's response, and whether it is a stream.
func (t *Turn) Output() (contentType string, streams bool) {
	return t.encoder.ContentType(), t.encoder.Streams()
}

// Footprint returns roughly how many bytes the turn keeps.
func (t *Turn) Footprint() (n int) {
	if a := t.current; a != nil {
		n = a.held + len(a.buffer) + a.kept()
	}
	if t.standby != nil && t.standby.attempt != t.current {
		n += t.standby.attempt.held
	}
	return n
}

// A HeldCall is a call that is being held.
type HeldCall struct {
	Tool string
	Args []byte // valid until the next call on the Turn
}

// Holding returns the calls that are being held back.
func (t *Turn) Holding() (held []HeldCall) {
	if t.current == nil || t.Policy.Hold == core.HoldNone {
		return nil
	}
	for _, d := range t.current.calls.drafts {
		text := d.text
		if len(text) == 0 && len(d.statements) > 0 {
			text = d.statements[len(d.statements)-1]
		}
		held = append(held, HeldCall{Tool: d.name.first, Args: text})
	}
	return held
}

func (t *Turn) last() *AttemptRecord { return &t.Record.Attempts[len(t.Record.Attempts)-1] }

// note records how the latest attempt ended.
func (t *Turn) note(ending, reason string, faults ...core.Fault) {
	record := t.last()
	record.Ending, record.Reason, record.Faults = ending, reason, append(record.Faults, faults...)
	record.Discarded = len(faults) > 0
}
