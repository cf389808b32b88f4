package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/wholecalltest"
)

// marker starts the prompt and is followed by the job's number, which is how the upstream knows a request.
const marker = "load job "

const (
	keys       = 11            // clients with API keys of their own; being prime, it gives each its share of the faults
	nextOffset = 1_000_000_000 // added to a job's number for the turn that follows it
)

// A job is one turn: what the client asks, what the model means and what goes wrong.
type job struct {
	number  int
	dialect string
	stream  bool
	turn    wholecalltest.Turn
	steps   []client.Step  // the history before it
	stored  client.Variant // how the provider keeps the conversation, if it does
	first   *job           // the job whose conversation this one goes on with, if any

	signed   bool // the model thinks first
	followed bool // the client has sent the next turn, to see that this one is taken back
	serial   bool // the client forbids parallel calls

	fault   wholecalltest.Fault
	lasting bool // the fault is in every attempt, not only the first

	asked    func()                 // if set, it is called when the upstream has the first request
	attempts atomic.Int32           // requests that the upstream has had
	injected atomic.Bool            // the fault did fit the turn
	rejected atomic.Pointer[string] // why the upstream refused a request, if no fault was the cause
	crossed  atomic.Bool            // a request came with another client's key
}

var tools = []client.Tool{{Name: "save", Schema: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"},` +
	`"note":{"type":"string"},"lines":{"type":"array"},"mode":{"type":"integer"}},"required":["path","note","lines"]}`)}}

// tools returns those that a job declares. Only some faults need more than the one.
func (j *job) tools() []client.Tool {
	switch {
	case j.fault == wholecalltest.NamespaceFlattened:
		return []client.Tool{{Name: tools[0].Name, Namespace: "notes", Schema: tools[0].Schema}}
	case j.fault == wholecalltest.ArglessCallMerged:
		return []client.Tool{tools[0], {Name: "list"}}
	case slices.Contains(freeForm, j.fault):
		return []client.Tool{{Name: tools[0].Name, FreeForm: true}}
	}
	return tools
}

var freeForm = []wholecalltest.Fault{wholecalltest.FreeFormCut, wholecalltest.FreeFormReplayed, wholecalltest.FreeFormDoubled}

// suffer gives a job a fault, and what that needs in order to fit.
func (j *job) suffer(f wholecalltest.Fault) {
	j.fault = f
	switch f {
	case wholecalltest.LeakOnlyAFence:
		j.turn.Text = ""
	case wholecalltest.CopiesDespiteSerial:
		j.serial, j.turn.Calls = true, j.turn.Calls[:1]
	case wholecalltest.ArglessCallMerged:
		j.turn.Calls[0] = wholecalltest.Call{Name: "list", Args: "{}"}
	}
}

// thought returns the reasoning of an attempt, which differs from that of the others.
func (j *job) thought(attempt int32) string {
	if !j.signed {
		return ""
	}
	return fmt.Sprintf("Thought %d on job %d.", attempt, j.number)
}

// newJob returns a healthy job whose text and arguments no other number has. They hold
// an escape, a character beyond 16 bits, an array and a number, since some faults need those.
func newJob(number int, dialect string, stream bool, calls int) *job {
	j := &job{number: number, dialect: dialect, stream: stream}
	j.turn.Text = fmt.Sprintf("Saving the notes of job %d for you right now.", number)
	for call := range calls {
		args := fmt.Sprintf(`{"path":"%d/%d.txt","note":"job %[1]d\n🌱","mode":644,"lines":[%[1]d,%[2]d]}`, number, call)
		j.turn.Calls = append(j.turn.Calls, wholecalltest.Call{Name: "save", Args: args})
	}
	return j
}

func (j *job) request() client.Request {
	first := cmp.Or(j.first, j)
	return client.Request{
		Dialect: j.dialect, Variant: j.stored, Stream: j.stream, Cap: 4096, Tools: first.tools(), Prompt: first.label(),
		Thinking: j.signed, Serial: j.serial, Steps: j.steps,
	}
}

func (j *job) label() string { return fmt.Sprintf("%s%d.", marker, j.number) }

// key returns the API key of the job's client. A conversation keeps to one.
func (j *job) key() string { return fmt.Sprint("Bearer load-key-", cmp.Or(j.first, j).number%keys) }

// next returns the healthy job that answers the calls of a reply to j.
func (j *job) next(reply *client.Reply) *job {
	next := newJob(nextOffset+j.number, j.dialect, j.stream, 1)
	if slices.Contains(freeForm, j.fault) || j.fault == wholecalltest.NamespaceFlattened {
		next.turn.Calls = nil // the usual call does not fit these tools
	}
	next.first, next.stored, next.signed, next.serial = j, j.stored, j.signed, j.serial
	next.steps = j.request().Next(reply, slices.Repeat([]string{"Saved. This is " + next.label()}, len(reply.Calls))...).Steps
	return next
}

func (j *job) String() string {
	return fmt.Sprintf("job %d (%s, stream %t, signed %t, stored %q, fault %q, lasting %t)", j.number, j.dialect, j.stream, j.signed, j.stored, j.fault, j.lasting)
}
