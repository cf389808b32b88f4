// Package strict refuses the histories that a strict provider refuses: broken
// arguments, calls and results that do not pair up, and signed or stored output
// that comes back changed.
package strict

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/testkit/provider"
)

// Check returns the reason to refuse a request, or nil.
func Check(req *provider.Request) error {
	if req.Flaw != "" {
		return errors.New(req.Flaw)
	}
	if err := checkPairs(req); err != nil {
		return err
	}
	return checkSignatures(req)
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
				return fmt.Errorf("the tool result %q answers no call that comes just before it", it.ID+it.Name)
			}
			open = slices.Delete(open, at, at+1)
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("the call %q to %q must be followed by its result", open[0].ID, open[0].Name)
	}
	return nil
}

func idsOptional(dialect string) bool {
	return dialect == provider.Gemini || dialect == provider.Ollama
}

func checkCall(dialect string, call provider.Item, open []provider.Item) error {
	isObject := strings.HasPrefix(strings.TrimSpace(call.Text), "{") && json.Valid([]byte(call.Text))
	switch {
	case !call.FreeForm && !isObject:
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
