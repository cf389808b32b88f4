package explain

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Piece is a part of a value as the page shows it. Splitting happens here
// because faults are placed in bytes, which JavaScript's strings do not count.
type Piece struct {
	Kind  string `json:"kind"`
	Text  string `json:"text,omitempty"`
	Bytes int    `json:"bytes,omitempty"` // how much a gap leaves out
	Fault string `json:"fault,omitempty"` // the label of a mark, on its last piece
}

// The kinds of piece.
const (
	plainPiece  = "text"
	gapPiece    = "gap"
	damagePiece = "damage" // where a fault is
	cutPiece    = "cut"    // the last bytes that arrived
)

const (
	// At most this much is kept at each end of a long stretch of text, so that a mark after it is in sight.
	edgeBytes = 160
	edgeLines = 3

	cutBytes = 16 // what is marked before a cut
	maxMarks = 16 // in one text
)

// A highlight is a range of bytes that is marked for a fault.
type highlight struct {
	kind, fault string
	from, to    int
}

func newHighlight(fault string, m Mark) highlight {
	if m.Cut {
		return highlight{cutPiece, fault, m.To - cutBytes, m.To}
	}
	return highlight{damagePiece, fault, m.From, m.To}
}

// excerpt returns text in pieces of bounded size: its start, its end, and each mark with what
// surrounds it. Marks are widened to whole characters, and those that overlap become one.
func excerpt(text []byte, marks []highlight) (pieces []Piece) {
	at := 0
	for _, m := range joinMarks(text, marks) {
		pieces = append(pieces, abridge(text[at:m.from])...)
		marked := abridge(text[m.from:m.to])
		if marked == nil {
			marked = []Piece{{Kind: plainPiece}}
		}
		for i := range marked {
			if marked[i].Kind == plainPiece {
				marked[i].Kind = m.kind
			}
		}
		marked[len(marked)-1].Fault = m.fault
		pieces, at = append(pieces, marked...), m.to
	}
	return append(pieces, abridge(text[at:])...)
}

func joinMarks(text []byte, marks []highlight) (joined []highlight) {
	marks = slices.Clone(marks[:min(len(marks), maxMarks)])
	slices.SortStableFunc(marks, func(a, b highlight) int { return cmp.Compare(a.from, b.from) })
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

// abridge returns text whole if it is short, and else its two ends around a gap.
func abridge(text []byte) []Piece {
	switch {
	case len(text) == 0:
		return nil
	case len(text) <= 3*edgeBytes && bytes.Count(text, []byte("\n")) <= 3*edgeLines:
		return []Piece{{Kind: plainPiece, Text: string(text)}}
	case len(bytes.TrimSpace(text)) == 0:
		return []Piece{{Kind: gapPiece, Bytes: len(text)}}
	}
	head := runeStart(text, min(edgeBytes, len(text)/2))
	for bytes.Count(text[:head], []byte("\n")) >= edgeLines {
		head = bytes.LastIndexByte(text[:head], '\n')
	}
	tail := runeEnd(text, max(len(text)-edgeBytes, head))
	for bytes.Count(text[tail:], []byte("\n")) >= edgeLines {
		tail += bytes.IndexByte(text[tail:], '\n') + 1
	}
	return []Piece{
		{Kind: plainPiece, Text: string(text[:head])},
		{Kind: gapPiece, Bytes: tail - head},
		{Kind: plainPiece, Text: string(text[tail:])},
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
