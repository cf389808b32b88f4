package main

import (
	"encoding/json"
	"fmt"
	"sync/atomic"

	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/wholecalltest"
)

// marker starts the prompt and is followed by the job's number, which is how the upstream knows a request.
const marker = "load job "

// A job is one turn: what the client asks, what the model means and what goes wrong.
type job struct {
	number  int
	dialect string
	stream  bool
	turn    wholecalltest.Turn

	fault   wholecalltest.Fault
	lasting bool // the fault is in every attempt, not only the first

	asked    func()       // if set, it is called when the upstream has the first request
	attempts atomic.Int32 // requests that the upstream has had
	injected atomic.Bool  // the fault did fit the turn
}

var tools = []client.Tool{{Name: "save", Schema: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"},` +
	`"note":{"type":"string"},"lines":{"type":"array"}},"required":["path","note","lines"]}`)}}

// newJob returns a healthy job whose text and arguments no other number has. They hold
// an escape, a character beyond 16 bits and an array, since some faults need those.
func newJob(number int, dialect string, stream bool, calls int) *job {
	j := &job{number: number, dialect: dialect, stream: stream}
	j.turn.Text = fmt.Sprintf("Saving the notes of job %d for you right now.", number)
	for call := range calls {
		args := fmt.Sprintf(`{"path":"%d/%d.txt","note":"job %[1]d\n🌱","lines":[%[1]d,%[2]d]}`, number, call)
		j.turn.Calls = append(j.turn.Calls, wholecalltest.Call{Name: "save", Args: args})
	}
	return j
}

func (j *job) request() client.Request {
	return client.Request{Dialect: j.dialect, Stream: j.stream, Cap: 4096, Tools: tools, Prompt: fmt.Sprintf("%s%d.", marker, j.number)}
}

func (j *job) String() string {
	return fmt.Sprintf("job %d (%s, stream %t, fault %q, lasting %t)", j.number, j.dialect, j.stream, j.fault, j.lasting)
}
