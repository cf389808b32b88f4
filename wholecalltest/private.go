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

func byWholecall(it provider.Item) bool {
	switch it.Kind {
	case provider.Result:
		return isFeedback(it.Text)
	case provider.User:
		return strings.HasPrefix(it.Text, "Your last ") || strings.Contains(strings.ToLower(it.Text), "go on from")
	}
	return false
}

// isFeedback recognises the results that wholecall writes for a failed call and for its siblings.
func isFeedback(result string) bool {
	return strings.Contains(result, "Error: not run") || strings.Contains(result, "Not run, because another call")
}
