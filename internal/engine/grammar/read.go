package grammar

import (
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// A step is about the work of one instruction for one reading of the input.
const (
	baseSteps    = 1_000_000
	stepsPerByte = 256
	maxSteps     = 50_000_000
	stepsPerCall = 8 // which also bounds the memory that open calls hold
)

// A fit is how input stands to a grammar.
type fit int

const (
	unknown fit = iota // the steps ran out
	mismatch
	prefix
	whole
)

// A call is a rule that was entered at one position. All who enter it there share it.
type call struct {
	rule       *rule
	begin, end int      // end is the last position at which it has matched, or -1
	callers    []thread // these go on whenever it has matched
}

// A thread is one reading of the input so far.
type thread struct {
	call *call
	pc   uint32
}

// A visit lists the calls whose threads have reached an instruction at a position.
type visit struct {
	at    int
	calls []*call
}

type reader struct {
	at, steps int
	todo      []thread
	waiting   []thread // these need a character
}

func read(start *rule, input []byte) fit {
	r := reader{steps: min(baseSteps+stepsPerByte*len(input), maxSteps)}
	root := r.enter(start)
	for r.settle(); r.steps >= 0 && r.at < len(input); r.settle() {
		char, size := utf8.DecodeRune(input[r.at:])
		for _, t := range r.waiting {
			if inst := &t.call.rule.program.Inst[t.pc]; inst.MatchRune(char) {
				r.todo = append(r.todo, thread{t.call, inst.Out})
			}
		}
		if len(r.todo) == 0 {
			return mismatch
		}
		r.at, r.waiting = r.at+size, r.waiting[:0]
	}
	switch {
	case r.steps < 0:
		return unknown
	case root.end == len(input):
		return whole
	case len(r.waiting) > 0:
		return prefix
	}
	return mismatch
}

// enter returns the call of a rule at the current position.
func (r *reader) enter(called *rule) *call {
	if called.entered == nil || called.entered.begin != r.at {
		r.steps -= stepsPerCall
		called.entered = &call{rule: called, begin: r.at, end: -1}
		r.todo = append(r.todo, thread{called.entered, uint32(called.program.Start)})
	}
	return called.entered
}

// settle runs all threads until they need a character.
func (r *reader) settle() {
	for len(r.todo) > 0 && r.steps >= 0 {
		t := r.todo[len(r.todo)-1]
		r.todo = r.todo[:len(r.todo)-1]
		seen := &t.call.rule.visits[t.pc]
		if seen.at != r.at {
			seen.at, seen.calls = r.at, seen.calls[:0]
		}
		r.steps -= 1 + len(seen.calls)
		if !slices.Contains(seen.calls, t.call) {
			seen.calls = append(seen.calls, t.call)
			r.run(t)
		}
	}
}

// run carries out one instruction.
func (r *reader) run(t thread) {
	inst := &t.call.rule.program.Inst[t.pc]
	next := thread{t.call, inst.Out}
	switch inst.Op {
	case syntax.InstFail:
	case syntax.InstMatch:
		t.call.end, r.todo = r.at, append(r.todo, t.call.callers...)
	case syntax.InstAlt, syntax.InstAltMatch:
		r.todo = append(r.todo, next, thread{t.call, inst.Arg})
	case syntax.InstNop, syntax.InstEmptyWidth: // a grammar covers the whole input, so anchors add nothing
		r.todo = append(r.todo, next)
	case syntax.InstCapture:
		if called, opens := t.call.rule.calls[inst.Arg/2], inst.Arg%2 == 0; called != nil && opens {
			c := r.enter(called)
			c.callers = append(c.callers, next)
			if c.end != r.at {
				return
			}
		}
		r.todo = append(r.todo, next)
	default:
		r.waiting = append(r.waiting, t)
	}
}
