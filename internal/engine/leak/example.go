package leak

import (
	"bytes"
	"strings"
)

// An Example is a fenced block of code that prose follows.
type Example struct {
	From, To int  // the offsets of what stands between its fences
	Emptied  bool // it is labelled as a call would be, and holds nothing
}

// Examples returns the examples in a whole message.
func Examples(text []byte) (examples []Example) {
	if !bytes.Contains(text, []byte("```")) && !bytes.Contains(text, []byte("~~~")) {
		return nil
	}
	var p prose
	from, label := 0, ""
	for at, c := range text {
		before, fence := p.code, p.run
		p.reread(text[at : at+1])
		switch {
		case before.length == 0 && p.code.length >= fenceLength:
			line, _, _ := bytes.Cut(text[at:min(len(text), at+maxIDLength)], []byte("\n"))
			from, label = at+len(line), strings.ToLower(string(bytes.TrimSpace(line)))
		case before.length >= fenceLength && p.code.length == 0 && fence.lineStart && isSpace(c):
			to := at - fence.length
			if from > to || len(bytes.TrimLeft(text[at:], space)) == 0 {
				continue
			}
			forCalls := label == "xml" || label == "json" || strings.HasPrefix(label, "tool")
			examples = append(examples, Example{from, to, forCalls && len(bytes.TrimSpace(text[from:to])) == 0})
		}
	}
	return examples
}
