package strict

import (
	"fmt"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/wholecall/wholecall/internal/mock/wire"
)

// storedResponses is how many responses a Store keeps.
const storedResponses = 4096

// A Store remembers the latest stored Responses turns and their items.
type Store struct {
	conversations *lru.Cache[string, []wire.Item]
	items         *lru.Cache[string, wire.Item]
}

// NewStore returns an empty Store.
func NewStore() *Store {
	// New fails only for a size below 1.
	conversations, _ := lru.New[string, []wire.Item](storedResponses)
	items, _ := lru.New[string, wire.Item](4 * storedResponses)
	return &Store{conversations, items}
}

// Items returns a reply as history, with its arguments as they were meant or as they were sent.
func Items(reply *wire.Reply, meant bool) []wire.Item {
	var items []wire.Item
	if reply.Signature != "" {
		items = append(items, wire.Item{Kind: wire.Reasoning, ItemID: reply.ReasoningID, Signature: reply.Signature})
	}
	if reply.Text != "" {
		items = append(items, wire.Item{Kind: wire.Text, ItemID: reply.MessageID, Text: reply.Text})
	}
	for _, c := range reply.Calls {
		args := c.Args
		if !meant {
			args = c.Sent()
		}
		items = append(items, wire.Item{
			Kind: wire.Called, ItemID: c.ItemID, ID: c.ID, Name: c.Name, Text: args, FreeForm: c.FreeForm, KeepsSigned: true,
		})
	}
	return items
}

// Remember stores a response's output after the conversation that led to it.
func (s *Store) Remember(req *wire.Request, id string, output []wire.Item) {
	s.conversations.Add(id, slices.Concat(req.History, output))
	for _, it := range output {
		s.items.Add(it.ItemID, it)
	}
}

// Resolve puts what a request refers to by id into its history.
func (s *Store) Resolve(req *wire.Request) error {
	for i, it := range req.History {
		if it.Kind != wire.Reference && (it.Kind != wire.Reasoning || it.Signature != "" || it.ItemID == "") {
			continue
		}
		stored, ok := s.items.Get(it.ItemID)
		if !ok {
			return fmt.Errorf("no item with the id %q is stored", it.ItemID)
		}
		rest := req.History[i+1:]
		if stored.Kind == wire.Reasoning && (len(rest) == 0 || !rest[0].ByModel() && rest[0].Kind != wire.Reference) {
			return fmt.Errorf("the reasoning item %q came back without the item that followed it", it.ItemID)
		}
		req.History[i] = stored
	}
	if req.Previous != "" {
		earlier, ok := s.conversations.Get(req.Previous)
		if !ok {
			return fmt.Errorf("no previous response with the id %q is stored", req.Previous)
		}
		req.History = slices.Concat(earlier, req.History)
	}
	return nil
}
