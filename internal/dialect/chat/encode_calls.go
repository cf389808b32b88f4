package chat

import (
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
	return entry.With(outer, function.With("name", c.Name).With(inner, args))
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

// finishReason returns the reason for a choice, given the provider's, if any, and
// the reason that its released calls need, if there are any.
func finishReason(finish core.Finish, sent, forCalls string) string {
	class, promised := readReason(sent)
	switch {
	case forCalls != "" && finish != core.Normal:
		if sent == "tool_calls" || sent == "function_call" {
			return sent
		}
		return forCalls
	case finish == core.AtCap && class != core.Capped:
		return "length"
	case finish == core.Normal || sent == "" || promised:
		return "stop"
	}
	return sent
}
