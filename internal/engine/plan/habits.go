package plan

import (
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/judge"
)

// An Upstream is what the plan knows of a server.
type Upstream struct {
	EOFIsClean bool // it is known to end healthy streams without a finish
	Unstreamed bool // it is always asked for one document
	Habits     Habits
}

// Habits are what a server's replies to one client have shown. They only save requests.
type Habits struct {
	Doubts          core.FaultKinds // the oddities of its latest reply with calls; one that comes again is no fault
	UnstreamedHelps bool            // asking for one document has mended calls that its streams broke
}

// Habits returns those of the upstream in use, as this turn leaves them.
func (s State) Habits() Habits { return s.habits }

// learnHabits takes from a verdict what it shows of the server.
func (s *State) learnHabits(v *judge.Verdict) {
	var tools []string
	for _, c := range v.Calls {
		tools = append(tools, c.Name)
	}
	isUnstreamed := v.Reply.IsDocument && s.Request.Stream && s.change.Unstreamed
	if isUnstreamed && s.contentFaults > 0 {
		s.habits.UnstreamedHelps = v.Cause == judge.Whole
	}
	switch {
	case v.Cause == judge.Cut && len(v.Doubts) == 0:
		if s.doubted != nil { // this server does cut replies, so the earlier one may well have been cut
			s.habits.Doubts = nil
		}
	case len(tools) == 0:
	case isUnstreamed: // a document cannot repeat a stream's oddity, but shows whether that hid a call
		if s.doubted != nil && !slices.Equal(s.doubted, tools) {
			s.habits.Doubts = nil
		}
	default:
		s.habits.Doubts = v.Doubts
		if len(v.Doubts) > 0 {
			s.doubted = tools
		}
	}
}

// askToConfirm asks once more after an oddity. Two kinds come from relays; for any other
// the streaming parser may be to blame, so it asks for a document.
func askToConfirm(s *State, v *judge.Verdict) Step {
	kind := v.Blocking().Kind
	s.change.Unstreamed = s.change.Unstreamed || kind != core.FinishMismatch && kind != core.StartedOver
	return askOnceUnchanged(s, v)
}
