package schema

import (
	"strings"
	"testing"
)

func get(raw string) *Schema { return new(Cache).Get([]byte(raw)) }

// field returns a schema whose property v has the given schema.
func field(schema string) string { return `{"type":"object","properties":{"v":` + schema + `}}` }

func TestCheck(t *testing.T) {
	for _, c := range []struct{ name, schema, fit, misfit string }{
		{"lookahead", `{"pattern":"^(?!\\.)\\w+$"}`, `"ab"`, `".a" "a\n" "é"`},
		{"unicode class", `{"pattern":"^\\p{L}+$"}`, `"é日"`, `"p{L}" "1"`},
		{"astral", `{"pattern":"^.$","maxLength":1}`, `"😀" "\ud83d\ude00"`, `"ab"`},
		{"needless escape", `{"pattern":"^[\\w-.]+\\_$"}`, `"a-._"`, `"a"`},
		{"class and needless escape", `{"pattern":"^\\p{L}\\-\\d$"}`, `"é-1"`, `"p{L}-1"`},
		{"python pattern", `{"pattern":"\\A(?P<x>a+)\\Z"}`, `"aa"`, `"b"`},
		{"nullable", `{"type":"string","nullable":true}`, `null "a"`, `1`},
		{"not nullable", `{"type":"string","nullable":false,"$comment":"nullable"}`, `"a"`, `null`},
		{"nullable enum", `{"enum":["a"],"nullable":true}`, `null "a"`, `"b"`},
		{"nullable ref", `{"$ref":"#/properties/v/$defs/a","nullable":true,"$defs":{"a":{"type":"integer"}}}`, `null 1`, `"a"`},
		{"nullable anyOf", `{"anyOf":[{"type":"string"},{"type":"array"}],"nullable":true}`, `null []`, `1`},
		{"gemini", `{"type":"ARRAY","min_items":"1","maxItems":"2","items":{"any_of":[{"type":"INTEGER"}]}}`, `[1]`, `[] [1,2,3] ["a"]`},
		{"gemini unspecified", `{"type":"TYPE_UNSPECIFIED","minimum":1}`, `"a" 1`, `0`},
		{"gemini enum", `{"type":"INTEGER","format":"enum","enum":["101","201"]}`, `101`, `102 "101"`},
		{"gemini ref", `{"ref":"#/properties/v/defs/a","defs":{"a":{"type":"STRING"}}}`, `"a"`, `1`},
		{"unset fields", `{"type":"string","enum":null,"items":null,"description":5}`, `"a"`, `1`},
		{"notes", `{"$schema":"http://json-schema.org/draft-07/schema#","type":"string","format":"email","contentEncoding":"base64"}`, `"!"`, `1`},
		{"unknown draft", `{"$schema":"https://example.com/mine","type":"string"}`, `"a"`, `1`},
		{"draft 4 bounds", `{"minimum":0,"exclusiveMinimum":true,"maximum":2,"exclusiveMaximum":false}`, `1 2`, `0 3`},
		{"tuple", `{"items":[{"type":"string"},{"$ref":"#/properties/v/items/0"}],"additionalItems":false}`, `["a","b"]`, `["a",1] ["a","b","c"]`},
		{"ref into unknown keyword", `{"$ref":"#/properties/v/components/a b","components":{"a b":{"type":"STRING","nullable":true}}}`, `null "a"`, `1`},
		{"old anchor", `{"$ref":"#a","definitions":{"a":{"$id":"#a","type":"string"}}}`, `"a"`, `1`},
		{"ref by id", `{"$id":"Node","type":"array","items":{"$ref":"Node"}}`, `[[]]`, `[1]`},
		{"absolute id", `{"$id":"https://example.com/n","type":"array","items":{"$ref":"#"}}`, `[[]]`, `[1]`},
		{"repeated id", `{"prefixItems":[{"$id":"T","type":"null"},{"$id":"T","type":"null"}]}`, `[null]`, `[1]`},
		{"keywords as names", `{"properties":{"nullable":{"type":"boolean"},"type":{"const":"STRING"},"format":{"type":"integer"},"ref":{"type":"null"}}}`,
			`{"nullable":true,"type":"STRING","format":1}`, `{"nullable":1} {"type":"string"} {"format":"a"} {"ref":1}`},
		{"keywords as data", `{"const":{"type":"STRING","title":null}}`, `{"title":null,"type":"STRING"}`, `{"type":"STRING"}`},
		{"repeated required", `{"required":["a","a"],"properties":{"a":{"required":true}}}`, `{"a":1}`, `{}`},
		{"big integers", `{"maximum":9007199254740992}`, `9007199254740992`, `9007199254740993 1e400`},
		{"decimals", `{"multipleOf":0.01}`, `19.99`, `19.991`},
		{"integer", `{"type":"integer"}`, `1.0 1e2 1.5e1 -0.0 1e9999999 1e99999999999999999999`, `1.5 1e-1 1e-9999999`},
		{"equal numbers", `{"enum":[100,1e9999999]}`, `1e2 100.00 10e9999998`, `101 -100 "100"`},
		{"unconstrained number", `{"description":"any"}`, `1e400 [1e9999999]`, ``},
		{"vast count", `{"maxLength":18446744073709551615,"minLength":1}`, `"a"`, `""`},
		{"unique", `{"uniqueItems":true}`, `[1,"1",[1],["a","b"],["ab"]]`, `[1,1.0] [{"a":1,"b":2},{"b":2,"a":1}]`},
		{"unevaluated", `{"allOf":[{"properties":{"a":true},"nullable":true}],"unevaluatedProperties":false}`, `{"a":1}`, `{"b":1}`},
		{"pattern properties", `{"patternProperties":{"^x":{"type":"null"}},"additionalProperties":false}`, `{"xa":null}`, `{"xa":1} {"y":null}`},
		{"condition", `{"if":{"type":"string"},"then":{"minLength":2},"else":{"not":{"const":1}}}`, `"ab" 2`, `"a" 1`},
		{"one of", `{"oneOf":[{"type":"integer"},{"minimum":2}]}`, `1 2.5`, `3 1.5`},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := get(field(c.schema))
			for want, values := range map[bool]string{true: c.fit, false: c.misfit} {
				for v := range strings.FieldsSeq(values) {
					violation, err := s.Check([]byte(`{"v":` + v + `}`))
					if err != nil || (violation == nil) != want {
						t.Errorf("%s: got %v, %v; want fit = %v", v, violation, err, want)
					}
				}
			}
		})
	}
}

