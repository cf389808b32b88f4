package schema

import (
	"encoding/json"
	"fmt"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A gate runs before the other keywords of a subschema, in the place of its
// format. It pays for the visit, and takes over type, const, enum and
// uniqueItems: the validator would multiply out any number for those, and
// search an enum from its start for every value.
type gate struct {
	meter      *meter
	steps      int // what a visit costs whatever the value
	kinds      kinds
	choices    []*choice
	unique     bool
	arithmetic bool // has a bound or multipleOf
	measures   bool // has a length limit
	identity   []byte
}

// A choice is an enum or a const. As an error, it says that a value is not in it.
type choice struct {
	values     []any
	identities map[string]bool
}

func (c *choice) Error() string {
	if len(c.values) == 1 {
		return "must be " + quote(c.values[0])
	}
	return "must be one of " + quoteList(c.values)
}

type typeError struct{ got, want kinds }

func (e typeError) Error() string { return fmt.Sprintf("must be %v, not %v", e.want, e.got) }

func installGate(s *jsonschema.Schema, m *meter) {
	g := &gate{
		meter:      m,
		steps:      1 + breadth(s)/4,
		kinds:      declaredKinds(s),
		unique:     s.UniqueItems,
		measures:   s.MinLength != nil || s.MaxLength != nil,
		arithmetic: s.Minimum != nil || s.Maximum != nil || s.ExclusiveMinimum != nil || s.ExclusiveMaximum != nil || s.MultipleOf != nil,
	}
	if nullable(s) {
		g.kinds |= kindNull // for the message; null itself never comes here
	}
	for _, values := range valueLists(s) {
		c := &choice{values, make(map[string]bool, len(values))}
		for _, v := range values {
			c.identities[string(appendIdentity(nil, v))] = true
		}
		g.choices = append(g.choices, c)
	}
	s.Types, s.Const, s.Enum, s.UniqueItems = nil, nil, nil, false
	s.Format = &jsonschema.Format{Validate: g.admit}
}

// breadth counts the entries of the lists that a visit to s walks.
func breadth(s *jsonschema.Schema) int {
	n := len(s.Required) + len(s.AllOf) + len(s.AnyOf) + len(s.OneOf) + len(s.DependentSchemas)
	for _, names := range s.DependentRequired {
		n += 1 + len(names)
	}
	for _, dependency := range s.Dependencies {
		names, _ := dependency.([]string)
		n += 1 + len(names)
	}
	return n
}

func declaredKinds(s *jsonschema.Schema) (k kinds) {
	if s.Types == nil {
		return kindAny
	}
	for _, name := range s.Types.ToStrings() {
		k |= kindNamed(name)
	}
	return k
}

// valueLists returns the const and the enum of s, where it has them.
func valueLists(s *jsonschema.Schema) (lists [][]any) {
	if s.Const != nil {
		lists = append(lists, []any{*s.Const})
	}
	if s.Enum != nil {
		lists = append(lists, s.Enum.Values)
	}
	return lists
}

func (g *gate) admit(v any) error {
	g.meter.spend(g.steps)
	if number, ok := v.(json.Number); ok {
		g.meter.spend(len(number) / 32)
	}
	if g.kinds != kindAny {
		if got := kindOf(v); got&g.kinds == 0 {
			return typeError{got, g.kinds}
		}
	}
	for _, c := range g.choices {
		if !c.identities[string(g.identify(v))] {
			return c
		}
	}
	switch v := v.(type) {
	case map[string]any:
		g.meter.spend(len(v) / 2)
	case []any:
		g.meter.spend(len(v) / 2)
		if g.unique {
			return g.findRepeat(v)
		}
	case string:
		if g.measures {
			g.meter.scan(len(v))
		}
	case json.Number:
		if g.arithmetic {
			size, ok := arithmeticSize(v)
			if !ok {
				panic(limitError{errVastNumber})
			}
			g.meter.spend(2 + size/16)
		}
	}
	return nil
}

// identify returns v's identity, which is valid until the next call.
func (g *gate) identify(v any) []byte {
	g.identity = appendIdentity(g.identity[:0], v)
	if _, text := v.(string); text {
		g.meter.scan(len(g.identity))
	} else {
		g.meter.spend(len(g.identity) / 16)
	}
	return g.identity
}

func (g *gate) findRepeat(items []any) error {
	seen := make(map[string]int, len(items))
	for i, item := range items {
		identity := string(g.identify(item))
		if first, ok := seen[identity]; ok {
			return fmt.Errorf("must not repeat items, but %d and %d are equal", first, i)
		}
		seen[identity] = i
	}
	return nil
}
