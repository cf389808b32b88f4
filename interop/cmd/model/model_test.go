package main

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/wholecalltest"
)

func TestEveryTaskCanBeDone(t *testing.T) {
	for _, task := range tasks {
		for _, call := range task.calls {
			if why := objection(call); why != "" || !fulfils(call, call) {
				t.Errorf("%s: %s", task.prompt, why)
			}
		}
	}
}

// The model is always right, but at the low limit its server cuts and closes the first try at saving a file.
func TestTheTableCountsWhatHappened(t *testing.T) {
	upstream := &wholecalltest.Upstream{
		Model: func(r *wholecalltest.Request) (turn wholecalltest.Turn) {
			if r.Answered() {
				return wholecalltest.Turn{Text: "Done."}
			}
			for _, c := range tasks[slices.IndexFunc(tasks, func(t task) bool { return t.prompt == r.Prompt })].calls {
				turn.Calls = append(turn.Calls, wholecalltest.Call{Name: c.Name, Args: c.Args})
			}
			return turn
		},
		Faults: func(r *wholecalltest.Request, _ wholecalltest.Turn) wholecalltest.Fault {
			if r.Cap == limits[1] && !r.Continued && strings.HasPrefix(r.Prompt, "Save") {
				return wholecalltest.CappedValid
			}
			return wholecalltest.Healthy
		},
	}
	server := upstream.Start()
	defer server.Close()
	var table strings.Builder
	if err := (&options{server: server.URL, rounds: 1, out: &table, progress: io.Discard}).run(t.Context()); err != nil {
		t.Fatal(err)
	}
	for _, row := range []string{ // five of the 22 tasks save a file
		"| 256 | without wholecall | 100 (100 to 100) |  | 0 (0 to 0) |",
		"| 256 | defaults | 100 (100 to 100) | +0 (+0 to +0) |",
		"| 48 | without wholecall | 77 (",
		"|  | 23 (",
		"| 48 | defaults | 100 (100 to 100) | +23 (",
	} {
		if !strings.Contains(table.String(), row) {
			t.Errorf("no %q in:\n%s", row, &table)
		}
	}
}
