package schema

import (
	"encoding/json"
	"fmt"
	"math"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// nullableMark carries OpenAPI's nullable through the compiler, as a $comment.
// Wrapping the subschema instead would break the references that lead into it.
const nullableMark = "nullable"

// spellings maps other dialects' keywords to those of draft 2020-12. A tool's
// schema is one document, so dynamic references are plain ones.
var spellings = map[string]string{
	"ref": "$ref", "$dynamicRef": "$ref", "$recursiveRef": "$ref", "defs": "$defs",
	"any_of": "anyOf", "one_of": "oneOf", "all_of": "allOf",
	"additional_properties": "additionalProperties", "prefix_items": "prefixItems",
	"min_items": "minItems", "max_items": "maxItems",
	"min_length": "minLength", "max_length": "maxLength",
	"min_properties": "minProperties", "max_properties": "maxProperties",
}

var (
	// notes constrain nothing, so a wrong one must not cost the whole schema.
	notes = []string{
		"$schema", "$vocabulary", "$comment", "$recursiveAnchor", "title", "description",
		"default", "examples", "deprecated", "readOnly", "writeOnly",
		"format", "contentEncoding", "contentMediaType", "contentSchema",
	}
	counts = []string{
		"minItems", "maxItems", "minLength", "maxLength",
		"minProperties", "maxProperties", "minContains", "maxContains",
	}
	bounds = []string{"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}

	// The keywords that hold a subschema or a list of them, and a map of them.
	holders = []string{
		"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "items", "prefixItems", "contains",
		"additionalProperties", "propertyNames", "unevaluatedItems", "unevaluatedProperties",
	}
	namedHolders = []string{
		"properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions",
	}
)

// A normalizer rewrites a decoded schema as draft 2020-12. It visits schema
// positions only, so that a property may be named like any keyword.
type normalizer struct {
	seen  map[uintptr]bool
	count int
	refs  []reference
	named []map[string]any // subschemas with an $id
}

type reference struct {
	holder   map[string]any
	resource any // what "#" means there
}

func normalize(doc any) error {
	n := normalizer{seen: map[uintptr]bool{}}
	if err := n.visit(doc, doc); err != nil {
		return err
	}
	// A reference can make a schema of any place, such as components/schemas.
	for i := 0; i < len(n.refs); i++ {
		if err := n.visit(n.refs[i].follow(), n.refs[i].resource); err != nil {
			return err
		}
	}
	if len(n.refs) == 0 {
		// Generators repeat a type's $id wherever they inline it.
		for _, s := range n.named {
			delete(s, "$id")
		}
	}
	return nil
}

func (n *normalizer) visit(v, resource any) error {
	s, _ := v.(map[string]any)
	if s != nil {
		id := reflect.ValueOf(s).Pointer()
		if n.seen[id] {
			return nil
		}
		n.seen[id] = true
	}
	n.count++
	if n.count > maxSubschemas {
		return fmt.Errorf("the schema has more than %d subschemas", maxSubschemas)
	}
	if s == nil {
		return nil
	}
	if err := rewrite(s); err != nil {
		return err
	}
	if s["$id"] != nil {
		n.named, resource = append(n.named, s), s
	}
	if s["$ref"] != nil {
		n.refs = append(n.refs, reference{s, resource})
	}
	for _, child := range subschemas(s) {
		if err := n.visit(child, resource); err != nil {
			return err
		}
	}
	return nil
}

func subschemas(s map[string]any) (all []any) {
	for _, key := range holders {
		if list, ok := s[key].([]any); ok {
			all = append(all, list...)
		} else if s[key] != nil {
			all = append(all, s[key])
		}
	}
	for _, key := range namedHolders {
		named, _ := s[key].(map[string]any)
		for _, child := range named {
			all = append(all, child)
		}
	}
	return all
}

// follow returns the target of a reference that is a JSON Pointer, and mends
// the pointer where it passes through a keyword that has been renamed.
func (r reference) follow() any {
	ref, _ := r.holder["$ref"].(string)
	if !strings.HasPrefix(ref, "#/") {
		return nil
	}
	at, tokens := r.resource, strings.Split(ref[2:], "/")
	for i, token := range tokens {
		if plain, err := url.PathUnescape(token); err == nil {
			token = plain
		}
		token = pointerUnescaper.Replace(token)
		switch parent := at.(type) {
		case map[string]any:
			token = presentName(parent, token, tokens[i+1:])
			at = parent[token]
		case []any:
			index, err := strconv.Atoi(token)
			if err != nil || index < 0 || index >= len(parent) {
				return nil
			}
			at = parent[index]
		default:
			return nil
		}
		tokens[i] = url.PathEscape(pointerEscaper.Replace(token))
	}
	r.holder["$ref"] = "#/" + strings.Join(tokens, "/")
	return at
}

// presentName returns the key under which s now holds what a pointer calls key.
func presentName(s map[string]any, key string, rest []string) string {
	if key == "items" && s["prefixItems"] != nil && len(rest) > 0 {
		if _, err := strconv.Atoi(rest[0]); err == nil {
			return "prefixItems"
		}
	}
	switch {
	case s[key] != nil:
		return key
	case key == "additionalItems":
		return "items"
	case spellings[key] != "":
		return spellings[key]
	}
	return key
}

// rewrite normalises the keywords of one subschema.
func rewrite(s map[string]any) error {
	for key, v := range s {
		// SDKs write null for a field that is not set.
		if v == nil && key != "const" || slices.Contains(notes, key) {
			delete(s, key)
		}
	}
	for key := range s {
		if name := spellings[key]; name != "" {
			if s[name] == nil {
				s[name] = s[key]
			}
			delete(s, key)
		}
	}
	if s["nullable"] == true {
		s["$comment"] = nullableMark
	}
	rewriteType(s)
	rewriteOldDrafts(s)
	return rewriteNumbers(s)
}

// rewriteType reads Gemini's type names, and its enums, which list even
// numbers and booleans as strings.
func rewriteType(s map[string]any) {
	names, ok := s["type"].([]any)
	if !ok && s["type"] != nil {
		names = []any{s["type"]}
	}
	var allowed kinds
	for _, v := range names {
		name, _ := v.(string)
		if strings.EqualFold(name, "TYPE_UNSPECIFIED") {
			delete(s, "type")
			return
		}
		k := kindNamed(strings.ToLower(name))
		if k == 0 {
			return // for the compiler to refuse
		}
		allowed |= k
	}
	if allowed == 0 {
		return
	}
	names = nil
	for _, name := range allowed.names() {
		names = append(names, name)
	}
	s["type"] = names
	if values, ok := s["enum"].([]any); ok && allowed&kindString == 0 {
		for i, v := range values {
			if text, ok := v.(string); ok {
				if parsed, err := new(decoder).decode([]byte(text), 0); err == nil {
					values[i] = parsed
				}
			}
		}
	}
}

func rewriteOldDrafts(s map[string]any) {
	if tuple, ok := s["items"].([]any); ok {
		delete(s, "items")
		if len(tuple) > 0 {
			s["prefixItems"] = tuple
		}
		if rest := s["additionalItems"]; rest != nil {
			s["items"] = rest
			delete(s, "additionalItems")
		}
	}
	for flag, bound := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
		if exclusive, ok := s[flag].(bool); ok {
			delete(s, flag)
			if exclusive && s[bound] != nil {
				s[flag] = s[bound]
				delete(s, bound)
			}
		}
	}
	switch required := s["required"].(type) {
	case bool: // draft 3's, which providers ignore
		delete(s, "required")
	case []any:
		s["required"] = distinctNames(required)
	}
	if id, ok := s["$id"].(string); ok && (id == "" || id[0] == '#') {
		delete(s, "$id")
		if len(id) > 1 && !strings.Contains(id, "/") {
			s["$anchor"] = id[1:]
		}
	}
}

// distinctNames drops repeats. What is no name becomes one null, which the
// compiler refuses without comparing values of any size.
func distinctNames(names []any) []any {
	seen := map[string]bool{}
	distinct := []any{}
	for _, v := range names {
		name, ok := v.(string)
		if !ok {
			return []any{nil}
		}
		if !seen[name] {
			seen[name] = true
			distinct = append(distinct, name)
		}
	}
	return distinct
}

// rewriteNumbers reads numbers written as strings, and keeps from the compiler
// those that it would choke on or wrap around.
func rewriteNumbers(s map[string]any) error {
	for key, v := range s {
		isCount := slices.Contains(counts, key)
		if !isCount && !slices.Contains(bounds, key) {
			continue
		}
		if text, ok := v.(string); ok {
			v, _ = new(decoder).decode([]byte(text), 0)
		}
		number, ok := v.(json.Number)
		if !ok {
			continue
		}
		if size, _ := number.Float64(); isCount && size > math.MaxInt32 {
			number = json.Number(strconv.Itoa(math.MaxInt32))
		}
		if _, ok := arithmeticSize(number); !ok {
			return fmt.Errorf("%s: %w", key, errVastNumber)
		}
		s[key] = number
	}
	return nil
}
