// Package fault is the catalogue of things that the mock upstream can do wrong.
// A fault edits a reply before it is encoded, disturbs its delivery, or both.
package fault

import (
	"net/http"
	"slices"

	"github.com/wholecall/wholecall/internal/testkit/provider"
)

// A Fault is one named way to go wrong.
type Fault struct {
	Name    string
	Explain string

	// Lossless is set if a careful reader can still recover the model's calls.
	Lossless bool

	// Calls is the number of calls that a turn needs to have this fault.
	Calls int

	// Needs says what else the request or the turn must have, if a plain call with strings to write is not enough.
	Needs string

	// Provoked, if set, reports whether a request brings the fault on, whatever the model says to it.
	Provoked func(*provider.Request) bool

	Delivery Delivery

	scope scope
	// edit damages the reply. If it cannot, it changes nothing and returns false.
	edit func(*provider.Request, *provider.Reply) bool
}

// A Delivery says how sending a reply goes wrong. The zero value sends it all.
type Delivery struct {
	Mishap  Mishap
	At      provider.Point
	Failure provider.Failure // for Refuse and Interrupt

	complaint func(*provider.Request) string // words an HTTP 400 in Failure's place
}

// Refusal returns the HTTP error that a request gets.
func (d Delivery) Refusal(req *provider.Request) provider.Failure {
	if d.complaint != nil {
		return provider.Failure{Status: http.StatusBadRequest, Message: d.complaint(req)}
	}
	return d.Failure
}

// A Mishap is what happens at a Delivery's point.
type Mishap int

// The mishaps.
const (
	Deliver   Mishap = iota
	Hangup           // close the socket before any response
	Refuse           // answer with an HTTP error
	Drop             // close the socket
	End              // end the body cleanly
	Stall            // send nothing more
	Interrupt        // send an error event
	Garble           // send half of one event, and carry on
)

// A scope lists the dialects in which a fault exists, streamed and not.
type scope struct{ streamed, whole []string }

func both(dialects ...string) scope     { return scope{dialects, dialects} }
func streamed(dialects ...string) scope { return scope{streamed: dialects} }

var (
	everywhere = both(provider.Dialects...)
	fragments  = streamed(provider.Chat, provider.Responses, provider.Anthropic, provider.Bedrock, provider.Interactions)
	// notClaude is where a turn with nothing to show is a fault. Claude's end_turn is a silence that it chose.
	notClaude = both(provider.Chat, provider.Responses, provider.Gemini, provider.Ollama, provider.Interactions)
	// argumentText is where arguments travel as text, and so can be invalid JSON.
	argumentText = scope{fragments.streamed, []string{provider.Chat, provider.Responses}}
)

// All lists every fault that shows in a reply, and so not those in Silent.
var All = slices.Concat(deliveryFaults, endingFaults, argumentFaults, framingFaults, modelFaults,
	leakFaults, slipFaults, habitFaults, turnFaults, wrongCallFaults, refusalFaults)

// Catalogue lists the faults of both kinds.
var Catalogue = slices.Concat(All, Silent)

// Named returns the fault of that name, or nil.
func Named(name string) *Fault {
	if at := slices.IndexFunc(Catalogue, func(f Fault) bool { return f.Name == name }); at >= 0 {
		return &Catalogue[at]
	}
	return nil
}

// Summary says in one line what the fault does, and what it needs.
func (f *Fault) Summary() string {
	if f.Needs == "" {
		return f.Explain
	}
	return f.Explain + "; needs " + f.Needs
}

// Dialects lists the dialects that have this fault, streamed or not.
func (f *Fault) Dialects(stream bool) []string {
	if stream {
		return f.scope.streamed
	}
	return f.scope.whole
}

// Inject damages a reply, and reports whether the fault fits it.
func (f *Fault) Inject(req *provider.Request, reply *provider.Reply) bool {
	if !slices.Contains(f.Dialects(req.Stream), req.Dialect) || len(reply.Calls) < f.Calls {
		return false
	}
	return (f.Provoked == nil || f.Provoked(req)) && (f.edit == nil || f.edit(req, reply))
}
