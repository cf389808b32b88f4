package wholecalltest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/testkit/provider"
	"github.com/wholecall/wholecall/internal/testkit/sample"
)

// FromSchemas is a model that needs no script. It calls one tool, with arguments
// made up to fit its schema, and answers the result in text so that an agent ends.
// It obeys tool_choice, and otherwise calls the tool that the prompt names, or the first.
//
// Asked for reasoning, it thinks and says a sentence before its call, in other words each time.
func FromSchemas(r *Request) Turn {
	turn := madeUp(r)
	if !r.Thinks {
		return turn
	}
	turn.Reasoning = fmt.Sprintf("This is request %d. Let me see what it needs.", r.Number)
	if len(turn.Calls) > 0 {
		turn.Text = fmt.Sprintf("For request %d, I will call %s.", r.Number, turn.Calls[0].Name)
	}
	return turn
}

func madeUp(r *Request) Turn {
	var choice provider.Request
	if r.parsed != nil {
		choice = *r.parsed
	}
	tools := slices.DeleteFunc(slices.Clone(r.Tools), func(t Tool) bool {
		return choice.NoCalls || choice.Allowed != nil && !slices.Contains(choice.Allowed, t.Name)
	})
	switch {
	case r.Answered() && !choice.MustCall:
		results := slices.DeleteFunc(slices.Clone(r.Results), func(result Result) bool { return result.Feedback })
		return Turn{Text: fmt.Sprintf("Done. Tool results received: %d.", len(results))}
	case len(tools) == 0:
		return Turn{Text: "This is a mock model. Give it a tool, and it will call it."}
	}
	tool, longest := tools[0], 0
	for _, t := range tools {
		if len(t.Name) > longest && strings.Contains(r.Prompt, t.Name) {
			tool, longest = t, len(t.Name)
		}
	}
	if tool.FreeForm {
		return Turn{Calls: []Call{{Name: tool.Name, Args: "An example of free-form input."}}}
	}
	return Turn{Calls: []Call{{Name: tool.Name, Args: sample.Arguments(tool.Schema, 0)}}}
}
