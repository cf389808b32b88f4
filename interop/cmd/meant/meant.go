// Package meant compares what a client received with what the model meant.
package meant

import (
	"fmt"

	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/wholecalltest"
)

// Calls returns an error unless got is want, in order, each once, with ids that differ.
// Arguments are compared byte for byte.
func Calls(got []client.Call, want []wholecalltest.Call) error {
	if len(got) != len(want) {
		return fmt.Errorf("got %d calls, want %d", len(got), len(want))
	}
	ids := map[string]bool{}
	for i, call := range got {
		if call.Name != want[i].Name || call.Args != want[i].Args {
			return fmt.Errorf("call %d is %s %.200s, want %s %.200s", i+1, call.Name, call.Args, want[i].Name, want[i].Args)
		}
		if call.ID != "" && ids[call.ID] {
			return fmt.Errorf("two calls have the id %s", call.ID)
		}
		ids[call.ID] = true
	}
	return nil
}

// Turn returns an error unless a reply is the whole of a healthy turn, and well formed.
func Turn(got *client.Reply, want wholecalltest.Turn) error {
	switch {
	case got.Broken != nil:
		return fmt.Errorf("the response broke off: %w", got.Broken)
	case !got.Finished:
		return fmt.Errorf("the turn did not finish: %.300s", got.Error)
	case len(got.Flaws) > 0:
		return fmt.Errorf("the response is ill formed: %s", got.Flaws[0])
	case got.Text != want.Text:
		return fmt.Errorf("the text is %.200q, want %.200q", got.Text, want.Text)
	}
	return Calls(got.Calls, want.Calls)
}
