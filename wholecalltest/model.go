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
func FromSchemas(r *Request) Turn {
	var choice provider.Request
	if r.parsed != nil {
		choice = *r.parsed
	}
	tools := slices.DeleteFunc(slices.Clone(r.Tools), func(t Tool) bool {
		return choice.NoCalls || choice.Allowed != nil && !slices.Contains(choice.Allowed, t.Name)
	})
	switch {
	case r.Answered() && !choice.MustCall:
		return Turn{Text: fmt.Sprintf("Done. Tool results received: %d.", len(r.Results))}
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

// Answered reports whether a tool has given a result since the model last spoke,
// which is a scripted model's cue to move on. The error result with which
// wholecall asks for a failed call again does not count.
func (r *Request) Answered() bool {
	if r.parsed == nil {
		return false
	}
	for _, it := range slices.Backward(r.parsed.History) {
		switch {
		case it.ByModel():
			return false
		case it.Kind == provider.Result:
			return !isFeedback(it.Text)
		}
	}
	return false
}

// isFeedback recognises the results that wholecall writes for a failed call and for its siblings.
func isFeedback(result string) bool {
	return strings.Contains(result, "Error: not run") || strings.Contains(result, "Not run, because another call")
}
