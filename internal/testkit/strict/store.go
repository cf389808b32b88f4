package strict

import (
	"fmt"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/wholecall/wholecall/internal/testkit/provider"
)

// storedResponses is how many responses a Store keeps.
const storedResponses = 4096

// A Store remembers the latest stored Responses turns and their items.
type Store struct {
	conversations *lru.Cache[string, []provider.Item]
	items         *lru.Cache[string, provider.Item]
}

// NewStore returns an empty Store.
func NewStore() *Store {
	// New fails only for a size below 1.
	conversations, _ := lru.New[string, []provider.Item](storedResponses)
	items, _ := lru.New[string, provider.Item](4 * storedResponses)
	return &Store{conversations, items}
}

// Items returns a reply as history, with its arguments as they were meant or as they were sent.
func Items(reply *provider.Reply, meant bool) []provider.Item {
	var items []provider.Item
	if reply.Signature != "" {
		items = append(items, provider.Item{Kind: provider.Reasoning, ItemID: reply.ReasoningID, Signature: reply.Signature})
	}
	if reply.Text != "" {
		items = append(items, provider.Item{Kind: provider.Text, ItemID: reply.MessageID, Text: reply.Text})
	}
	for _, c := range reply.Calls {
		args := c.Args
		if !meant {
			args = c.Sent()
		}
		items = append(items, provider.Item{
			Kind: provider.Called, ItemID: c.ItemID, ID: c.ID, Name: c.Name, Text: args, FreeForm: c.FreeForm, KeepsSigned: true,
		})
	}
	return items
}

// Remember stores a response's output after the conversation that led to it.
func (s *Store) Remember(req *provider.Request, id string, output []provider.Item) {
	s.conversations.Add(id, slices.Concat(req.History, output))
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
			return fmt.Errorf("no item with the id %q is stored", it.ItemID)
		}
		rest := req.History[i+1:]
		if stored.Kind == provider.Reasoning && (len(rest) == 0 || !rest[0].ByModel() && rest[0].Kind != provider.Reference) {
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
