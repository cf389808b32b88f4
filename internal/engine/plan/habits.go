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

	// EndsSilently is set if its streams end in good order without a finish. That looks just like a cut between
	// two calls, so it is never believed of a server that Finishes, and a document has to confirm it where one can.
	EndsSilently, Finishes bool
}

// meet starts on an upstream. The Finishes of s.habits then says only what this turn has seen.
func (s *State) meet(upstream int) {
	s.upstream, s.habits, s.doubted, s.silentEnds, s.cuts = upstream, s.Upstreams[upstream].Habits, nil, 0, 0
	s.failures, s.pausedForGateway, s.onlyStreams, s.habits.Finishes = 0, false, false, false
}

// trusted returns the doubts that are no reason to ask again after the next reply.
func (s State) trusted() core.FaultKinds {
	if s.mayEndSilently() && (s.change.Unstreamed || !s.mayUnstream() || s.Policy.Attempts < 3) {
		return append(slices.Clip(s.habits.Doubts), core.CutStream)
	}
	return s.habits.Doubts
}

// mayEndSilently reports whether every cut in this turn was a missing finish, and nothing speaks against a habit.
func (s State) mayEndSilently() bool {
	return s.silentEnds > 0 && s.silentEnds == s.cuts && !s.habits.Finishes && !s.Upstreams[s.upstream].Habits.Finishes
}

func endsSilentlyAgain(s State, v *judge.Verdict) bool {
	return s.silentEnds > 1 && slices.Contains(v.Doubts, core.CutStream)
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
	isSilent := slices.Contains(v.Doubts, core.CutStream)
	switch {
	case v.Cause == judge.Cut && len(v.Doubts) == 0:
		if s.doubted != nil { // this server does cut replies, so the earlier one may well have been cut
			s.habits.Doubts = nil
		}
	case len(tools) == 0:
	case isUnstreamed: // a document cannot repeat a stream's oddity, but shows whether that hid a call
		hidNothing := slices.Equal(s.doubted, tools)
		s.habits.EndsSilently = s.habits.EndsSilently || hidNothing && s.mayEndSilently()
		if s.doubted != nil && !hidNothing {
			s.habits.Doubts = nil
		}
	default:
		s.habits.Doubts = slices.DeleteFunc(slices.Clone(v.Doubts), func(kind core.FaultKind) bool { return kind == core.CutStream })
		if len(v.Doubts) > 0 {
			s.doubted = tools
		}
		if isSilent && v.Cause == judge.Cut {
			s.silentEnds++
		} else if !v.Reply.IsDocument {
			s.habits.EndsSilently = v.Reply.Ending.Class == core.Silent
			s.habits.Finishes = !s.habits.EndsSilently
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
