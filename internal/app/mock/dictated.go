package mock

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/wholecalltest"
)

// obeying returns a model that makes the calls which a prompt dictates, each on a line that has a
// declared tool's name, a space and a JSON object. Any other prompt goes to model, or else to FromSchemas.
func obeying(model func(*wholecalltest.Request) wholecalltest.Turn) func(*wholecalltest.Request) wholecalltest.Turn {
	if model == nil {
		model = wholecalltest.FromSchemas
	}
	return func(r *wholecalltest.Request) wholecalltest.Turn {
		var dictated []wholecalltest.Call
		for line := range strings.Lines(r.Prompt) {
			name, arguments, _ := strings.Cut(strings.TrimSpace(line), " ")
			declared := slices.ContainsFunc(r.Tools, func(t wholecalltest.Tool) bool { return t.Name == name })
			if declared && strings.HasPrefix(arguments, "{") && json.Valid([]byte(arguments)) {
				dictated = append(dictated, wholecalltest.Call{Name: name, Args: arguments})
			}
		}
		turn := model(r)
		if dictated != nil && len(turn.Calls) > 0 {
			turn.Calls = dictated
		}
		return turn
	}
}