func TestMessages(t *testing.T) {
	const tagged = `{"oneOf":[{"properties":{"kind":{"const":"a"}}},{"properties":{"kind":{"const":"b"},"n":{"type":"integer"}},"required":["m"]}]}`
	for _, c := range []struct{ schema, object, path, message string }{
		{`{"required":["a","b"],"additionalProperties":false}`, `{"z":1,"y":2}`, "",
			`the arguments must have "a", "b"; the arguments must not have "y", "z"`},
		{`{"additionalProperties":{"type":"string","nullable":true}}`, `{"a/b~":1.5}`, "/a~1b~0", `/a~1b~0 must be string or null, not number`},
		{field(`{"anyOf":[{"type":"array"},{"type":"null"}]}`), `{"v":"secret"}`, "/v", `/v must be array or null, not string`},
		{field(`{"anyOf":[{"const":"a"},{"enum":["b",1]}]}`), `{"v":"c"}`, "/v", `/v must be one of "a", "b", 1`},
		{field(tagged), `{"v":{"kind":"b","n":"x"}}`, "/v", `/v must have "m"; /v/n must be integer, not string`},
		{field(`{"items":{"maximum":0.5}}`), `{"v":[0,0,1,0,0,0,0,0,0,1,1,1,1,1]}`, "/v/2",
			`/v/2 must be at most 0.5; /v/9 must be at most 0.5; /v/10 must be at most 0.5; /v/11 must be at most 0.5; and 2 more`},
		{field(`{"minLength":2,"pattern":"^a"}`), `{"v":"b"}`, "/v", `/v must have 2 or more characters, not 1; /v must match the pattern ^a`},
		{field(`{"propertyNames":{"maxLength":1}}`), `{"v":{"ab":1}}`, "", `the arguments must not use the key "ab"`},
	} {
		s := get(c.schema)
		for range 10 { // the validator walks maps in random order
			got, err := s.Check([]byte(c.object))
			_, _ = s.Check([]byte(`{"` + strings.Repeat("#", len(c.object)-6) + `":0}`)) // reuses the buffers
			if err != nil || got == nil || *got != (Violation{c.path, c.message}) {
				t.Fatalf("%s: got %+v, %v\nwant %s", c.object, got, err, c.message)
			}
		}
	}
}

func TestRequires(t *testing.T) {
	for schema, want := range map[string]bool{
		``: false, `null`: false, `{}`: false, `{"type":"OBJECT","required":[]}`: false,
		`{"required":["a"]}`:  true,
		`{"minProperties":1}`: true,
		`{"$ref":"#/$defs/a","$defs":{"a":{"required":["a"]}}}`: true,
		`{"allOf":[{},{"required":["a"]}]}`:                     true,
		`{"anyOf":[{"required":["a"]},{"required":["b"]}]}`:     true,
		`{"anyOf":[{"required":["a"]},{}]}`:                     false,
		`{"type":"dict","required":["a"]}`:                      true,
		`{"type":"dict"}`:                                       false,
	} {
		if got := get(schema).Requires(); got != want {
			t.Errorf("%s: got %v", schema, got)
		}
	}
}
