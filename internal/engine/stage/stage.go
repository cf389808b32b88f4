// Package stage decides when each event may leave for the client, and writes the one response that it sees.
//
// Everything passes through its attempt's queue, in order; on a healthy stream of text it leaves again at once.
package stage

import (
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/policy"
)

// A Stage is the client's side of a turn, across all its attempts.
type Stage struct {
	out  []byte   // gathers the bytes for the client
	Rest [][]byte // follows the last of them, in a release that repeats a long call

	dialect   core.Dialect
	request   *core.Request
	policy    *policy.Policy
	encoder   core.Encoder // nil until an upstream has answered 2xx
	latest    *Attempt
	holdsAll  bool
	previewed bool // part of a call has gone out
	goesOn    bool // the encoder holds output of an attempt that the next one follows
	open      bool // bytes have gone to the client, so the status is settled

	shown   core.Reply // the output among them, which cannot be taken back
	starts  [2][]int   // where in the shown Text and Reasoning a retry began anew
	kept    int        // the size of shown
	forgets bool       // shown has no Blocks, so nothing can follow it
}

// New returns the Stage for a request.
func New(d core.Dialect, r *core.Request, p *policy.Policy) *Stage {
	return &Stage{dialect: d, request: r, policy: p, holdsAll: p.Hold == policy.HoldTurn || r.JSONOutput || r.Choices > 1, forgets: !r.MayCall()}
}

// Take returns the bytes that are ready for the client, which are valid until the Stage next writes.
func (s *Stage) Take() []byte {
	out := s.out
	s.out = out[:0]
	if cap(out) > 8<<10 { // an open turn keeps only a small buffer
		s.out = nil
	}
	return out
}

// IsOpen reports whether bytes have gone to the client.
func (s *Stage) IsOpen() bool { return s.open }

// Output returns the media type of the client's response, and whether it is a stream.
func (s *Stage) Output() (contentType string, streams bool) {
	return s.encoder.ContentType(), s.encoder.Streams()
}

// Kept returns how many bytes are remembered of what was shown.
func (s *Stage) Kept() int { return s.kept }

// Shown returns what the client has been shown. Its Binding says what can follow that.
func (s *Stage) Shown() *core.Reply {
	shown := s.shown
	if s.interrupter() != nil {
		shown = withoutLastBlock(shown)
	}
	if s.forgets && shown.Binding >= core.BindItem {
		shown.Binding = core.BindOpaque
	}
	for _, b := range shown.Blocks {
		if b.Binding >= core.BindItem && b.Raw == nil {
			shown.Binding = core.BindOpaque
		}
	}
	return &shown
}

// interrupter returns the encoder, if the client is left inside a block of bound reasoning that it can end.
func (s *Stage) interrupter() core.Interrupter {
	b := s.lastBlock()
	if b == nil || b.Kind != core.Reasoning || b.Raw != nil || b.Binding != core.BindItem && b.Binding != core.BindPrefix ||
		s.policy.NoContinueSigned || s.request.BodySigned {
		return nil
	}
	interrupter, _ := encoderAs[core.Interrupter](s)
	return interrupter
}

// interrupt ends such a block, which from then on does not count as shown.
func (s *Stage) interrupt() {
	if interrupter := s.interrupter(); interrupter != nil {
		s.out, s.shown = interrupter.Interrupt(s.out), withoutLastBlock(s.shown)
	}
}

func withoutLastBlock(shown core.Reply) core.Reply {
	rest := core.Reply{Blocks: shown.Blocks[:len(shown.Blocks)-1], Answered: shown.Answered}
	for _, b := range rest.Blocks {
		rest.Output, rest.Binding = rest.Output+len(b.Text)+1, max(rest.Binding, b.Binding)
	}
	return rest
}

// HasForgotten reports whether something was shown that no retry could be compared with.
func (s *Stage) HasForgotten() bool { return s.forgets && s.shown.Output > 0 }

