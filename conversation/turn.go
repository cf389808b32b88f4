package conversation

import (
	"errors"
	"slices"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A Turn is one attempt at the model's next turn, kept outside the history
// until it is committed. It is for one goroutine, and ends with Commit or Discard.
type Turn struct {
	c        *Conversation
	revision int
	expect   []string
	ended    bool

	observed bool
	blocks   map[int]string    // the id of the call in each content block
	written  map[string][]byte // the input of each call, as it was streamed
}

// Stage starts a turn on the history as it is now. If tools are named, the
// turn has to call at least one of them and no other. Otherwise it may call
// any of the conversation's tools, or be plain text.
func (c *Conversation) Stage(expect ...string) *Turn {
	c.mu.Lock()
	defer c.mu.Unlock()
	return &Turn{c: c, revision: c.revision, expect: slices.Clone(expect), blocks: map[int]string{}, written: map[string][]byte{}}
}

// Observe shows the turn an Anthropic stream event, or a reply that was not
// streamed. That SDK's accumulator replaces cut input with {}, so only the events
// say what the model wrote. Without them, Commit refuses {} for a tool that has
// parameters. Other dialects do not need Observe, and ignore it.
func (t *Turn) Observe(event any) {
	if t.c.dialect != Anthropic {
		return
	}
	e, err := toJSON(event)
	if err != nil {
		return
	}
	index := e.Get("index").IntOr(0)
	switch e.Get("type").Text() {
	case "message":
		t.observed = true
	case "content_block_start":
		t.observed, t.blocks[index] = true, e.Get("content_block", "id").Text()
	case "content_block_delta":
		id := t.blocks[index]
		t.written[id] = rawjson.Join(t.written[id], e.Get("delta", "partial_json").Bytes())
	}
}

var errEnded = errors.New("conversation: the turn was already committed or discarded")

// Commit adds the model's messages to the history and returns their calls, each
// of which then needs a [Conversation.Answer]. finish is the provider's finish,
// stop or done reason, or the status of a response; "" means that none came.
//
// If the turn fails a check, nothing is added or mended, and the error is a
// [*Failure] that the conversation also records.
func (t *Turn) Commit(finish string, messages ...any) ([]Call, error) {
	if t.ended {
		return nil, errEnded
	}
	t.ended = true
	c := t.c
	c.mu.Lock()
	at, busy := len(c.messages), len(c.open) > 0
	c.mu.Unlock()
	if busy {
		return nil, ErrOpenCalls
	}

	// The lock is not held here, since a tool's Permit may wait for a person.
	staged, calls, failure := t.judge(finish, messages, at)

	c.mu.Lock()
	defer c.mu.Unlock()
	if failure == nil && c.revision != t.revision {
		failure = &Failure{Kind: "stale", Detail: "the history changed after the turn was staged"}
	}
	if failure != nil {
		c.record(failure)
		return nil, failure
	}
	c.settle(staged)
	if len(calls) > 0 {
		c.checkpoint, c.open = at, calls
	}
	return c.pending(), nil
}

// Discard ends a turn that cannot be committed, as after a broken connection,
// and records why. It does nothing if the turn has ended, so it can be deferred.
func (t *Turn) Discard(why error) {
	if t.ended {
		return
	}
	t.ended = true
	t.c.mu.Lock()
	defer t.c.mu.Unlock()
	t.c.record(&Failure{Kind: "discarded", Detail: describe(why)})
}
