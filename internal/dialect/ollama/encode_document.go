package ollama

import (
	"iter"

	"github.com/wholecall/wholecall/internal/dialect/gather"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

var foldRules = map[string]gather.Rule{
	"message": gather.Joined, "content": gather.Joined, "thinking": gather.Joined,
	"images": gather.Joined, "tool_calls": gather.Joined, "logprobs": gather.Joined,
}

// fold adds lines up to one.
func fold(frames iter.Seq[frame.Frame]) rawjson.Value { return gather.Sum(frames, foldRules) }
