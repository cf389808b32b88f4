package gemini

import (
	"slices"

	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

var remedies = map[string]history.Remedy{
	history.EmptyText:   cureEmptyText,
	history.NoSignature: cureNoSignature,
	history.RefusedReasoning: func(e *history.Editor, _ string) {
		e.Prune(history.Pruning{Detail: "removed or waived refused signatures", Edit: withoutSignature})
	},
	history.SchemaRefused: cureSchemas,
}

func (historyShape) Remedy(kind string) history.Remedy { return remedies[kind] }

// storedSignature returns a stored part's signature and its key. Gemini reads both spellings anywhere.
func storedSignature(part rawjson.Value) (key string, signature rawjson.Value) {
	key = "thoughtSignature"
	if part.Get(key).Blank() && part.Get("thought_signature") != nil {
		key = "thought_signature"
	}
	return key, part.Get(key)
}

// cureEmptyText removes the parts that hold nothing. It keeps an empty part that carries a signature.
func cureEmptyText(e *history.Editor, _ string) {
	e.Prune(history.DropEmptyText(history.Unless(func(part rawjson.Value) bool {
		for key, value := range part.Members() {
			if value.Present() && string(key) != "thought" && !history.IsBlankText(value) {
				return false
			}
		}
		return true
	})))
}

// cureNoSignature looks at first calls, since Gemini signs no other.
func cureNoSignature(e *history.Editor, _ string) {
	for at := range e.Messages {
		call := e.FirstCall(at)
		if call == nil {
			continue
		}
		if key, signature := storedSignature(call.Raw); signature.Blank() {
			e.ReplacePart(call, call.Raw.With(key, history.SignatureWaiver), "waived the missing signature")
		}
	}
}

// withoutSignature waives the signature of a call, which must have one, and removes any other.
func withoutSignature(part rawjson.Value) rawjson.Value {
	key, signature := storedSignature(part)
	switch {
	case signature.Blank():
		return part
	case part.Get("functionCall").Or(part.Get("function_call")).IsObject():
		return part.With(key, history.SignatureWaiver)
	case part.Get("text").Blank() && part.Without(key, "text", "thought").Blank():
		return nil
	}
	return part.Without(key)
}

// cureSchemas moves schemas from the field for a subset of OpenAPI to that for JSON Schema, which loses
// nothing. Given a keyword, it moves only those that have it or go beyond the subset in some other way.
func cureSchemas(e *history.Editor, keyword string) {
	for tool := range history.Each(e.Request.Get("tools")) {
		for declaration := range history.Each(tool.Get("functionDeclarations").Or(tool.Get("function_declarations"))) {
			schema := declaration.Get("parameters")
			if schema.IsObject() && (keyword == "" || beyondSubset(schema, keyword, maxSchemaDepth)) {
				moved := declaration.Without("parameters").With("parametersJsonSchema", schema)
				e.ReplaceOutside(declaration, moved, "moved a tool's schema to parametersJsonSchema")
			}
		}
	}
}

// maxSchemaDepth is how far down a schema is searched. One that goes deeper is moved.
const maxSchemaDepth = 32

// plainKeywords are those of the subset that hold no schema.
var plainKeywords = []string{
	"format", "title", "description", "nullable", "required", "default", "example", "pattern", "propertyOrdering",
	"minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties",
}

func beyondSubset(schema rawjson.Value, refused string, depth int) bool {
	if !schema.IsObject() || depth == 0 {
		return true
	}
	beyond := func(inner rawjson.Value) bool { return beyondSubset(inner, refused, depth-1) }
	for key, value := range schema.Members() {
		found := false
		switch string(key) {
		case refused:
			found = true
		case "type":
			found = !value.IsString()
		case "enum":
			found = slices.ContainsFunc(value.List(), func(v rawjson.Value) bool { return !v.IsString() })
		case "items":
			found = beyond(value)
		case "anyOf":
			found = slices.ContainsFunc(value.List(), beyond)
		case "properties":
			for _, property := range value.Members() {
				found = found || beyond(property)
			}
		default:
			found = !slices.Contains(plainKeywords, string(key))
		}
		if found {
			return true
		}
	}
	return false
}
