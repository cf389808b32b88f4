// Package schema checks a call's arguments against its tool's JSON Schema, read
// as providers read it: draft 2020-12 with the spellings of older drafts, of
// OpenAPI and of Gemini, ECMAScript patterns, and formats as mere notes. A
// reference never reaches a file or the network.
//
// Schemas and arguments both come from outside, so all work is limited, by
// counts and never by a clock. Past a limit a schema is skipped or a check is
// left unfinished, which is an error and never a violation.
//
//   - A schema has at most 1 MiB, 5,000 subschemas and 256 levels of JSON. At
//     most 128 references and combinators lead from one to the next, and never
//     in a circle, without entering a property or an item.
//   - A pattern has at most 16 KiB. The matches of one check look at 10 million
//     characters together, plus 16 for each byte of the arguments.
//   - Arguments have at most 512 levels.
//   - A check takes at most 100,000 steps, plus 32 for each value and one for
//     every 16 bytes, and never more than 5 million. A step is about the work
//     of applying one subschema to one value.
//   - Bounds and multipleOf are exact for numbers of up to 1,000 characters
//     with exponents up to ±1,000. Other keywords take any number.
//   - A Cache holds 1,024 schemas or about 32 MiB.
package schema

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/text/termtext"
)

// A Schema is a tool's compiled schema. It is safe for concurrent use.
type Schema struct {
	root       *jsonschema.Schema // never changed; nil if err is set
	err        error
	requires   bool
	properties []string
	checkers   sync.Pool // of *checker
}

// A Violation says how arguments depart from their schema.
type Violation struct {
	Path    string // JSON Pointer to the first problem
	Message string // the first few problems, worded for the model
}

func newSchema(raw []byte) *Schema {
	s := &Schema{}
	s.root, s.err = compile(raw)
	s.properties = propertyNames(s.root, raw)
	if violation, err := s.Check([]byte("{}")); err == nil {
		s.requires = violation != nil
	} else {
		doc, _ := rawjson.Parse(raw)
		s.requires = doc.Get("required").First() != nil
	}
	return s
}

// Err returns why the schema could not be compiled and is skipped, or nil.
func (s *Schema) Err() error { return s.err }

// Requires reports whether the tool needs more than {}. For a schema that did
// not compile, its top-level required list decides.
func (s *Schema) Requires() bool { return s.requires }

// Properties returns the sorted names that the schema declares at its top level,
// in any branch. The caller must not change them.
func (s *Schema) Properties() []string { return s.properties }

// propertyNames reads them from root, or from raw if that did not compile.
func propertyNames(root *jsonschema.Schema, raw []byte) (names []string) {
	seen := map[*jsonschema.Schema]bool{}
	var visit mapper
	visit = func(s *jsonschema.Schema) *jsonschema.Schema {
		if !seen[s] {
			seen[s] = true
			names = slices.AppendSeq(names, maps.Keys(s.Properties))
			node := *s
			mapInPlace(&node, visit)
		}
		return s
	}
	if root != nil {
		visit(root)
	} else {
		doc, _ := rawjson.Parse(raw)
		for name := range doc.Get("properties").Members() {
			names = append(names, string(name))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// ErrUnfinished matches, with [errors.Is], the error of a check that
// passed a limit, although its schema compiled.
var ErrUnfinished = errors.New("the check was not finished")

// Check returns how object departs from the schema, or nil if it fits. An error
// means that nothing is known: it is Err, or else an [ErrUnfinished].
func (s *Schema) Check(object []byte) (*Violation, error) {
	if s.err != nil {
		return nil, s.err
	}
	c, ok := s.checkers.Get().(*checker)
	if !ok {
		c = newChecker(s.root)
	}
	defer s.checkers.Put(c)
	violation, err := c.check(object)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnfinished, err)
	}
	return violation, nil
}

// A limitError is the panic that stops the validator, which has no other way
// to be interrupted.
type limitError struct{ error }

var errTooCostly = errors.New("the schema takes too many steps to check")

// guarded runs f and returns its panic, if any, as an error.
func guarded(f func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case limitError:
			err = cause.error
		default:
			err = fmt.Errorf("the validator failed: %s", termtext.Clip(fmt.Sprint(cause), maxErrorBytes))
		}
	}()
	return f()
}
