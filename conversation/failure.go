package conversation

import (
	"slices"
	"time"
)

// maxFailures is how many failures a conversation remembers.
const maxFailures = 100

// A Failure says why a turn is not in the history.
type Failure struct {
	// Kind is one of the words that docs/conversation.md lists, such as "truncated" or "schema".
	Kind   string `json:"kind"`
	Tool   string `json:"tool,omitempty"`
	Detail string `json:"detail,omitempty"`

	// Checkpoint is the number of messages that the history had without the turn.
	Checkpoint int       `json:"checkpoint"`
	Time       time.Time `json:"time"`
}

func (f *Failure) Error() string {
	text := "conversation: " + f.Kind
	if f.Tool != "" {
		text += " in a call of " + f.Tool
	}
	if f.Detail != "" {
		text += ": " + f.Detail
	}
	return text
}

// Failures returns the last 100 failures, oldest first.
func (c *Conversation) Failures() []Failure {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.failures)
}

func (c *Conversation) record(f *Failure) {
	f.Checkpoint, f.Time = c.checkpoint, time.Now().UTC()
	c.failures = append(c.failures[max(0, len(c.failures)+1-maxFailures):], *f)
}

func describe(why error) string {
	if why == nil {
		return ""
	}
	return why.Error()
}