// remember adds output that has been sent to what was shown.
func (s *Stage) remember(e *core.Event, text []byte, attempt int) {
	if !isOutput(e.Kind) && e.Binding == core.BindNone && e.Finished == nil {
		return
	}
	s.shown.Output += len(text) + 1
	s.shown.Answered = s.shown.Answered || e.Kind == core.Text
	s.shown.Binding = max(s.shown.Binding, e.Binding)
	if s.kept > s.policy.Limits.Held {
		s.shown.Blocks, s.kept, s.forgets = nil, 0, true
	}
	if s.forgets || e.Choice != 0 {
		return
	}

	b := s.lastBlock()
	if b == nil || b.Raw != nil || b.Binding != e.Binding || b.Binding < core.BindItem && isOutput(e.Kind) && b.Kind != e.Kind {
		s.shown.Blocks = append(s.shown.Blocks, core.Block{Kind: core.Content, Attempt: attempt, Binding: e.Binding})
		b, s.kept = s.lastBlock(), s.kept+core.BlockSize
	}
	if len(text) > 0 {
		b.Kind, b.Text = e.Kind, append(rawjson.Grow(b.Text, len(text)), text...)
	}
	b.Raw = append(b.Raw, e.Finished...)
	s.kept += len(text) + len(e.Finished)
}

func (s *Stage) lastBlock() *core.Block {
	if len(s.shown.Blocks) == 0 {
		return nil
	}
	return &s.shown.Blocks[len(s.shown.Blocks)-1]
}

// continuesShown reports whether a bound event belongs to a block that the client has begun to see.
func (s *Stage) continuesShown(e *core.Event) bool {
	if s.forgets { // no retry is at stake
		return s.shown.Output > 0
	}
	b := s.lastBlock()
	return b != nil && b.Raw == nil && b.Binding == e.Binding && e.Binding >= core.BindItem
}

func isOutput(k core.Kind) bool { return k == core.Text || k == core.Reasoning || k == core.Content }

// encoderAs finds an optional ability in the encoder, or in the one that it wraps.
func encoderAs[T any](s *Stage) (T, bool) {
	encoder := s.encoder
	if wrapper, ok := encoder.(interface{ Unwrap() core.Encoder }); ok {
		encoder = wrapper.Unwrap()
	}
	ability, ok := encoder.(T)
	return ability, ok
}

// attach readies the encoder for an attempt's events.
func (s *Stage) attach(streams bool) {
	if s.open || s.goesOn {
		s.encoder.NextAttempt()
	} else {
		s.encoder = s.dialect.NewEncoder(s.request, streams)
	}
}

// KeepAlive opens a stream if need be, and writes something harmless to it. a is the attempt that is being read, if any.
func (s *Stage) KeepAlive(a *Attempt) {
	if s.encoder == nil {
		s.attach(true)
	}
	if !s.encoder.Streams() {
		return
	}
	if a != nil && !s.previewed {
		a.sendOpening()
	}
	before := len(s.out)
	s.out = s.encoder.KeepAlive(s.out)
	s.open = s.open || len(s.out) > before
}

// OpenStream opens the response, if an upstream has answered 2xx and the client asked for a stream.
func (s *Stage) OpenStream() {
	if !s.open && s.encoder != nil && s.request.Stream {
		s.attach(true)
		s.open = true
	}
}

// Fail ends the open response with an error.
func (s *Stage) Fail(f core.Failure) { s.out = s.encoder.Fail(s.out, f) }

// PassDocument makes a document the whole response, which must not be open.
func (s *Stage) PassDocument(document []byte) {
	s.attach(false)
	s.out, s.open = append(s.out, document...), true
}

// CanNote reports whether the response can end normally with a note.
func (s *Stage) CanNote() bool { return s.encoder != nil && !s.previewed }

// Note ends the response normally, with a message as its last text.
func (s *Stage) Note(message string) {
	if !s.open {
		s.attach(s.request.Stream)
	}
	s.interrupt()
	s.Say(message)
	s.out, s.open = s.encoder.Close(s.out, core.Closing{Finish: core.Normal}), true
}

// Pause ends an open thread's response so that its SDK goes on by itself.
func (s *Stage) Pause() {
	s.interrupt()
	s.out = s.encoder.Close(s.out, core.Closing{Finish: core.Paused})
}

// Say adds a message of our own to the text.
func (s *Stage) Say(message string) {
	if s.shown.Answered {
		message = paragraph + message
	}
	s.out = s.encoder.Say(s.out, core.Text, []byte(message))
}
