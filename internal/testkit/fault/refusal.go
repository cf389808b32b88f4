package fault

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/testkit/provider"
	"github.com/wholecall/wholecall/internal/testkit/strict"
)

var withIDs = both(provider.Chat, provider.Responses, provider.Anthropic, provider.Bedrock)

var refusalFaults = []Fault{
	refusal("history-lone-surrogate", "half of a surrogate pair", everywhere, loneSurrogate),
	refusal("history-id-format", "a call id of the wrong form (for Chat, Mistral's)", withIDs, first(idFormat)),
	refusal("history-item-id", "an item id with the wrong prefix", both(provider.Responses), first(itemID)),
	refusal("history-id-reused", "a call id that an earlier turn has", withIDs, idReused),
	refusal("history-bad-name", "a call to a name with odd characters", withIDs, first(badName)),
	refusal("history-no-reasoning", "a call without reasoning_content", both(provider.Chat), first(noReasoning)),
	refusal("history-no-signature", "a call without a thought signature", both(provider.Gemini), noSignature),
	refusal("history-role-order", "a user message just after a tool result", both(provider.Chat), roleOrder),
	refusal("schema-refused", "a keyword that parameters does not know", both(provider.Gemini), unknownKeyword),
}

// refusal makes a fault from a provider's complaint, which is "" for a request that it takes.
func refusal(name, flaw string, in scope, complaint func(*provider.Request) string) Fault {
	return Fault{
		Name: name, Explain: "HTTP 400, each time", Needs: flaw, scope: in,
		Provoked: func(req *provider.Request) bool { return complaint(req) != "" },
		Delivery: Delivery{Mishap: Refuse, complaint: complaint},
	}
}

// first returns the first complaint about an item.
func first(complaint func(dialect string, it provider.Item) string) func(*provider.Request) string {
	return func(req *provider.Request) string {
		for _, it := range req.History {
			if message := complaint(req.Dialect, it); message != "" && !it.Stored {
				return message
			}
		}
		return ""
	}
}

