package wholecalltest

import (
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/testkit/provider"
)

// Answered reports whether a tool has given a result since the model last spoke,
// which is a scripted model's cue to move on. What wholecall adds to a request,
// to ask for a failed call again or for the rest of a turn, does not count.
func (r *Request) Answered() bool {
	if r.parsed == nil {
		return false
	}
	for _, it := range slices.Backward(clientsOwn(r.parsed.History)) {
		if it.ByModel() || it.Kind == provider.Result {
			return it.Kind == provider.Result
		}
	}
	return false
}

// clientsOwn returns a history without the attempts at this turn, and the words about them, that end it.
func clientsOwn(history []provider.Item) []provider.Item {
	for _, it := range slices.Backward(history) {
		if !it.ByModel() && !byWholecall(it) {
			break
		}
		history = history[:len(history)-1]
	}
	return history
}

// mark starts every line that wholecall writes to a model, whatever its words are.
const mark = "[wholecall] "

func byWholecall(it provider.Item) bool { return !it.ByModel() && strings.HasPrefix(it.Text, mark) }

// continued reports whether wholecall has added to a request.
func continued(r *provider.Request) bool {
	return len(clientsOwn(r.History)) < len(r.History) || strings.Contains(r.Instructions, mark)
}
