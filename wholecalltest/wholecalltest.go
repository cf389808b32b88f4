// Package wholecalltest is a model provider that goes wrong on purpose, for
// testing agents and whatever stands between them and a real one.
//
// An [Upstream] speaks OpenAI Chat Completions and Responses, Anthropic Messages,
// Gemini and its Interactions, Ollama and Bedrock Converse, streamed and not; the
// request's path picks the dialect.
// You give it a model, as a function, and a [Schedule] of named
// faults. Like a strict provider, it answers a broken history with HTTP 400.
//
// Reasoning is signed, and the signature is verified when it comes back, bound to
// what its provider binds it to. An Anthropic request that enables resumption is
// paused at its cap and can be resumed, and so can a Responses background stream.
package wholecalltest

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/wholecall/wholecall/internal/testkit/provider"
)

// A Request is a request for one turn. It must not be changed.
type Request struct {
	Number  int    // counts an Upstream's requests from 1
	Dialect string // chat, responses, anthropic, gemini, interactions, ollama or bedrock
	Model   string
	Stream  bool
	Cap     int  // the limit on output tokens, or 0
	Thinks  bool // it asks for reasoning

	// Continued is set if wholecall has added to the client's request: a failed
	// attempt with feedback on it, or the start of a turn to go on from.
	Continued bool

	Tools   []Tool
	Prompt  string   // the user's latest text; wholecall's own lines do not count
	Results []Result // every tool result in the conversation, in order

	Path   string
	Header http.Header
	Body   []byte

	parsed *provider.Request
}

// A Tool is a tool that a request declares.
type Tool struct {
	Name     string
	Schema   json.RawMessage
	FreeForm bool // its input is text, not JSON
}

// A Result is a client's answer to a call.
type Result struct {
	CallID  string
	Text    string
	IsError bool // marked as an error, which not every dialect can do

	// Feedback is set if wholecall wrote the result, to ask for a failed call again.
	Feedback bool
}

// A Turn is what the model says, in this order.
type Turn struct {
	// Reasoning is signed in the dialects that sign it. The signature is checked when it comes back.
	Reasoning string
	Text      string
	Calls     []Call

	// Pause holds the reply up in the middle of its last call, or of its text if it
	// has no call. If Resume is set, the reply then waits until that is closed.
	Pause  time.Duration
	Resume <-chan struct{}
}

// A Call is a tool call.
type Call struct {
	ID   string // leave it empty for one that is unique
	Name string
	Args string // a JSON object, or a free-form tool's input
}

// An Exchange is a request and how it was answered.
type Exchange struct {
	Request *Request

	// Turn is what the model meant to say, with its calls' ids filled in.
	Turn Turn

	// Fault is what was injected. Skipped is a fault that was due but did not fit the turn or its dialect.
	Fault, Skipped Fault

	// Tokens is how many tokens the model generated for this reply, whether or not they
	// arrived. A token is four bytes. What a resumed reply sends again does not count.
	Tokens int

	// Resumed is set if the request asked for the rest of an earlier reply. The model was not asked.
	Resumed bool

	// Refusal is why the request got an error instead of a turn, if no fault was the cause.
	Refusal string
}

func newRequest(number int, parsed *provider.Request) *Request {
	r := &Request{
		Number: number, Dialect: parsed.Dialect, Model: parsed.Model, Stream: parsed.Stream, Cap: parsed.Cap,
		Thinks: parsed.Thinks, Continued: continued(parsed),
		Path: parsed.Path, Header: parsed.Header, Body: parsed.Body, parsed: parsed,
	}
	for _, t := range parsed.Tools {
		r.Tools = append(r.Tools, Tool{t.Name, t.Schema, t.FreeForm})
	}
	for _, it := range parsed.History {
		switch {
		case it.Kind == provider.User && it.Text != "" && !byWholecall(it):
			r.Prompt = it.Text
		case it.Kind == provider.Result:
			r.Results = append(r.Results, Result{it.ID, it.Text, it.IsError, byWholecall(it)})
		}
	}
	return r
}
