// Package sample makes up a value that fits a JSON Schema.
package sample

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Limits on one value, so that a recursive or greedy schema ends.
const (
	maxDepth = 32
	maxWork  = 1 << 20 // in bytes written or entries of a schema read
	stepWork = 16      // the least that one value costs
)

type schema = map[string]any

// Arguments returns a JSON object for a tool with this schema: its required
// properties or, if it has none, its first optional one. A schema that cannot be
// met within the limits gets the nearest value that was found. Another variant gets
// other values, where the schema leaves room.
func Arguments(toolSchema []byte, variant int) string {
	d := json.NewDecoder(bytes.NewReader(toolSchema))
	d.UseNumber()
	var root schema
	if d.Decode(&root) != nil {
		return "{}"
	}
	g := &generator{root: root, work: maxWork}
	value, _ := g.value(schema{"allOf": []any{root}, "type": "object"}, place{variant: variant})
	if _, ok := value.(map[string]any); !ok {
		return "{}"
	}
	var out strings.Builder
	e := json.NewEncoder(&out)
	e.SetEscapeHTML(false)
	if e.Encode(value) != nil {
		return "{}"
	}
	return strings.TrimSpace(out.String())
}

type generator struct {
	root schema
	work int      // what is left of maxWork
	refs []string // being expanded
}

// spend charges for reading a schema, and reports whether that was within the limit.
func (g *generator) spend(s schema) bool {
	properties, _ := s["properties"].(schema)
	pattern, _ := s["pattern"].(string)
	g.work -= stepWork + len(s) + len(properties) + len(pattern) + len(listOf(s["required"])) + len(listOf(s["allOf"]))
	return g.work > 0
}

// literal returns a value that the schema spells out.
func (g *generator) literal(value any) (any, bool) {
	g.work -= len(fmt.Sprint(value))
	return value, true
}

// A place is where in the arguments a value goes.
type place struct {
	key     string
	depth   int
	variant int // tells apart the elements of an array
}

// value returns a value for s, and whether it is known to be finished.
func (g *generator) value(node any, at place) (any, bool) {
	s, _ := node.(schema)
	g.work -= len(at.key)
	if affordable := g.spend(s); !affordable || at.depth > maxDepth || node == false {
		return nil, false
	}
	if ref, ok := s["$ref"].(string); ok {
		return g.follow(ref, s, at)
	}
	if parts, ok := s["allOf"].([]any); ok {
		return g.value(g.flatten(s, parts), place{at.key, at.depth + 1, at.variant})
	}
	if value, ok := s["const"]; ok {
		return g.literal(value)
	}
	if choices := listOf(s["enum"]); len(choices) > 0 {
		return g.literal(choices[at.variant%len(choices)])
	}
	for _, keyword := range []string{"anyOf", "oneOf"} {
		if choices := listOf(s[keyword]); len(choices) > 0 {
			return g.choose(without(s, keyword), choices, at)
		}
	}
	return g.typed(s, at)
}

func (g *generator) typed(s schema, at place) (any, bool) {
	switch kind := typeOf(s); kind {
	case "object":
		return g.object(s, at)
	case "array":
		return g.array(s, at)
	case "integer", "number":
		return number(s, kind == "integer", at.variant), true
	case "boolean":
		return at.variant%2 == 1, true
	case "null":
		return nil, true
	}
	text := stringFor(s, at, g.work)
	g.work -= len(text)
	return text, true
}

// follow expands a reference, unless it is inside its own expansion.
func (g *generator) follow(ref string, s schema, at place) (any, bool) {
	if slices.Contains(g.refs, ref) {
		return nil, false
	}
	g.refs = append(g.refs, ref)
	defer func() { g.refs = g.refs[:len(g.refs)-1] }()
	return g.value(merge(g.lookup(ref), without(s, "$ref")), at)
}

// flatten merges the parts of an allOf into the schema that holds it.
func (g *generator) flatten(s schema, parts []any) schema {
	s = without(s, "allOf")
	for _, node := range parts {
		part, _ := node.(schema)
		if ref, ok := part["$ref"].(string); ok {
			part = merge(g.lookup(ref), without(part, "$ref"))
		}
		s = merge(part, s)
		if affordable := g.spend(s); !affordable {
			break
		}
	}
	return s
}

// choose takes the first branch that gives a finished value, and null only as a last resort.
func (g *generator) choose(s schema, choices []any, at place) (any, bool) {
	nullable := false
	for _, choice := range choices {
		branch, _ := choice.(schema)
		value, ok := g.value(merge(branch, s), place{at.key, at.depth + 1, at.variant})
		if ok && value != nil || g.work <= 0 {
			return value, ok
		}
		nullable = nullable || ok
	}
	return nil, nullable
}

// lookup resolves a JSON Pointer into the tool's own schema. Nothing else is ever read.
func (g *generator) lookup(ref string) schema {
	pointer, local := strings.CutPrefix(ref, "#")
	pointer, err := url.PathUnescape(pointer)
	if !local || err != nil {
		return nil
	}
	var node any = g.root
	for _, token := range strings.Split(pointer, "/")[1:] {
		if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(listOf(node)) {
			node = listOf(node)[i]
			continue
		}
		parent, _ := node.(schema)
		node = parent[strings.NewReplacer("~1", "/", "~0", "~").Replace(token)]
	}
	found, _ := node.(schema)
	return found
}

func (g *generator) object(s schema, at place) (any, bool) {
	properties, _ := s["properties"].(schema)
	object, finished := map[string]any{}, true
	add := func(key string) bool {
		node, declared := properties[key]
		if !declared {
			node = s["additionalProperties"]
		}
		value, ok := g.value(node, place{key, at.depth + 1, at.variant})
		object[key] = value
		return ok
	}
	for _, key := range listOf(s["required"]) {
		if key, ok := key.(string); ok {
			finished = add(key) && finished
		}
	}
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		if len(object) >= min(count(s, "minProperties", 1), count(s, "maxProperties", maxWork)) {
			break
		}
		if _, has := object[key]; !has && !add(key) {
			delete(object, key)
		}
	}
	return object, finished
}

func (g *generator) array(s schema, at place) (any, bool) {
	first := slices.Concat(listOf(s["prefixItems"]), listOf(s["items"]))
	least := count(s, "minItems", 0)
	array := []any{}
	for i := range min(max(least, len(first), 1), count(s, "maxItems", maxWork)) {
		node := s["items"]
		if i < len(first) {
			node = first[i]
		}
		value, ok := g.value(node, place{at.key, at.depth + 1, at.variant + i})
		if !ok {
			break
		}
		array = append(array, value)
	}
	return array, len(array) >= least
}
