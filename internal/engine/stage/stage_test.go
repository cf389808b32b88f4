package stage

import (
	"testing"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/judge"
	"github.com/wholecall/wholecall/policy"
)

// plain is a dialect whose stream is nothing but its text.
type plain struct {
	core.Dialect
	core.Encoder
}

func (plain) NewEncoder(*core.Request, bool) core.Encoder     { return plain{} }
func (plain) Streams() bool                                   { return true }
func (plain) NextAttempt()                                    {}
func (plain) Pass(dst []byte, e *core.Event) []byte           { return append(dst, e.Raw...) }
func (plain) Say(dst []byte, _ core.Kind, text []byte) []byte { return append(dst, text...) }
func (plain) Interrupt(dst []byte) []byte                     { return append(dst, "|"...) }
func (plain) Close(dst []byte, _ core.Closing) []byte         { return append(dst, "."...) }

func event(kind core.Kind, binding core.Binding, text string) *core.Event {
	return &core.Event{Kind: kind, Binding: binding, Text: []byte(text), Raw: []byte(text)}
}

func TestWhatIsShownAcrossAttempts(t *testing.T) {
	text := func(s string) *core.Event { return event(core.Text, core.BindNone, s) }
	signed := func(s string) *core.Event { return event(core.Reasoning, core.BindPrefix, s) }
	opening, call := &core.Event{Kind: core.Opening, Raw: []byte("<")}, &core.Event{Kind: core.CallPart}
	signature := &core.Event{Kind: core.Content, Binding: core.BindPrefix, Raw: []byte("#"), Finished: []byte("{}")}
	type attempts = [][]*core.Event
	for name, c := range map[string]struct {
		attempts attempts
		hold     policy.Hold
		want     string
		binding  core.Binding
	}{
		"the opening waits":               {attempts: attempts{{opening}}},
		"text is live":                    {attempts: attempts{{opening, text("a")}}, want: "<a"},
		"what follows a call waits":       {attempts: attempts{{text("a"), call, text("b")}}, want: "a"},
		"a held turn shows nothing":       {attempts: attempts{{opening, text("a")}}, hold: policy.HoldTurn},
		"a retry repeats":                 {attempts: attempts{{text("ab")}, {text("a"), text("b")}}, want: "ab"},
		"a retry extends":                 {attempts: attempts{{text("ab")}, {text("a"), text("bc")}}, want: "abc"},
		"a retry departs":                 {attempts: attempts{{text("ab")}, {text("a"), text("x")}}, want: "ab\n\nax"},
		"a signature alone binds nothing": {attempts: attempts{{signature}}},
		"finished reasoning binds":        {attempts: attempts{{signed("a"), signature}, {signed("b"), signature, text("c")}}, want: "a#c", binding: core.BindPrefix},
		"cut reasoning is left behind":    {attempts: attempts{{signed("a")}, {signed("b"), signature}}, want: "a|b#", binding: core.BindPrefix},
		"cut reasoning does not bind":     {attempts: attempts{{signed("a")}}, want: "a"},
	} {
		request := &core.Request{Stream: true, Terms: core.Terms{MoreTools: true}}
		s := New(plain{}, request, new(policy.Policy{Hold: c.hold}.WithDefaults()))
		for n, events := range c.attempts {
			a := s.Begin(n, Asked{})
			a.Start(true)
			for _, e := range events {
				a.Hear(e)
			}
		}
		if got := string(s.Take()); got != c.want || s.Shown().Binding != c.binding || s.IsOpen() != (got != "") {
			t.Errorf("%s: the client got %q, bound by %d", name, got, s.Shown().Binding)
		}
	}
}

func TestTheAnswerToFeedbackWaitsForItsCall(t *testing.T) {
	s := New(plain{}, &core.Request{Stream: true, Terms: core.Terms{MoreTools: true}}, new(policy.Policy{}.WithDefaults()))
	a := s.Begin(1, Asked{Corrected: true, WantsCall: true})
	a.Start(true)
	a.Hear(event(core.Text, core.BindNone, "Sorry"))
	if got := s.Take(); len(got) > 0 {
		t.Errorf("%q was shown before any call", got)
	}
	if a.Misfit(&judge.Verdict{Reply: &core.Reply{Binding: core.BindOpaque}}) == nil {
		t.Error("output that is tied to the feedback could be delivered")
	}
	a.Hear(&core.Event{Kind: core.CallPart})
	if got := string(s.Take()); got != "Sorry" {
		t.Errorf("with the call, the client got %q", got)
	}
}
