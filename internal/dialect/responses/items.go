package responses

import (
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

// refersTo reports whether an item is a reference to an item of one of these types.
func refersTo(item rawjson.Value, kinds ...string) bool {
	id := item.Get("id").Text()
	return isReference(item) && slices.ContainsFunc(kinds, func(kind string) bool { return strings.HasPrefix(id, idPrefixes[kind]) })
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

// loosened returns an item for a turn that goes without its reasoning and its stored messages, or nil if it is one of those.
func loosened(item rawjson.Value) rawjson.Value {
	if inputType(item) == reasoningType || refersTo(item, reasoningType, messageType) {
		return nil
	}
	return untied(item)
}
