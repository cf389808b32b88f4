package web

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/wholecall/wholecall/internal/offline/explain"
)

// A part is one piece of a value as the page shows it. Splitting happens here
// because faults are placed in bytes, which JavaScript's strings do not count.
type part struct {
	Kind  string `json:"kind"`
	Text  string `json:"text,omitempty"`
	Bytes int    `json:"bytes,omitempty"` // how much a gap leaves out
	Fault string `json:"fault,omitempty"` // the label of a mark, on its last part
}

// The kinds of part.
const (
	plainPart  = "text"
	gapPart    = "gap"
	damagePart = "damage" // where a fault is
	cutPart    = "cut"    // the last bytes that arrived
)

const (
	edgeBytes = 400 // what is kept at each end of a long stretch of text
	cutBytes  = 16  // what is marked before a cut
	maxMarks  = 16  // in one text
)

// A mark is a range of bytes to highlight for a fault.
type mark struct {
	kind, fault string
	from, to    int
}

func newMark(fault string, m explain.Mark) mark {
	if m.Cut {
		return mark{cutPart, fault, m.To - cutBytes, m.To}
	}
	return mark{damagePart, fault, m.From, m.To}
}

// excerpt returns text in parts of bounded size: its start, its end, and each mark with what
// surrounds it. Marks are widened to whole characters, and those that overlap become one.
func excerpt(text []byte, marks []mark) (parts []part) {
	at := 0
	for _, m := range joinMarks(text, marks) {
		parts = append(parts, clip(text[at:m.from])...)
		marked := clip(text[m.from:m.to])
		if marked == nil {
			marked = []part{{Kind: plainPart}}
		}
		for i := range marked {
			if marked[i].Kind == plainPart {
				marked[i].Kind = m.kind
			}
		}
		marked[len(marked)-1].Fault = m.fault
		parts, at = append(parts, marked...), m.to
	}
	return append(parts, clip(text[at:])...)
}

func joinMarks(text []byte, marks []mark) (joined []mark) {
	marks = slices.Clone(marks[:min(len(marks), maxMarks)])
	slices.SortStableFunc(marks, func(a, b mark) int { return cmp.Compare(a.from, b.from) })
	for _, m := range marks {
		m.from = runeStart(text, min(max(m.from, 0), len(text)))
		m.to = runeEnd(text, min(max(m.to, m.from), len(text)))
		if len(joined) == 0 || m.from >= joined[len(joined)-1].to {
			joined = append(joined, m)
			continue
		}
		last := &joined[len(joined)-1]
		last.to, last.fault = max(last.to, m.to), addFault(last.fault, m.fault)
	}
	return joined
}

// addFault adds a kind to a label, unless that has it.
func addFault(label, kind string) string {
	switch {
	case label == "":
		return kind
	case slices.Contains(strings.Split(label, ", "), kind):
		return label
	}
	return label + ", " + kind
}

// clip returns text whole if it is short, and else its two ends around a gap.
func clip(text []byte) []part {
	switch {
	case len(text) == 0:
		return nil
	case len(text) <= 3*edgeBytes:
		return []part{{Kind: plainPart, Text: string(text)}}
	}
	head, tail := runeStart(text, edgeBytes), runeEnd(text, len(text)-edgeBytes)
	return []part{
		{Kind: plainPart, Text: string(text[:head])},
		{Kind: gapPart, Bytes: tail - head},
		{Kind: plainPart, Text: string(text[tail:])},
	}
}

// runeStart moves i back to the start of the character that it is in.
func runeStart(text []byte, i int) int {
	for limit := max(i-utf8.UTFMax+1, 0); i > limit && i < len(text) && !utf8.RuneStart(text[i]); {
		i--
	}
	return i
}

// runeEnd moves i on to the end of the character that it is in.
func runeEnd(text []byte, i int) int {
	for limit := min(i+utf8.UTFMax-1, len(text)); i < limit && !utf8.RuneStart(text[i]); {
		i++
	}
	return i
}
