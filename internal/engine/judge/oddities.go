package judge

import (
	"bytes"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// findOddities lists what the calls themselves give reason to doubt.
func (r Rules) findOddities(v *Verdict) {
	for i := range v.Calls {
		if slices.Contains(v.Calls[i].mended, core.CallReopened) { // or else the first of two calls has lost its arguments
			v.Doubts.Add(core.CallReopened)
		}
		if r.seemsMerged(&v.Calls[i]) {
			v.Doubts.Add(core.CallMerged)
		}
	}
	if seemsToStartOver(v) {
		v.Doubts.Add(core.StartedOver)
	}
}

// seemsMerged reports whether a call to a tool without parameters has the arguments of another tool.
// A streaming parser that misses the start of the next call leaves just this.
func (r Rules) seemsMerged(c *Judged) bool {
	tool := r.Request.Tools.Find(c.Name)
	if tool == nil || c.FreeForm || c.Args == nil || core.IsEmptyObject(c.Args) {
		return false
	}
	if own := rawjson.Value(tool.Schema); !core.IsEmptyObject(own.Get("properties")) || own.Get("additionalProperties") != nil {
		return false
	}
	return slices.ContainsFunc(r.Request.Tools, func(other core.Tool) bool {
		return !rawjson.Value(other.Schema).Get("required").Blank() && r.ArgsOptions(other.Name).Fits(c.Args)
	})
}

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
