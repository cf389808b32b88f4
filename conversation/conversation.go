// Package conversation keeps an agent's history valid, for programs that own it.
//
// A model's turn is staged outside the history, and committed only if it
// finished and each of its calls is whole, permitted and fits its schema. A turn
// that fails leaves only a [Failure], so the same request can be sent again.
// A [Guard] runs each committed call at most once, even across a crash.
//
// Messages are the provider's own. Wherever one is taken, it may be JSON (a
// string, a []byte or a [json.RawMessage]), a value that encodes to it, such as
// an official SDK's message, or a slice or JSON array of those.
package conversation

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/engine/schema"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A Tool is a tool that the model is permitted to call.
type Tool struct {
	Name string

	// Schema is the JSON Schema of the arguments. Nil accepts any object.
	Schema json.RawMessage

	// FreeForm marks a tool whose input is not JSON arguments: a custom tool, or
	// a built-in one of the Responses API, whose Name is the type of its item.
	FreeForm bool

	// Permit, if set, sees each call that passed the other checks, and refuses it with an error.
	Permit func(Call) error
}

// A Call is a tool call of a committed turn.
type Call struct {
	ID, Name string // Gemini and Ollama may give no ID

	// Args is one JSON object as the model wrote it, or the input of a free-form tool.
	Args []byte

	// Key tells the call from all others, which its ID may not. It stays the same
	// after Load, and if the model makes the same call again from the same checkpoint.
	Key string
}

// ErrOpenCalls is returned for a step that has to wait until every call is answered.
var ErrOpenCalls = errors.New("conversation: the last turn has calls without an answer")

// A Conversation is a committed history. It is safe for concurrent use.
type Conversation struct {
	id      string
	dialect Dialect
	api     api
	tools   map[string]checkedTool

	mu         sync.Mutex // guards the rest
	messages   []rawjson.Value
	checkpoint int // the most messages that leave no call open
	open       []openCall
	failures   []Failure
	revision   int // changes with messages

	saving sync.Mutex // keeps an older state from replacing a newer one in a file
}

type checkedTool struct {
	Tool
	schema *schema.Schema
}

// An openCall belongs to the turn after the checkpoint.
type openCall struct {
	Call
	part   history.Part
	answer *answer
}

type answer struct {
	Text   string `json:"text"`
	Failed bool   `json:"failed,omitempty"`
}

var schemas schema.Cache

// New returns an empty conversation in which only the given tools may be called.
func New(dialect Dialect, tools ...Tool) (*Conversation, error) {
	c := &Conversation{id: rand.Text(), dialect: dialect, api: apiOf(dialect), tools: map[string]checkedTool{}}
	if c.api.shape == nil {
		return nil, fmt.Errorf("conversation: unknown dialect %q", dialect)
	}
	for _, tool := range tools {
		if _, repeated := c.tools[tool.Name]; repeated || tool.Name == "" {
			return nil, fmt.Errorf("conversation: the tool name %q is empty or repeated", tool.Name)
		}
		checked := checkedTool{Tool: tool}
		if tool.Schema != nil {
			checked.Schema, checked.schema = slices.Clone(tool.Schema), schemas.Get(tool.Schema)
			if err := checked.schema.Err(); err != nil {
				return nil, fmt.Errorf("conversation: the schema of %s: %w", tool.Name, err)
			}
		}
		c.tools[tool.Name] = checked
	}
	return c, nil
}

// Messages returns a copy of the history, which is ready to send unless [Conversation.Pending] has calls.
func (c *Conversation) Messages() []json.RawMessage {
	c.mu.Lock()
	defer c.mu.Unlock()
	out := make([]json.RawMessage, len(c.messages))
	for i, m := range c.messages {
		out[i] = json.RawMessage(slices.Clone(m))
	}
	return out
}

// Add appends messages that the program itself wrote: a prompt, or an earlier
// history. It refuses any that would make a provider refuse the conversation.
//
// While calls are open, Add takes only the results of all of them at once.
// That is the way to return what [Conversation.Answer] cannot, such as images.
func (c *Conversation) Add(messages ...any) error {
	added, err := c.api.encode(messages)
	if err != nil {
		return fmt.Errorf("conversation: %w", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.open) > 0 && (len(c.pending()) < len(c.open) || c.api.countResults(added) < len(c.open)) {
		return ErrOpenCalls
	}
	tail := slices.Concat(c.messages[c.checkpoint:], added)
	body := rawjson.Object(c.api.shape.Rules().ListKey, rawjson.Array(tail...))
	if _, changes := history.Heal(c.api.shape, body, history.Options{Lockstep: true}); changes != nil {
		return fmt.Errorf("conversation: a provider would refuse these messages: %s for the id %q", changes[0].Kind, changes[0].CallID)
	}
	c.settle(added)
	return nil
}

// settle appends messages that leave no call open.
func (c *Conversation) settle(messages []rawjson.Value) {
	c.messages = append(c.messages, messages...)
	c.checkpoint, c.open = len(c.messages), nil
	c.revision++
}

// Pending returns the committed calls that have no answer yet.
func (c *Conversation) Pending() []Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pending()
}

func (c *Conversation) pending() (calls []Call) {
	for _, open := range c.open {
		if open.answer == nil {
			open.Args = slices.Clone(open.Args)
			calls = append(calls, open.Call)
		}
	}
	return calls
}

// Answer gives the result of a pending call: its output and, if it failed, why.
// With the last answer of a turn, all of them join the history, in the order of
// the calls and under their ids, and that is the new checkpoint.
func (c *Conversation) Answer(call Call, output string, failure error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	at := slices.IndexFunc(c.open, func(open openCall) bool { return open.Key == call.Key && open.answer == nil })
	if at < 0 {
		return fmt.Errorf("conversation: the call %q of %s is not waiting for an answer", call.ID, call.Name)
	}
	if failure != nil && output != "" {
		output = "\n" + output
	}
	if failure != nil {
		output = "Error: " + failure.Error() + output
	}
	// Converting to runes replaces bytes that are not UTF-8, which no provider takes.
	c.open[at].answer = &answer{Text: string([]rune(output)), Failed: failure != nil}
	if !slices.ContainsFunc(c.open, func(open openCall) bool { return open.answer == nil }) {
		c.settle(c.api.results(c.open))
	}
	return nil
}

// Rollback returns to the last checkpoint by removing the turn whose calls are
// still open, if there is one, and records why. It does not undo what tools did.
func (c *Conversation) Rollback(why error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.open) > 0 {
		c.messages = c.messages[:c.checkpoint]
		c.settle(nil)
		c.record(&Failure{Kind: "rolled-back", Detail: describe(why)})
	}
}
