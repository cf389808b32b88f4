// Package fault is the catalogue of things that the mock upstream can do wrong.
// A fault edits a reply before it is encoded, disturbs its delivery, or both.
package fault

import (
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
	fragments  = streamed(provider.Chat, provider.Responses, provider.Anthropic, provider.Bedrock)
	// argumentText is where arguments travel as text, and so can be invalid JSON.
	argumentText = scope{fragments.streamed, []string{provider.Chat, provider.Responses}}
)

// All lists every fault.
var All = slices.Concat(deliveryFaults, endingFaults, argumentFaults, framingFaults, modelFaults)

// Named returns the fault of that name, or nil.
func Named(name string) *Fault {
	for i := range All {
		if All[i].Name == name {
			return &All[i]
		}
	}
	return nil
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
	return f.edit == nil || f.edit(req, reply)
}
