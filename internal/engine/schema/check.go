package schema

import (
	"errors"
	"fmt"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// maxExplainSteps bounds the memory that the validator's account of a failure takes.
const maxExplainSteps = 400_000

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// A checker runs one check at a time. The validator takes no context, so each
// checker has its own copy of the compiled schema, in which every subschema
// reports to the checker's meter.
type checker struct {
	meter    meter
	root     *jsonschema.Schema
	negation *jsonschema.Schema // under "not", the validator stops early and explains nothing
}

func newChecker(root *jsonschema.Schema) *checker {
	c := &checker{}
	c.root = c.copy(root, map[*jsonschema.Schema]*jsonschema.Schema{})
	c.negation = &jsonschema.Schema{DraftVersion: root.DraftVersion, Not: c.root}
	return c
}

func (c *checker) copy(s *jsonschema.Schema, copies map[*jsonschema.Schema]*jsonschema.Schema) *jsonschema.Schema {
	if copies[s] != nil {
		return copies[s]
	}
	node := *s
	copies[s] = &node
	if nullable(s) {
		null := &jsonschema.Schema{DraftVersion: s.DraftVersion, Types: new(jsonschema.Types)}
		null.Types.Add("null")
		copies[s] = &jsonschema.Schema{DraftVersion: s.DraftVersion, If: null, Else: &node}
	}
	child := func(s *jsonschema.Schema) *jsonschema.Schema { return c.copy(s, copies) }
	mapInPlace(&node, child)
	mapNested(&node, child)
	if s.Pattern != nil {
		node.Pattern = metered(s.Pattern, &c.meter)
	}
	if patterns := node.PatternProperties; patterns != nil {
		node.PatternProperties = map[jsonschema.Regexp]*jsonschema.Schema{}
		for re, sub := range patterns {
			node.PatternProperties[metered(re, &c.meter)] = sub
		}
	}
	installGate(&node, &c.meter)
	return copies[s]
}

func nullable(s *jsonschema.Schema) bool { return s.Comment == nullableMark }

func (c *checker) check(object []byte) (violation *Violation, err error) {
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	err = guarded(func() error {
		v, err := d.decode(object, maxDepth)
		if err != nil {
			return fmt.Errorf("reading the arguments: %w", err)
		}
		c.meter = newMeter(d.values, len(object))
		if c.negation.Validate(v) == nil {
			c.meter = newMeter(d.values, len(object))
			c.meter.steps, c.meter.price = maxExplainSteps, 1+d.depth/16 // each error copies its path
			violation = c.explain(v)
		}
		return nil
	})
	return violation, err
}

// explain words the problems of a value that is known not to fit.
func (c *checker) explain(v any) *Violation {
	var failure *jsonschema.ValidationError
	if err := guarded(func() error { return c.root.Validate(v) }); !errors.As(err, &failure) {
		return &Violation{Message: "the arguments do not fit the schema, in too many places to list"}
	}
	return describe(failure)
}
