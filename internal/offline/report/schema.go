package report

import (
	"regexp"
	"slices"
	"strings"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/text/stock"
)

// The keywords of JSON Schema that a report keeps. Any other, such as description, is left out.
var (
	shapeKeywords = stock.Set(`type nullable required dependentRequired`)
	boundKeywords = stock.Set(`minimum maximum exclusiveMinimum exclusiveMaximum multipleOf uniqueItems
		minItems maxItems minLength maxLength minProperties maxProperties`)
	valueKeywords = stock.Set(`enum const`)
	innerKeywords = stock.Set(`items prefixItems additionalItems additionalProperties unevaluatedProperties propertyNames contains anyOf oneOf allOf not if then else`)
	namedKeywords = stock.Set(`properties patternProperties $defs definitions dependentSchemas`)
)

// maxDepth bounds the work on nested JSON. What lies deeper is masked or left out as a whole.
const maxDepth = 64

// A schemaMask cuts schemas down to what a verdict depends on, and adds their properties to the vocabulary.
type schemaMask struct {
	words      *masker
	faulty     map[string]bool // the properties that keep their bounds; "" is the whole of the arguments
	keepValues bool

	property string // whose schema is being masked
}

// tools gives the tools' names, and the schemas and grammars of those that were called.
func (m schemaMask) tools(declared []wholecall.Tool, called []string) (tools []wholecall.Tool) {
	schemas := make([]rawjson.Value, len(declared))
	for i, tool := range declared {
		m.words.keep(tool.Name)
		if schema, ok := rawjson.Parse(tool.Schema); ok && slices.Contains(called, tool.Name) {
			schemas[i] = schema
			m.schema(schema, 0) // the vocabulary must be whole before a value is masked for good
		}
	}
	for i, tool := range declared {
		masked := wholecall.Tool{Name: tool.Name, FreeForm: tool.FreeForm}
		if schemas[i] != nil {
			masked.Schema = m.schema(schemas[i], 0)
		} else if tool.Schema != nil {
			masked.Schema = []byte(`{"type":"object"}`)
		}
		if slices.Contains(called, tool.Name) {
			masked.Grammar = m.grammar(tool.Grammar)
		}
		tools = append(tools, masked)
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
	bounded := m.keepValues || m.faulty[m.property]
	switch {
	case shapeKeywords[key], boundKeywords[key] && bounded, valueKeywords[key] && m.keepValues,
		key == "$ref" && strings.HasPrefix(value.Text(), "#"):
		return value
	case key == "pattern" && bounded:
		return rawjson.String(m.pattern(value.Text()))
	case valueKeywords[key]:
		return m.words.mask(value, nil)
	case innerKeywords[key]:
		return m.schema(value, depth+1)
	case namedKeywords[key]:
		var pairs []any
		for name, inner := range value.Members() {
			m.property = string(name)
			if key == "patternProperties" {
				m.property = m.pattern(m.property)
			}
			m.words.keep(m.property)
			pairs = append(pairs, m.property, m.schema(inner, depth+1))
		}
		return rawjson.Object(pairs...)
	}
	return nil
}

var (
	// patternPart matches an escape, a range of characters, a count, the start of a group, or else a literal word.
	patternPart = regexp.MustCompile(`\\[pP]\{\w+\}|\\.|\[\^?(\\.|\w-\w|[^\pL\pN\]])*\]|\{[\d,]+\}|\(\?[ims]*[:)]|[\pL\pN]+`)
	literalWord = regexp.MustCompile(`^[\pL\pN]`)

	// larkPart matches a comment, a string or a pattern. The rest of a grammar is the names of its rules.
	larkPart = regexp.MustCompile(`(//|#).*|"(\\.|[^"\\])*"|/(\\.|[^/\\])+/`)
)

// pattern masks the literal words of a regular expression, so that it matches masked text as it matched the real one.
func (m schemaMask) pattern(text string) string {
	return patternPart.ReplaceAllStringFunc(text, func(part string) string {
		if m.keepValues || !literalWord.MatchString(part) {
			return part
		}
		return string(m.words.mask([]byte(part), nil))
	})
}

func (m schemaMask) grammar(g core.Grammar) core.Grammar {
	if g.Syntax == "lark" {
		g.Definition = larkPart.ReplaceAllStringFunc(g.Definition, m.pattern)
	} else {
		g.Definition = m.pattern(g.Definition)
	}
	return g
}
