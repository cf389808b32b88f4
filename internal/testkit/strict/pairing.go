// Package strict refuses the histories that a strict provider refuses: broken
// arguments, calls and results that do not pair up, and signed or stored output
// that comes back where it does not belong.
package strict

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/testkit/provider"
)

// Check returns the reason to refuse a request, or nil.
func Check(req *provider.Request) error {
	if n := len(req.History); req.Resumable && req.Flaw == "" && n > 0 && req.History[n-1].ByModel() {
		return ResumptionError("resumption_token_required", "resumption.token: Only a token can continue this response.")
	}
	if req.Flaw != "" {
		return errors.New(req.Flaw)
	}
	if err := checkPairs(req); err != nil {
		return err
	}
	switch req.Dialect {
	case provider.Anthropic, provider.Bedrock:
		return checkThinking(req)
	case provider.Responses:
		return checkReasoningItems(req)
	case provider.Gemini, provider.Interactions:
		return checkThoughtSignatures(req)
	}
	return nil
}

// refusal returns an HTTP 400 in a provider's own words.
func refusal(format string, args ...any) provider.Failure {
	return provider.Failure{Status: http.StatusBadRequest, Message: fmt.Sprintf(format, args...)}
}

func notFound(format string, args ...any) provider.Failure {
	return provider.Failure{Status: http.StatusNotFound, Message: fmt.Sprintf(format, args...)}
}

func withCode(code string, f provider.Failure) provider.Failure {
	f.Code = code
	return f
}

func withDetail(code string, f provider.Failure) provider.Failure {
	f.Detail = code
	return f
}

func checkPairs(req *provider.Request) error {
	var open []provider.Item // calls that have no result yet
	answering := false
	for _, it := range req.History {
		// Only Responses lets other items come between a call and its result.
		interrupts := it.Kind != provider.Result && (!it.ByModel() || it.Opens || answering)
		if len(open) > 0 && interrupts && req.Dialect != provider.Responses {
			break
		}
		answering = it.Kind == provider.Result
		switch it.Kind {
		case provider.Called:
			if err := checkCall(req.Dialect, it, open); err != nil {
				return err
			}
			open = append(open, it)
		case provider.Result:
			at := slices.IndexFunc(open, func(call provider.Item) bool { return answers(req.Dialect, it, call) })
			if at < 0 {
				return strayResult(req.Dialect, it)
			}
			open = slices.Delete(open, at, at+1)
		}
	}
	if len(open) > 0 {
		return unanswered(req.Dialect, open)
	}
	return nil
}

func strayResult(dialect string, result provider.Item) error {
	switch dialect {
	case provider.Responses:
		return refusal("No tool call found for function call output with call_id %s.", result.ID)
	case provider.Anthropic:
		return refusal("messages.%d.content.%d: unexpected `tool_use_id` found in `tool_result` blocks: %s. "+
			"Each `tool_result` block must have a corresponding `tool_use` block in the previous message.", result.Place.Message, result.Place.Block, result.ID)
	}
	return fmt.Errorf("the tool result %q answers no call that comes just before it", result.ID+result.Name)
}

func unanswered(dialect string, open []provider.Item) error {
	switch {
	case dialect == provider.Anthropic:
		var ids []string
		for _, call := range open {
			ids = append(ids, call.ID)
		}
		return refusal("messages.%d: `tool_use` ids were found without `tool_result` blocks immediately after: %s. "+
			"Each `tool_use` block must have a corresponding `tool_result` block in the next message.", open[0].Place.Message, strings.Join(ids, ", "))
	case dialect == provider.Responses && open[0].FreeForm:
		return refusal("No tool output found for custom tool call %s.", open[0].ID)
	case dialect == provider.Responses:
		return refusal("No tool output found for function call %s.", open[0].ID)
	}
	return fmt.Errorf("the call %q to %q must be followed by its result", open[0].ID, open[0].Name)
}

func idsOptional(dialect string) bool {
	return dialect == provider.Gemini || dialect == provider.Ollama
}

func checkCall(dialect string, call provider.Item, open []provider.Item) error {
	isObject := strings.HasPrefix(strings.TrimSpace(call.Text), "{") && json.Valid([]byte(call.Text))
	switch {
	case !call.FreeForm && !call.Stored && !isObject:
		return fmt.Errorf("the arguments of the call %q in the history are not a JSON object", call.ID)
	case call.Name == "":
		return fmt.Errorf("the call %q has no name", call.ID)
	case idsOptional(dialect):
		return nil
	case call.ID == "":
		return fmt.Errorf("a call to %q has no id", call.Name)
	case slices.ContainsFunc(open, func(other provider.Item) bool { return other.ID == call.ID }):
		return fmt.Errorf("the call id %q is used twice in one message", call.ID)
	}
	return nil
}

func answers(dialect string, result, call provider.Item) bool {
	if idsOptional(dialect) && (result.ID == "" || call.ID == "") {
		return result.Name == "" || result.Name == call.Name
	}
	return result.ID == call.ID
}
