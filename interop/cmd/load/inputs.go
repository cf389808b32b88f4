package main

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/testkit/provider"
	"github.com/wholecall/wholecall/wholecalltest"
)

// endless is where an input without an end does stop, far past every limit.
const endless = 1 << 30

// crowdPause keeps the turns of a crowd open together.
const crowdPause = 2 * time.Second

// An input is a turn that passes a limit. What it leaves out is as in a healthy, streamed Chat turn.
type input struct {
	name   string
	limits []string      // the settings that its refusal may name
	wait   time.Duration // what must pass before it can be refused

	dialect  string
	document bool                      // not streamed
	request  *payload                  // in place of the request's body
	reply    http.HandlerFunc          // in place of the mock provider
	change   func(*wholecalltest.Turn) // to what the mock provider says

	crowd int                 // how many are sent at once
	whole *wholecalltest.Turn // set if each is within the limits alone, and so may be delivered
}

func (r *rig) inputs() []input {
	return slices.Concat(r.requestInputs(), r.replyInputs(), dialectInputs(), crowdInputs())
}

// sized lists a limit on size with the memory budget, which under a small cap is reached first.
func sized(limit string) []string { return []string{limit, "max_memory"} }

const (
	requestStart = `{"model":"mock","stream":true,"messages":[{"role":"user","content":"`
	requestEnd   = `"}]}`
)

func (r *rig) requestInputs() []input {
	over := wholecall.DefaultLimits().Request + 1
	flood := func(w io.Writer) { repeat(w, requestStart, "a", endless) }
	trickle := func(w io.Writer) {
		for range (r.requestTime + r.quick + time.Second) / (100 * time.Millisecond) {
			if _, err := io.WriteString(w, " "); err != nil {
				return
			}
			time.Sleep(100 * time.Millisecond)
		}
	}
	return []input{
		{name: "oversized request", limits: []string{"max_request"}, request: &payload{length: over, write: flood}},
		{name: "endless request", limits: sized("max_request"), request: &payload{write: flood}},
		{name: "gzip bomb as a request", limits: sized("max_request"), request: bomb("gzip", requestStart)},
		{name: "request that trickles in", limits: []string{"max_request_time"}, wait: r.requestTime, request: &payload{length: mebibyte, write: trickle}},
	}
}

func (r *rig) replyInputs() []input {
	arguments := func(start, piece string) http.HandlerFunc {
		return flowing(eventStream, callStart+argsEvent(start), argsEvent(piece))
	}
	silent := func(w http.ResponseWriter, r *http.Request) {
		begin(w, eventStream, callStart)
		<-r.Context().Done()
	}
	return []input{
		{name: "endless document", limits: sized("max_event"), document: true, reply: flowing("application/json", `{"id":"`, "a")},
		{name: "gzip bomb as a reply", limits: sized("max_event"), reply: replyBomb("gzip")},
		{name: "endless white space", limits: []string{"max_whitespace"}, reply: arguments(`{"path":`, " \n\t ")},
		{name: "endless nesting", limits: append(sized("max_held"), "max_nesting"), reply: arguments(`{"lines":`, strings.Repeat("[", 64))},
		{name: "too much held", limits: sized("max_held"), reply: arguments(`{"note":"`, strings.Repeat("a", 4096))},
		{name: "too much held, in small pieces", limits: sized("max_held"), reply: arguments(`{"note":"`, "abcd")},
		{name: "silent upstream", limits: []string{"max_silence"}, wait: attempts * r.silence, reply: silent},
	}
}

// dialectInputs are those that each dialect's decoder meets in a way of its own.
func dialectInputs() (inputs []input) {
	limits := wholecall.DefaultLimits()
	deep := func(t *wholecalltest.Turn) {
		t.Calls[0].Args = `{"path":"p","note":"n","lines":` + strings.Repeat("[", limits.Nesting) + strings.Repeat("]", limits.Nesting) + "}"
	}
	many := func(t *wholecalltest.Turn) { t.Calls = newJob(0, "", true, limits.Calls+1).turn.Calls }
	for _, d := range provider.Dialects {
		line := flowing(eventStream, `data: {"id":"`, "a")
		switch d {
		case provider.Ollama:
			line = flowing("application/x-ndjson", `{"model":"`, "a")
		case provider.Bedrock:
			line = flowing("application/vnd.amazon.eventstream", framePrelude(endless), "a")
		}
		inputs = append(inputs,
			input{name: "endless line, " + d, limits: sized("max_event"), dialect: d, reply: line},
			input{name: "deep nesting, " + d, limits: []string{"max_nesting"}, dialect: d, change: deep},
			input{name: "too many calls, " + d, limits: []string{"max_calls"}, dialect: d, change: many},
		)
	}
	return inputs
}

func crowdInputs() []input {
	const crowd, requestSize, replySize = 48, 24 * mebibyte, 12 * mebibyte
	const (
		message = `a"},{"role":"assistant","content":"b"},{"role":"user","content":"`
		tool    = `{"type":"function","function":{"name":"t"}},`
	)
	request := func(start, piece, end string) *payload {
		return fixed([]byte(start+strings.Repeat(piece, requestSize/len(piece))+end), "")
	}
	manyTools := request(requestStart+`"}],"tools":[`, tool, `{"type":"function","function":{"name":"save"}}]}`)
	small, large := savingTurn(1), savingTurn(replySize)
	memory := []string{"max_memory"}
	inputs := []input{
		{name: "many large requests", limits: memory, request: request(requestStart, "a", requestEnd), reply: lingering(small), whole: small},
		{name: "many long histories", limits: memory, request: request(requestStart, message, requestEnd), reply: lingering(small), whole: small},
		{name: "many long lists of tools", limits: memory, request: manyTools, reply: lingering(small), whole: small},
		{name: "many large replies", limits: memory, wait: crowdPause, reply: lingering(large), whole: large},
	}
	for _, coding := range []string{"gzip", "br", "zstd"} {
		inputs = append(inputs,
			input{name: "many " + coding + " bombs as requests", limits: sized("max_request"), request: bomb(coding, requestStart)},
			input{name: "many " + coding + " bombs as replies", limits: sized("max_event"), reply: replyBomb(coding)},
		)
	}
	for i := range inputs {
		inputs[i].crowd = crowd
	}
	return inputs
}

func savingTurn(size int) *wholecalltest.Turn {
	args := fmt.Sprintf(`{"path":"p","lines":[],"note":"%s"}`, strings.Repeat("a", size))
	return &wholecalltest.Turn{Calls: []wholecalltest.Call{{Name: "save", Args: args}}}
}
