package report

import (
	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/text/stock"
)

// The keywords of JSON Schema that a report keeps. Any other, such as description, is left out.
var (
	shapeKeywords = stock.Set(`type nullable required $ref minItems maxItems minLength maxLength minProperties maxProperties dependentRequired`)
	boundKeywords = stock.Set(`pattern minimum maximum exclusiveMinimum exclusiveMaximum multipleOf uniqueItems`)
	valueKeywords = stock.Set(`enum const`)
	innerKeywords = stock.Set(`items prefixItems additionalItems additionalProperties unevaluatedProperties propertyNames contains anyOf oneOf allOf not if then else`)
	namedKeywords = stock.Set(`properties patternProperties $defs definitions dependentSchemas`)
)

// maxDepth bounds the work on nested JSON. What lies deeper is masked or left out as a whole.
const maxDepth = 64

// A schemaMask cuts schemas down to what a verdict depends on, and adds their properties to the vocabulary.
type schemaMask struct {
	words          *masker
	bounds, values bool // keep those keywords as they are
}

// maskTools gives the tools' names, and the schemas of those that the turn called.
func maskTools(turn *wholecall.Report, m schemaMask) (tools []wholecall.Tool) {
	called := map[string]bool{}
	for n := range turn.Attempts {
		for _, c := range judged(turn, n).Calls {
			called[c.Name] = true
		}
	}
	for _, f := range turn.Faults {
		called[f.Tool] = true
	}
	for _, c := range turn.Calls {
		called[c.Name] = true
	}
	schemas := make([]rawjson.Value, len(turn.Wire.Tools))
	for i, tool := range turn.Wire.Tools {
		m.words.keep(tool.Name)
		if schema, ok := rawjson.Parse(tool.Schema); ok && called[tool.Name] {
			schemas[i] = schema
			m.schema(schema, 0) // the vocabulary must be whole before a value is masked for good
		}
	}
	for i, tool := range turn.Wire.Tools {
		if schemas[i] != nil {
			tool.Schema = []byte(m.schema(schemas[i], 0))
		} else if tool.Schema != nil {
			tool.Schema = []byte(`{"type":"object"}`)
		}
		tools = append(tools, tool)
	}
	return tools
}

// schema takes a schema, or a list of them.
func (m schemaMask) schema(v rawjson.Value, depth int) rawjson.Value {
	switch {
	case v.True() || v.False():
		return v
	case depth > maxDepth:
		return rawjson.Object()
	case v.IsArray():
		var list []rawjson.Value
		for _, element := range v.Elements() {
			list = append(list, m.schema(element, depth+1))
		}
		return rawjson.Array(list...)
	}
	var pairs []any
	for key, value := range v.Members() {
		pairs = append(pairs, string(key), m.keyword(string(key), value, depth))
	}
	return rawjson.Object(pairs...)
}

// keyword returns what is kept of a keyword's value, or nil.
func (m schemaMask) keyword(key string, value rawjson.Value, depth int) rawjson.Value {
	switch {
	case shapeKeywords[key], boundKeywords[key] && m.bounds, valueKeywords[key] && m.values:
		return value
	case valueKeywords[key]:
		return m.words.mask(value, nil)
	case innerKeywords[key]:
		return m.schema(value, depth+1)
	case namedKeywords[key]:
		var pairs []any
		for name, inner := range value.Members() {
			m.words.keep(string(name))
			pairs = append(pairs, string(name), m.schema(inner, depth+1))
		}
		return rawjson.Object(pairs...)
	}
	return nil
}
