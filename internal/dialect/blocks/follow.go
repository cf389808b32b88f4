package blocks

import (
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// Complete adds a block that has ended to Done, if the Reader KeepsAll. whole puts it together.
func (r *Reader) Complete(b *Block, whole func(*Block) rawjson.Value) {
	if !r.KeepsAll {
		return
	}
	block := whole(b)
	r.doneSize += len(block)
	if !b.Keeps {
		r.doneSize += MaxKept
	}
	if r.KeptAll() {
		r.Done = append(r.Done, block)
	}
}

// KeptAll reports whether Done has every block that has ended.
func (r *Reader) KeptAll() bool { return r.KeepsAll && r.doneSize <= MaxKept }

// CanQuote reports whether Done is the whole reply.
func (r *Reader) CanQuote() bool { return r.KeptAll() && len(r.open) == 0 && len(r.Done) > 0 }

const notRun = core.Mark + "Not run. Send this call again if it is still needed."

// Answer returns what a user says to the reply: a failed result for each of its calls, or else f's note.
// It returns nil if a call cannot be answered.
func (r *Reader) Answer(s *Spelling, f *core.Feedback) (answer []rawjson.Value) {
	answered := map[string]bool{}
	add := func(c *core.Call, result string) {
		if !answered[c.ID] {
			answer, answered[c.ID] = append(answer, s.Result(c, result)), true
		}
	}
	for i := range f.Calls {
		add(&f.Calls[i], f.Results[i])
	}
	for _, b := range r.calls {
		if b.Foreign || b.id == "" {
			return nil
		}
		add(&core.Call{ID: b.id, Name: b.name}, notRun)
	}
	if answer == nil {
		answer = append(answer, s.Tell(Describe(f)))
	}
	return answer
}

// Exchange returns a request's body with the whole reply and its Answer added to the messages, or nil if it cannot.
func (r *Reader) Exchange(s *Spelling, body rawjson.Value, f *core.Feedback) rawjson.Value {
	answer := r.Answer(s, f)
	if answer == nil || !r.CanQuote() {
		return nil
	}
	return body.With("messages", s.exchange(body.Get("messages"), r.Done, answer))
}
