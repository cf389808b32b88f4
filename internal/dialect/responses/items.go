package responses

import (
	"iter"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// This file says how the items of a request's input depend on what the provider has stored.
// Reasoning is taken back only with the item that followed it, and that item's id only with its reasoning.

const referenceType = "item_reference"

// inputType returns an input item's type, which a message or a reference may leave out.
func inputType(item rawjson.Value) string {
	switch kind := item.Get("type").Text(); {
	case kind != "":
		return kind
	case item.Get("role").Present():
		return messageType
	case item.Get("id").Present():
		return referenceType
	}
	return ""
}

func isReference(item rawjson.Value) bool { return inputType(item) == referenceType }

// typeMeant is inputType, but for a reference it is the type that its id shows, if any.
func typeMeant(item rawjson.Value) string {
	for kind, prefix := range idPrefixes {
		if isReference(item) && strings.HasPrefix(item.Get("id").Text(), prefix) {
			return kind
		}
	}
	return inputType(item)
}

func refersToCall(item rawjson.Value) bool {
	return isReference(item) && (typeMeant(item) == functionForm.item || typeMeant(item) == customForm.item)
}

func isInvented(item rawjson.Value) bool {
	_, rest, _ := strings.Cut(item.Get("id").Text(), "_")
	return strings.HasPrefix(rest, inventedMark)
}

// needsStore reports whether the provider has to look an item up by its id.
func needsStore(item rawjson.Value) bool {
	return isReference(item) || inputType(item) == reasoningType && !encrypted(item) && item.Get("content").Blank()
}

// untied returns a message or call without the id by which the provider would look for the reasoning before it.
func untied(item rawjson.Value) rawjson.Value {
	switch inputType(item) {
	case messageType, functionForm.item, customForm.item:
		return item.Without("id")
	}
	return item
}

// loosen makes a turn go without its reasoning and its references, and puts nil in their place. A reference to a call
// must stay for its result, and so must the reasoning before it, unless that has the id which the provider refused.
func loosen(turn []rawjson.Value, refused string) {
	needsReasoning := false
	for i, item := range slices.Backward(turn) {
		switch isReasoning := typeMeant(item) == reasoningType; {
		case refersToCall(item):
			needsReasoning = true
		case isReasoning && needsReasoning:
			needsReasoning = false
			if refused != "" && item.Get("id").Is(refused) {
				turn[i] = nil
			}
		case isReasoning || isReference(item):
			turn[i] = nil
		default:
			turn[i] = untied(item)
		}
	}
}

// modelTurns yields the start and end of each run of items that the model wrote.
func modelTurns(items []rawjson.Value) iter.Seq2[int, int] {
	isClients := func(item rawjson.Value) bool {
		role, kind := item.Get("role"), item.Get("type").Text()
		return role.Present() && !role.Is("assistant") || strings.HasSuffix(kind, "_output") || strings.HasSuffix(kind, "_response")
	}
	return func(yield func(int, int) bool) {
		start := 0
		for end := range len(items) + 1 {
			if end < len(items) && !isClients(items[end]) {
				continue
			}
			if start < end && !yield(start, end) {
				return
			}
			start = end + 1
		}
	}
}
