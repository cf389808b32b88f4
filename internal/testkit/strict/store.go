package strict

import (
	"encoding/json"
	"slices"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/wholecall/wholecall/internal/testkit/provider"
)

// storedResponses is how many responses a Store keeps.
const storedResponses = 4096

// A Store remembers the latest stored responses with their items, interactions, and turns of Anthropic threads.
type Store struct {
	conversations *lru.Cache[string, *conversation]
	items         *lru.Cache[string, provider.Item]
}

type conversation struct {
	history []provider.Item

	// A thread keeps its system prompt, tools and settings too, and each of its turns can be continued once.
	preamble  []json.RawMessage
	tools     []provider.Tool
	fixed     string
	continued atomic.Bool
}

// NewStore returns an empty Store.
func NewStore() *Store {
	// New fails only for a size below 1.
	conversations, _ := lru.New[string, *conversation](storedResponses)
	items, _ := lru.New[string, provider.Item](4 * storedResponses)
	return &Store{conversations, items}
}

// Items returns a reply as history.
func Items(reply *provider.Reply) []provider.Item {
	var items []provider.Item
	if reply.ReasoningID != "" {
		items = append(items, provider.Item{Kind: provider.Reasoning, ItemID: reply.ReasoningID, Text: reply.Reasoning, Signature: reply.Signature})
	}
	if reply.Text != "" {
		items = append(items, provider.Item{Kind: provider.Text, ItemID: reply.MessageID, Text: reply.Text})
	}
	for _, c := range reply.Calls {
		items = append(items, provider.Item{
			Kind: provider.Called, ItemID: c.ItemID, ID: c.ID, Name: c.Name, Text: c.Args, FreeForm: c.FreeForm, Stored: true,
		})
	}
	return items
}

// Remember stores a response's output after the conversation that led to it.
func (s *Store) Remember(req *provider.Request, id string, output []provider.Item) {
	s.conversations.Add(id, &conversation{history: slices.Concat(req.History, output), preamble: req.Preamble, tools: req.Tools, fixed: req.Fixed})
	if earlier, ok := s.conversations.Peek(req.Previous); ok {
		earlier.continued.Store(true)
	}
	for _, it := range output {
		s.items.Add(it.ItemID, it)
	}
}

// Resolve puts what a request refers to by id into its history.
func (s *Store) Resolve(req *provider.Request) error {
	for i, it := range req.History {
		if it.Kind != provider.Reference && (it.Kind != provider.Reasoning || it.Signature != "" || it.ItemID == "") {
			continue
		}
		stored, ok := s.items.Get(it.ItemID)
		if !ok {
			return notFound("Item with id '%s' not found. Items are not persisted when `store` is set to false.", it.ItemID)
		}
		req.History[i] = stored
	}
	if req.Previous == "" {
		return nil
	}
	earlier, ok := s.conversations.Get(req.Previous)
	switch thread := req.Dialect == provider.Anthropic; {
	case !ok && thread:
		return withDetail("thread_not_found", notFound("thread.previous_message_id: No thread holds the message %s.", req.Previous))
	case !ok && req.Dialect == provider.Interactions:
		return withCode("not_found", notFound("Requested entity was not found."))
	case !ok:
		return withCode("previous_response_not_found", refusal("Previous response with id '%s' not found.", req.Previous))
	case thread && earlier.continued.Load():
		return withDetail("thread_already_continued", refusal("thread.previous_message_id: The thread has gone on from %s already.", req.Previous))
	case thread && earlier.fixed != req.Fixed:
		return withDetail("thread_fingerprint_mismatch", refusal("thread: The model, its settings or the betas differ from the thread's."))
	case thread:
		req.Preamble, req.Tools = earlier.preamble, earlier.tools
	}
	req.History = slices.Concat(earlier.history, req.History)
	return nil
}
