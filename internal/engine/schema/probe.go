package schema

import (
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A prober finds the types that a schema allows at one place in the arguments.
// In doubt it allows more, which leaves a string alone.
type prober struct {
	root  *jsonschema.Schema
	meter meter
}

// A step leads from an object or an array to one of its values.
type step struct {
	key     string
	parent  *container // the object, if it is known
	index   int
	inArray bool
}

// A container is an object whose members are indexed when first needed.
type container struct {
	raw     rawjson.Value
	members map[string]rawjson.Value
}

func (c *container) member(key string) rawjson.Value {
	if c.members == nil {
		c.members = map[string]rawjson.Value{}
		for name, v := range c.raw.Members() {
			c.members[string(name)] = v
		}
	}
	return c.members[key]
}

func (p *prober) allowed(path []step) kinds { return p.under(p.root, path, false) }

// under returns the types that s allows at path. Inside an alternative, a
// subschema that the surrounding object cannot fit allows nothing.
func (p *prober) under(s *jsonschema.Schema, path []step, alternative bool) kinds {
	p.meter.spend(1)
	if s == nil || s.Bool != nil && *s.Bool {
		return kindAny
	}
	if s.Bool != nil {
		return 0
	}
	var k kinds
	switch {
	case len(path) == 0:
		k = p.own(s)
	case alternative && p.rulesOut(s, path[0].parent):
		return 0
	default:
		k = p.inside(s, path, alternative)
	}
	if s.Ref != nil {
		k &= p.under(s.Ref, path, alternative)
	}
	for _, part := range s.AllOf {
		k &= p.under(part, path, alternative)
	}
	k &= p.either(s.AnyOf, path) & p.either(s.OneOf, path)
	if s.If != nil {
		k &= p.under(s.If, path, true)&p.under(s.Then, path, alternative) | p.under(s.Else, path, alternative)
	}
	if len(path) == 0 && nullable(s) {
		k |= kindNull
	}
	return k
}

func (p *prober) either(alternatives []*jsonschema.Schema, path []step) (k kinds) {
	if len(alternatives) == 0 {
		return kindAny
	}
	for _, s := range alternatives {
		k |= p.under(s, path, true)
	}
	return k
}

// own returns the types that the type, const and enum of s leave.
func (p *prober) own(s *jsonschema.Schema) kinds {
	k := declaredKinds(s)
	for _, values := range valueLists(s) {
		p.meter.spend(len(values) / 16)
		var listed kinds
		for _, v := range values {
			listed |= kindOf(v)
		}
		k &= listed
	}
	return k
}

// inside follows the first step of path into the properties or items of s.
func (p *prober) inside(s *jsonschema.Schema, path []step, alternative bool) kinds {
	at, rest := path[0], path[1:]
	switch own := p.own(s); {
	case at.inArray && own&kindArray == 0, !at.inArray && own&kindObject == 0:
		return 0
	case at.inArray && at.index < len(s.PrefixItems):
		return p.under(s.PrefixItems[at.index], rest, alternative)
	case at.inArray:
		return p.under(s.Items2020, rest, alternative)
	}
	property, named := s.Properties[at.key]
	k := p.under(property, rest, alternative)
	for re, sub := range s.PatternProperties {
		if metered(re, &p.meter).MatchString(at.key) {
			k, named = k&p.under(sub, rest, alternative), true
		}
	}
	if named {
		return k
	}
	if s.AdditionalProperties == false {
		return 0
	}
	additional, _ := s.AdditionalProperties.(*jsonschema.Schema)
	return p.under(additional, rest, alternative)
}

// rulesOut reports whether object lacks a key that s requires, or has a tag,
// such as "kind": "edit", that s does not list.
func (p *prober) rulesOut(s *jsonschema.Schema, object *container) bool {
	if object == nil {
		return false
	}
	p.meter.spend((len(s.Required) + len(s.Properties)) / 4)
	if slices.ContainsFunc(s.Required, func(key string) bool { return object.member(key) == nil }) {
		return true
	}
	for key, property := range s.Properties {
		for property.Ref != nil && property.Const == nil && property.Enum == nil {
			property = property.Ref
		}
		for _, values := range valueLists(property) {
			tag := object.member(key)
			if !tag.IsString() || p.own(property)&(kindObject|kindArray) != 0 {
				continue // it may be a wrapped value itself
			}
			p.meter.scan(len(tag))
			if !slices.Contains(values, any(tag.Text())) {
				return true
			}
		}
	}
	return false
}
