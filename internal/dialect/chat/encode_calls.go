package chat

import (
	"cmp"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// What both encoders know about writing calls and finishes.

func sourceDelta(source rawjson.Value) rawjson.Value {
	return source.Get("choices").First().Get("delta")
}

// isLegacy reports whether a call goes out as a function_call.
func isLegacy(r *core.Request, c *core.Call) bool {
	if len(c.Sources) == 0 {
		return usesFunctions(r.Body.JSON())
	}
	return sourceDelta(c.Sources[0]).Get("function_call") != nil
}

// argumentKeys returns where an entry of tool_calls holds its arguments.
func argumentKeys(c *core.Call) (outer, inner string) {
	if c.FreeForm {
		return "custom", "input"
	}
	return "function", "arguments"
}

// callEntry returns c as an entry of tool_calls, with every other field that its parts had.
func callEntry(c *core.Call, args []byte) rawjson.Value {
	if c.BuiltIn {
		return unknownEntry(c.Sources[0], c.ID)
	}
	outer, inner := argumentKeys(c)
	var entries, functions []rawjson.Value
	for _, source := range c.Sources {
		part := sourceDelta(source).Get("tool_calls").First()
		entries, functions = append(entries, part), append(functions, part.Get(outer))
	}
	entry, function := merge(entries...).With("id", c.ID), merge(functions...)
	if entry.Get("type").Blank() || c.FreeForm {
		entry = entry.With("type", outer)
	}
	if c.FreeForm {
		entry = entry.Without("function")
	}
	return entry.With(outer, function.With("name", c.Name).With(inner, args))
}

// unknownEntry returns the entry in a source as it came, but for an id that had to change.
func unknownEntry(source rawjson.Value, id string) rawjson.Value {
	entry := sourceDelta(source).Get("tool_calls").First()
	if id == "" || entry.Get("id").Blank() {
		return entry
	}
	return entry.With("id", id)
}

// merge adds to the first object the members of later ones that say something.
func merge(objects ...rawjson.Value) rawjson.Value {
	if len(objects) == 1 {
		return objects[0]
	}
	var pairs []any
	places := map[string]int{}
	for i, object := range objects {
		for key, v := range object.Members() {
			switch at, seen := places[string(key)]; {
			case i > 0 && v.Blank():
			case seen:
				pairs[at] = v
			default:
				places[string(key)] = len(pairs) + 1
				pairs = append(pairs, key, v)
			}
		}
	}
	return rawjson.Object(pairs...)
}

// finishReason returns the reason for a choice, given the provider's, if any. Where the provider
// ended the response without one, none is made up for text: that may have been cut, or capped.
func (s sentChoice) finishReason(finish core.Finish, sent string, ended bool) string {
	class, promised := readReason(sent)
	switch {
	case finish == core.Normal:
		return "stop"
	case s.forCalls != "" && sent != "tool_calls" && sent != "function_call":
		return s.forCalls
	case s.calls > 0:
		return cmp.Or(sent, "tool_calls")
	case finish == core.AtCap && class != core.Capped:
		return "length"
	case promised || sent == "" && !ended:
		return "stop"
	}
	return sent
}
