package strict

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/wholecall/wholecall/internal/testkit/provider"
)

// Claude's signature covers its block and what precedes it: the system prompt,
// the set of tools, the messages, and which thinking came last. What follows is free.

// A prefix sums up a conversation by its content, never by its bytes, since
// clients reorder keys, add cache_control and trim white space when they replay it.
type prefix struct {
	content  digest // of all but thinking
	thinking digest // of the last signature
}

func newPrefix(req *provider.Request) prefix {
	parts := make([]string, len(req.Preamble))
	for i, part := range req.Preamble {
		parts[i] = canonical(string(part))
	}
	slices.Sort(parts)
	return prefix{content: digestOf(parts...)}
}

func (p *prefix) extend(items ...provider.Item) {
	for _, it := range items {
		text := strings.TrimSpace(it.Text)
		switch it.Kind {
		case provider.Reasoning:
			p.thinking = digestOf(it.Signature)
			continue
		case provider.Called:
			text = canonical(text)
		}
		p.content = digestOf(string(p.content[:]), strconv.Itoa(int(it.Kind)), it.ID, it.Name, text)
	}
}

// canonical returns JSON with its keys sorted, its white space trimmed and no cache_control of its own.
func canonical(text string) string {
	var value any
	if json.Unmarshal([]byte(text), &value) != nil {
		return text
	}
	switch v := value.(type) {
	case string:
		value = strings.TrimSpace(v)
	case map[string]any:
		delete(v, "cache_control")
	}
	sorted, _ := json.Marshal(value) // it was decoded from JSON
	return string(sorted)
}

const (
	invalidSignature  = "Invalid `signature` in `thinking` block"
	otherConversation = ". The block is bound to a different conversation. Remove the block, " +
		"or set `thinking.block_binding.prefix_mismatch_behavior` to \"drop_block\"."
	thinkingModified = "`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified. " +
		"These blocks must remain as they were in the original response."
)

func checkThinking(req *provider.Request) error {
	complaint := thinkingComplaint(req)
	switch {
	case complaint == "":
		return nil
	case req.Dialect == provider.Bedrock:
		return refusal("The model returned the following errors: %s", complaint)
	}
	return refusal("%s", complaint)
}

func thinkingComplaint(req *provider.Request) string {
	if !slices.ContainsFunc(req.History, func(it provider.Item) bool { return it.Kind == provider.Reasoning }) {
		return prefillComplaint(req)
	}
	latest := 0 // the index of the latest assistant message
	for _, it := range req.History {
		if it.ByModel() {
			latest = it.Place.Message
		}
	}
	p := newPrefix(req)
	for i, it := range req.History {
		if it.Kind == provider.Reasoning {
			if complaint := blockComplaint(req, it, p, it.Place.Message == latest); complaint != "" {
				return fmt.Sprintf("messages.%d.content.%d%s", it.Place.Message, it.Place.Block, complaint)
			}
			if i+1 == len(req.History) || !req.History[i+1].ByModel() {
				return fmt.Sprintf("messages.%d: The final block in an assistant message cannot be `thinking`.", it.Place.Message)
			}
		}
		p.extend(it)
	}
	return prefillComplaint(req)
}

func blockComplaint(req *provider.Request, block provider.Item, p prefix, latest bool) string {
	s, ours := unseal(block.Signature)
	edited := s.Reasoning != digestOf(strings.TrimSpace(block.Text))
	// Thinking may have been removed from the start, so the first that is left can follow any.
	bound := s.Prefix == p.content && (s.Previous == p.thinking || p.thinking == digest{})
	switch {
	case block.Signature == "" && req.Dialect == provider.Bedrock:
		return ".thinking.signature: Field required"
	case ours && edited && latest:
		return ": " + thinkingModified
	case !ours || edited:
		return ": " + invalidSignature
	case !bound && !req.DropsUnbound:
		return ": " + invalidSignature + otherConversation
	}
	return ""
}

func prefillComplaint(req *provider.Request) string {
	if n := len(req.History); req.Thinks && n > 0 && req.History[n-1].ByModel() {
		return "This model does not support assistant message prefill. The conversation must end with a user message."
	}
	return ""
}
