package schema

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/wholecall/wholecall/internal/text/termtext"
)

const (
	maxSchemaBytes = 1 << 20
	maxSchemaDepth = 256
	maxSubschemas  = 5000
	maxChain       = 128
	maxErrorBytes  = 300

	// location stands for the schema's address. Nothing is loaded from it.
	location = "tool://schema/"
)

func compile(raw []byte) (root *jsonschema.Schema, err error) {
	if len(raw) > maxSchemaBytes {
		return nil, fmt.Errorf("the schema is larger than %d bytes", maxSchemaBytes)
	}
	err = guarded(func() error {
		doc, err := read(raw)
		if err != nil {
			return err
		}
		c := jsonschema.NewCompiler()
		c.DefaultDraft(jsonschema.Draft2020)
		c.UseLoader(jsonschema.SchemeURLLoader{}) // knows no scheme, not even file
		c.UseRegexpEngine(newPatternEngine())
		if err := c.AddResource(location, doc); err != nil {
			return err
		}
		if root, err = c.Compile(location); err != nil {
			return err
		}
		return checkGraph(root)
	})
	if err != nil {
		return nil, errors.New(termtext.Clip(strings.Join(strings.Fields(err.Error()), " "), maxErrorBytes))
	}
	return root, nil
}

// read returns raw as a draft 2020-12 document. No schema allows everything.
func read(raw []byte) (any, error) {
	if len(bytes.TrimSpace(raw)) == 0 {
		return true, nil
	}
	doc, err := new(decoder).decode(raw, maxSchemaDepth)
	if err != nil {
		return nil, fmt.Errorf("reading the schema: %w", err)
	}
	if doc == nil {
		return true, nil
	}
	return doc, normalize(doc)
}

// checkGraph refuses what a checker could not meter or finish.
func checkGraph(root *jsonschema.Schema) error {
	chains := map[*jsonschema.Schema]int{}
	seen := map[*jsonschema.Schema]bool{root: true}
	for queue := []*jsonschema.Schema{root}; len(queue) > 0; queue = queue[1:] {
		node := *queue[0]
		if !strings.HasPrefix(node.Location, location) {
			return fmt.Errorf("the schema refers to %s", node.Location)
		}
		if chainLength(queue[0], chains) > maxChain {
			return fmt.Errorf("references and combinators form a circle, or a chain longer than %d", maxChain)
		}
		visit := func(child *jsonschema.Schema) *jsonschema.Schema {
			if !seen[child] {
				seen[child] = true
				queue = append(queue, child)
			}
			return child
		}
		mapInPlace(&node, visit)
		mapNested(&node, visit)
	}
	return nil
}

// chainLength returns how many subschemas can apply to one value through each other.
func chainLength(s *jsonschema.Schema, known map[*jsonschema.Schema]int) int {
	if n, ok := known[s]; ok {
		return n
	}
	known[s] = maxChain // what a circle finds
	longest, node := 0, *s
	mapInPlace(&node, func(child *jsonschema.Schema) *jsonschema.Schema {
		longest = max(longest, chainLength(child, known))
		return child
	})
	known[s] = longest + 1
	return longest + 1
}

// A mapper returns what is to stand in a subschema's place.
type mapper func(*jsonschema.Schema) *jsonschema.Schema

// mapInPlace replaces the subschemas that apply to the same value as s. Lists
// and maps are copied first, so s may be a shallow copy of a shared schema.
func mapInPlace(s *jsonschema.Schema, f mapper) {
	f.fields(&s.Ref, &s.Not, &s.If, &s.Then, &s.Else)
	s.AllOf, s.AnyOf, s.OneOf = f.list(s.AllOf), f.list(s.AnyOf), f.list(s.OneOf)
	s.DependentSchemas = mapValues(s.DependentSchemas, f)
	s.Dependencies = mapValues(s.Dependencies, f.either)
}

// mapNested is mapInPlace for the subschemas that apply to a value's parts.
func mapNested(s *jsonschema.Schema, f mapper) {
	f.fields(&s.PropertyNames, &s.UnevaluatedProperties, &s.Contains, &s.Items2020, &s.UnevaluatedItems)
	s.PrefixItems = f.list(s.PrefixItems)
	s.Properties = mapValues(s.Properties, f)
	s.PatternProperties = mapValues(s.PatternProperties, f)
	s.AdditionalProperties = f.either(s.AdditionalProperties)
}

func (f mapper) fields(fields ...**jsonschema.Schema) {
	for _, field := range fields {
		if *field != nil {
			*field = f(*field)
		}
	}
}

func (f mapper) list(list []*jsonschema.Schema) []*jsonschema.Schema {
	list = slices.Clone(list)
	for i, s := range list {
		list[i] = f(s)
	}
	return list
}

// either maps a keyword's value that may be a schema or something else.
func (f mapper) either(v any) any {
	if s, ok := v.(*jsonschema.Schema); ok {
		return f(s)
	}
	return v
}

func mapValues[K comparable, V any](m map[K]V, f func(V) V) map[K]V {
	m = maps.Clone(m)
	for k, v := range m {
		m[k] = f(v)
	}
	return m
}
