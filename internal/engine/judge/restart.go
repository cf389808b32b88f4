package judge

import (
	"bytes"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
)

// seemsToStartOver reports whether a relay may have begun the stream again, so that a call would run twice.
// Equal calls alone are no sign of that, since a model may mean both.
func seemsToStartOver(v *Verdict) bool {
	var opening []core.Block // what was said before the first call
	saidAgain, next := false, 0
	for _, b := range v.Reply.Blocks {
		switch {
		case b.Draft == nil && next == 0:
			opening = append(opening, b)
		case b.Draft == nil:
			saidAgain = saidAgain || slices.ContainsFunc(opening, func(first core.Block) bool { return saysAgain(first, b) })
		default:
			c, earlier := &v.Calls[next], v.Calls[:next]
			next++
			beginsAnew := saidAgain || b.Binding == core.BindCall || // Gemini signs only a turn's first call
				slices.Contains(c.mended, core.IndexReused) || slices.ContainsFunc(v.Reply.Ending.Mended, marksNewStart)
			isTwin := func(other Judged) bool {
				return other.Choice == c.Choice && (c.equals(&other) || saidAgain && other.Name == c.Name)
			}
			if beginsAnew && !c.Repeated && slices.ContainsFunc(earlier, isTwin) {
				return true
			}
		}
	}
	return false
}

func saysAgain(first, later core.Block) bool {
	text := bytes.TrimSpace(first.Text)
	return len(text) > 0 && bytes.HasSuffix(bytes.TrimSpace(later.Text), text)
}

func marksNewStart(kind core.FaultKind) bool {
	return kind == core.IndexReused || kind == core.FinishMultiple
}