// escapes matches a surrogate pair, or else half of one as its submatch, or else any other escape.
var escapes = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)|\\.`)

func loneSurrogate(req *provider.Request) string {
	for _, match := range escapes.FindAllSubmatchIndex(req.Body, -1) {
		if at := match[2]; at >= 0 {
			return fmt.Sprintf("The request body is not valid JSON: no low surrogate in string: line 1 column %d (char %d)", at+1, at)
		}
	}
	return ""
}

var (
	plainWord = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)
	mistralID = regexp.MustCompile(`^[a-zA-Z0-9]{9}$`)
)

// breaksPattern words a complaint about a call's id or name.
func breaksPattern(dialect string, it provider.Item, field string) string {
	message, block := it.Place.Message, it.Place.Block
	switch dialect {
	case provider.Anthropic:
		return fmt.Sprintf("messages.%d.content.%d.tool_use.%s: String should match pattern '%s'", message, block, field, plainWord)
	case provider.Bedrock:
		return fmt.Sprintf("Value at 'messages.%d.member.content.%d.member.toolUse.%s' failed to satisfy constraint: "+
			"Member must satisfy regular expression pattern: [a-zA-Z0-9_-]+", message+1, block+1, strings.Replace(field, "id", "toolUseId", 1))
	case provider.Chat:
		field = fmt.Sprintf("messages[%d].tool_calls[0].function.%s", message, field)
	default:
		field = fmt.Sprintf("input[%d].%s", message, field)
	}
	return fmt.Sprintf("Invalid '%s': string does not match pattern. Expected a string that matches the pattern '%s'.", field, plainWord)
}

func idFormat(dialect string, it provider.Item) string {
	const longest = 64
	switch {
	case it.Kind != provider.Called:
	case dialect == provider.Chat && !mistralID.MatchString(it.ID):
		return fmt.Sprintf("Tool call id was %s but must be a-z, A-Z, 0-9, with a length of 9.", it.ID)
	case dialect == provider.Responses && len(it.ID) > longest:
		return fmt.Sprintf("Invalid 'input[%d].call_id': string too long. Expected a string with maximum length %d, "+
			"but got a string with length %d instead.", it.Place.Message, longest, len(it.ID))
	case dialect != provider.Responses && !plainWord.MatchString(it.ID):
		return breaksPattern(dialect, it, "id")
	}
	return ""
}

func badName(dialect string, it provider.Item) string {
	if it.Kind != provider.Called || plainWord.MatchString(it.Name) {
		return ""
	}
	return breaksPattern(dialect, it, "name")
}

var itemPrefixes = map[provider.Kind]string{provider.Text: "msg", provider.User: "msg", provider.Called: "fc", provider.Reasoning: "rs"}

func itemID(_ string, it provider.Item) string {
	if prefix := itemPrefixes[it.Kind]; it.ItemID != "" && !it.FreeForm && !strings.HasPrefix(it.ItemID, prefix) {
		return fmt.Sprintf("Invalid 'input[%d].id': '%s'. Expected an ID that begins with '%s'.", it.Place.Message, it.ItemID, prefix)
	}
	return ""
}

func idReused(req *provider.Request) string {
	used := map[string]bool{}
	for _, it := range req.History {
		switch {
		case it.Kind != provider.Called:
		case !used[it.ID]:
			used[it.ID] = true
		case req.Dialect == provider.Responses:
			return fmt.Sprintf("Duplicate function_call_output for call_id '%s'.", it.ID)
		case req.Dialect == provider.Chat:
			return fmt.Sprintf("Tool call ids must be unique, but %s is used twice.", it.ID)
		default:
			return fmt.Sprintf("messages.%d.content.%d: `tool_use` ids must be unique", it.Place.Message, it.Place.Block)
		}
	}
	return ""
}

func noReasoning(_ string, it provider.Item) string {
	if it.Kind != provider.Called || it.FreeForm || it.Reasoned {
		return ""
	}
	return fmt.Sprintf("thinking is enabled but reasoning_content is missing in assistant tool call message at index %d", it.Place.Message)
}

func noSignature(req *provider.Request) string {
	if calls := strict.UnsignedSteps(req); len(calls) > 0 {
		return strict.MissingThoughtSignature(calls[0]).Message
	}
	return ""
}

func roleOrder(req *provider.Request) string {
	for i := 1; i < len(req.History); i++ {
		if req.History[i-1].Kind == provider.Result && req.History[i].Kind == provider.User {
			return "Unexpected role 'user' after role 'tool'"
		}
	}
	return ""
}

// openAPIKeywords are those of Gemini's own Schema type.
var openAPIKeywords = strings.Fields(`anyOf default description enum example format items maxItems maxLength maxProperties maximum
	minItems minLength minProperties minimum nullable pattern properties propertyOrdering required title type`)

func unknownKeyword(req *provider.Request) string {
	for i, tool := range req.Tools {
		var schema any
		if !tool.OpenAPI || json.Unmarshal(tool.Schema, &schema) != nil {
			continue
		}
		if keyword := foreignKeyword(schema); keyword != "" {
			return fmt.Sprintf("Invalid JSON payload received. Unknown name %q at 'tools[0].function_declarations[%d].parameters': Cannot find field.", keyword, i)
		}
	}
	return ""
}

func foreignKeyword(node any) string {
	schema, _ := node.(map[string]any)
	for _, keyword := range slices.Sorted(maps.Keys(schema)) {
		known := func(k string) bool { return strings.EqualFold(k, strings.ReplaceAll(keyword, "_", "")) }
		if !slices.ContainsFunc(openAPIKeywords, known) {
			return keyword
		}
	}
	inner, _ := schema["anyOf"].([]any)
	properties, _ := schema["properties"].(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		inner = append(inner, properties[name])
	}
	if items, ok := schema["items"]; ok {
		inner = append(inner, items)
	}
	for _, node := range inner {
		if keyword := foreignKeyword(node); keyword != "" {
			return keyword
		}
	}
	return ""
}
