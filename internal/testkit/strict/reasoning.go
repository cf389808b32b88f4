package strict

import (
	"regexp"

	"github.com/wholecall/wholecall/internal/testkit/provider"
)

// OpenAI ties a reasoning item to its own id and to the items that follow it, but not to earlier input.

// followsReasoning matches the id of a message or call that came after a reasoning item, and gives their common part.
var followsReasoning = regexp.MustCompile(`^(?:msg|fc|ctc)_(\w{40})\w{4}` + signedMark + `$`)

func checkReasoningItems(req *provider.Request) error {
	seen := map[digest]bool{}
	for i, it := range req.History {
		if it.Kind == provider.Reasoning {
			s, err := checkEncrypted(it)
			if err != nil {
				return err
			}
			if i+1 == len(req.History) || !req.History[i+1].ByModel() {
				return refusal("Item '%s' of type 'reasoning' was provided without its required following item.", it.ItemID)
			}
			seen[s.Item] = true
		}
		if match := followsReasoning.FindStringSubmatch(it.ItemID); match != nil {
			if id := reasoningID(match[1]); !seen[digestOf(id)] {
				return refusal("Item '%s' of type '%s' was provided without its required 'reasoning' item: '%s'.", it.ItemID, itemType(it), id)
			}
		}
	}
	return nil
}

func checkEncrypted(it provider.Item) (seal, error) {
	s, ours := unseal(it.Signature)
	var reason string
	switch {
	case it.Signature == "":
		return s, nil
	case !ours:
		reason = "could not be decrypted or parsed"
	case it.ItemID != "" && s.Item != digestOf(it.ItemID):
		reason = "item_id did not match the target item id"
	default:
		return s, nil
	}
	return s, withCode("invalid_encrypted_content",
		refusal("The encrypted content for item %s could not be verified. Reason: Encrypted content %s.", it.ItemID, reason))
}

func itemType(it provider.Item) string {
	switch {
	case it.Kind != provider.Called:
		return "message"
	case it.FreeForm:
		return "custom_tool_call"
	}
	return "function_call"
}
