package schema

import (
	"fmt"
	"strings"

	"github.com/dlclark/regexp2/v2/syntax"
)

// maxMatchDepth bounds the stack that one match takes.
const maxMatchDepth = 200_000

// A matcher runs a parsed pattern by backtracking, and counts its steps. Package regexp has no
// lookarounds, and regexp2 can be stopped only by a clock, which fails valid calls on a busy machine.
type matcher struct {
	*pattern
	text   []rune
	groups map[int][]rune // what each group has captured
	depth  int
}

// A rest matches the remainder of the pattern from a position.
type rest func(at int) bool

func accept(int) bool { return true }

func (m *matcher) step() {
	m.meter.matchSteps--
	if m.meter.matchSteps < 0 || m.depth > maxMatchDepth {
		panic(limitError{fmt.Errorf("the pattern %s is too costly to match", quote(m.source))})
	}
}

// match reports whether n and then next match from a position.
func (m *matcher) match(n *syntax.RegexNode, at int, next rest) bool {
	m.depth++
	defer func() { m.depth-- }()
	m.step()
	switch n.T {
	case syntax.NtOne, syntax.NtNotone, syntax.NtSet:
		return m.takes(n, at) && next(at+direction(n))
	case syntax.NtOneloop, syntax.NtNotoneloop, syntax.NtSetloop, syntax.NtOnelazy, syntax.NtNotonelazy, syntax.NtSetlazy,
		syntax.NtOneloopatomic, syntax.NtNotoneloopatomic, syntax.NtSetloopatomic:
		return m.repeatCharacter(n, at, next)
	case syntax.NtMulti:
		return m.literal(n, n.Str, at, next)
	case syntax.NtRef:
		return m.literal(n, m.groups[n.M], at, next)
	case syntax.NtConcatenate:
		return m.sequence(n.Children, at, next)
	case syntax.NtAlternate:
		for _, branch := range n.Children {
			if m.match(branch, at, next) {
				return true
			}
		}
		return false
	case syntax.NtLoop, syntax.NtLazyloop:
		return m.repeat(n, 0, at, next)
	case syntax.NtCapture:
		return m.match(n.Children[0], at, func(end int) bool { return m.capture(n.M, m.text[min(at, end):max(at, end)], end, next) })
	case syntax.NtResetCapture:
		return m.capture(n.M, nil, at, next)
	case syntax.NtAtomic:
		first := at
		return m.match(n.Children[0], at, func(end int) bool { first = end; return true }) && next(first)
	}
	return m.holds(n, at) && next(at)
}

// holds tests the nodes that take no text.
func (m *matcher) holds(n *syntax.RegexNode, at int) bool {
	isWord := func(i int) bool {
		return i >= 0 && i < len(m.text) && syntax.IsECMAWordCharWithOptions(n.Options, m.text[i])
	}
	switch n.T {
	case syntax.NtEmpty, syntax.NtUpdateBumpalong:
		return true
	case syntax.NtNothing:
		return false
	case syntax.NtPosLook:
		return m.match(n.Children[0], at, accept)
	case syntax.NtNegLook:
		return !m.match(n.Children[0], at, accept)
	case syntax.NtBeginning:
		return at == 0
	case syntax.NtEnd, syntax.NtEndZ:
		return at == len(m.text)
	case syntax.NtBol:
		return at == 0 || syntax.IsLineBreak(m.tree.Options, m.text[at-1])
	case syntax.NtEol:
		return at == len(m.text) || syntax.IsLineBreak(m.tree.Options, m.text[at])
	case syntax.NtBoundary, syntax.NtECMABoundary:
		return isWord(at-1) != isWord(at)
	case syntax.NtNonboundary, syntax.NtNonECMABoundary:
		return isWord(at-1) == isWord(at)
	}
	panic(limitError{fmt.Errorf("the pattern %s is not ECMAScript", quote(m.source))})
}

// direction is -1 inside a lookbehind, which reads backwards.
func direction(n *syntax.RegexNode) int {
	if n.Options&syntax.RightToLeft != 0 {
		return -1
	}
	return 1
}

// takes reports whether the next character is one that n stands for.
func (m *matcher) takes(n *syntax.RegexNode, at int) bool {
	at = min(at, at+direction(n))
	switch {
	case at < 0 || at == len(m.text):
		return false
	case n.IsSetFamily():
		return n.Set.CharIn(m.text[at])
	}
	return (m.text[at] == n.Ch) != n.IsNotoneFamily()
}

func (m *matcher) repeatCharacter(n *syntax.RegexNode, at int, next rest) bool {
	lazy := n.T == syntax.NtOnelazy || n.T == syntax.NtNotonelazy || n.T == syntax.NtSetlazy
	count := 0
	for ; count < n.N && m.takes(n, at+count*direction(n)); count++ {
		m.step()
		if lazy && count >= n.M && next(at+count*direction(n)) {
			return true
		}
	}
	least := n.M
	if lazy || n.IsAtomicloopFamily() { // no shorter run is left to try
		least = max(least, count)
	}
	for ; count >= least; count-- {
		if next(at + count*direction(n)) {
			return true
		}
	}
	return false
}

func (m *matcher) literal(n *syntax.RegexNode, want []rune, at int, next rest) bool {
	end := at + len(want)*direction(n)
	if end < 0 || end > len(m.text) {
		return false
	}
	for i, got := range m.text[min(at, end):max(at, end)] {
		m.step()
		if got != want[i] && (n.Options&syntax.IgnoreCase == 0 || !strings.EqualFold(string(got), string(want[i]))) {
			return false
		}
	}
	return next(end)
}

func (m *matcher) sequence(nodes []*syntax.RegexNode, at int, next rest) bool {
	if len(nodes) == 0 {
		return next(at)
	}
	return m.match(nodes[0], at, func(end int) bool { return m.sequence(nodes[1:], end, next) })
}

// repeat goes on with a loop that has matched count times. A round that is not required must take some text.
func (m *matcher) repeat(n *syntax.RegexNode, count, at int, next rest) bool {
	again := func() bool {
		return count < n.N && m.match(n.Children[0], at, func(end int) bool {
			return (end != at || count < n.M) && m.repeat(n, count+1, end, next)
		})
	}
	switch {
	case count < n.M:
		return again()
	case n.T == syntax.NtLazyloop:
		return next(at) || again()
	}
	return again() || next(at)
}

// capture sets a group's text, and takes that back if the rest does not match.
func (m *matcher) capture(group int, text []rune, at int, next rest) bool {
	m.step()
	old := m.groups[group]
	m.groups[group] = text
	if next(at) {
		return true
	}
	m.groups[group] = old
	return false
}
