package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/interop/cmd/meant"
	"github.com/wholecall/wholecall/wholecalltest"
)

// An outcome is how a turn ended for its client.
type outcome int

const (
	delivered outcome = iota // every call, once, as the model meant it
	refused                  // no call, and a reason, after a fault that allows it
	abandoned                // the client left
	wrong                    // a call that the model did not mean, or not all or only those
	failed                   // no wrong call, but not what was promised either
	outcomes
)

// final are the faults that a single time is enough to end a turn, since they are not the guard's to retry.
var final = []wholecalltest.Fault{wholecalltest.PermanentError, wholecalltest.RateLimited, wholecalltest.Filtered, wholecalltest.NotTheAPI}

// judge says how a turn that was read to its end came out, and why if that is wrong or failed.
func judge(j *job, reply *client.Reply) (outcome, error) {
	if j.fault == wholecalltest.Restart {
		forgiveKeyOrder(reply.Calls, j.turn.Calls)
	}
	if len(reply.Calls) > 0 {
		if err := meant.Calls(reply.Calls, j.turn.Calls); err != nil {
			return wrong, err
		}
	}
	if j.crossed.Load() {
		return failed, errors.New("a request reached the upstream without its client's key")
	}
	// What the client has of a stored turn may differ from what the provider kept, and its next request is then cured.
	if why := j.rejected.Load(); why != nil && (j.first == nil || j.stored == "") {
		return failed, fmt.Errorf("the upstream refused a request: %s", *why)
	}
	if j.injected.Load() {
		return judgeFaulty(j, reply)
	}
	if err := meant.Turn(reply, j.turn); err != nil {
		return failed, err
	}
	if n := j.attempts.Load(); n > 1 {
		return failed, fmt.Errorf("a healthy turn was sent upstream %d times", n)
	}
	return delivered, nil
}

// forgiveKeyOrder respells the arguments that have the wanted value, since a model that starts again may reorder its keys.
func forgiveKeyOrder(got []client.Call, want []wholecalltest.Call) {
	for i := range min(len(got), len(want)) {
		var a, b any
		if json.Unmarshal([]byte(got[i].Args), &a) == nil && json.Unmarshal([]byte(want[i].Args), &b) == nil && reflect.DeepEqual(a, b) {
			got[i].Args = want[i].Args
		}
	}
}

func judgeFaulty(j *job, reply *client.Reply) (outcome, error) {
	if len(reply.Calls) > 0 {
		want := j.turn
		want.Text = reply.Text // it may be said again after a retry
		if err := meant.Turn(reply, want); err != nil {
			return failed, err
		}
		return delivered, nil
	}
	told := reply.Error != "" || strings.Contains(reply.Text, "wholecall:") || j.fault == wholecalltest.Filtered && reply.Reason != ""
	switch {
	case reply.Broken != nil:
		return failed, fmt.Errorf("the response broke off: %w", reply.Broken)
	case !told:
		return failed, fmt.Errorf("the calls were lost without a word; the finish is %q", reply.Reason)
	case j.steps != nil:
		return failed, fmt.Errorf("the history was not cured: %.300s", reply.Error)
	case !j.lasting && !slices.Contains(final, j.fault):
		return failed, fmt.Errorf("refused, though another attempt would have been whole: %.300s", reply.Error+reply.Text)
	}
	return refused, nil
}

// maxExamples is how many bad turns are described.
const maxExamples = 20

// A tally counts outcomes, from many goroutines.
type tally struct {
	mu       sync.Mutex // guards the fields below
	sent     int
	faulty   int
	signed   int
	stored   int
	followed int
	kinds    map[wholecalltest.Fault]bool
	counts   [outcomes]int
	examples []error
}

func (t *tally) judge(j *job, reply *client.Reply) {
	o, err := judge(j, reply)
	t.add(j, o, err)
}

func (t *tally) add(j *job, o outcome, why error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sent++
	t.counts[o]++
	if j.injected.Load() {
		t.faulty++
		if t.kinds == nil {
			t.kinds = map[wholecalltest.Fault]bool{}
		}
		t.kinds[j.fault] = true
	}
	if j.signed {
		t.signed++
	}
	if j.stored != "" {
		t.stored++
	}
	if j.followed {
		t.followed++
	}
	if why != nil && len(t.examples) < maxExamples {
		t.examples = append(t.examples, fmt.Errorf("%v: %w", j, why))
		fmt.Fprintln(os.Stderr, t.examples[len(t.examples)-1]) // at once, since a run takes long
	}
}

func (t *tally) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return fmt.Sprintf("sent %d (%d with one of %d faults, %d with reasoning, %d stored, %d followed by their next turn), "+
		"delivered %d, refused %d, abandoned %d, wrong %d, failed %d",
		t.sent, t.faulty, len(t.kinds), t.signed, t.stored, t.followed,
		t.counts[delivered], t.counts[refused], t.counts[abandoned], t.counts[wrong], t.counts[failed])
}

// err describes the first turns that were wrong or failed.
func (t *tally) err() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return errors.Join(t.examples...)
}

// ended returns how many turns have been counted.
func (t *tally) ended() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.sent
}
