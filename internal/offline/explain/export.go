package explain

import (
	"errors"
	"fmt"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A Part selects some of a turn's bytes. The zero value selects the first
// response that had a fault, or else the last one.
type Part struct {
	Attempt              int // from 1
	Sent, Request, Tools bool
}

// Export returns a part of a turn as it was on the wire. The tools are a list that 'wholecall check' reads.
func Export(r *wholecall.Report, part Part) (wholecall.Body, error) {
	w := r.Wire
	switch {
	case w == nil:
		return wholecall.Body{}, errors.New("the bytes of this turn were not kept; 'wholecall serve --capture all' keeps those of every turn")
	case part.Sent:
		return w.Sent, nil
	case part.Tools:
		return wholecall.Body{Bytes: append(toolList(w.Tools), '\n')}, nil
	case part.Request && w.Request == nil:
		return wholecall.Body{}, errors.New("the request of this turn was not kept; 'wholecall serve --capture-prompts' keeps requests")
	case part.Request:
		return wholecall.Body{Bytes: w.Request}, nil
	}
	n := part.Attempt
	if n == 0 {
		n = firstFaulty(r)
	}
	if n < 1 || n > len(w.Responses) {
		return wholecall.Body{}, fmt.Errorf("there is no attempt %d; this turn has %s", n, count(len(w.Responses), "attempt"))
	}
	if len(w.Responses[n-1].Bytes) == 0 {
		return wholecall.Body{}, fmt.Errorf("attempt %d received no bytes", n)
	}
	return w.Responses[n-1], nil
}

func firstFaulty(r *wholecall.Report) int {
	responses := r.Wire.Responses
	for _, f := range r.Faults {
		if 1 <= f.Attempt && f.Attempt <= len(responses) && len(responses[f.Attempt-1].Bytes) > 0 {
			return f.Attempt
		}
	}
	return len(responses)
}

func toolList(tools []wholecall.Tool) rawjson.Value {
	var list []rawjson.Value
	for _, tool := range tools {
		kind := "function"
		if tool.FreeForm {
			kind = "custom"
		} else if tool.Schema == nil {
			kind = "built-in"
		}
		var format rawjson.Value
		if g := tool.Grammar; g.Definition != "" {
			format = rawjson.Object("type", "grammar", "syntax", g.Syntax, "definition", g.Definition)
		}
		list = append(list, rawjson.Object("type", kind, "name", tool.Name, "parameters", rawjson.Value(tool.Schema), "format", format))
	}
	return rawjson.Array(list...)
}
