package sample

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// properties are schemas for one required property, beside the definitions in wrap.
var properties = []string{
	`true`, `{"type":"boolean"}`, `{"type":"null"}`, `{"type":["null","integer"]}`,
	`{"enum":["a",2]}`, `{"const":{"big":12345678901234567890}}`,
	`{"type":"integer","minimum":10}`, `{"type":"integer","maximum":-3}`, `{"type":"integer","minimum":0,"maximum":0}`,
	`{"type":"integer","exclusiveMinimum":5,"exclusiveMaximum":7}`, `{"type":"integer","minimum":1.5}`,
	`{"type":"integer","minimum":1700000000000}`, `{"type":"integer","exclusiveMinimum":0,"maximum":9007199254740991}`,
	`{"type":"integer","multipleOf":7,"minimum":30}`, `{"type":"integer","multipleOf":1.5}`,
	`{"type":"number","exclusiveMinimum":0,"exclusiveMaximum":1}`, `{"type":"number","multipleOf":0.1,"minimum":0.25,"maximum":0.35}`,
	`{"type":"string","minLength":40}`, `{"type":"string","maxLength":2}`,
	`{"type":"string","format":"date-time"}`, `{"type":"string","format":"uuid"}`, `{"type":"string","format":"email"}`,
	`{"type":"string","pattern":"^[A-Z]{2}-\\d+(x|y)$"}`, `{"type":"string","pattern":"^\\d+$","minLength":6}`,
	`{"type":"array","items":{"type":"integer"},"minItems":3,"uniqueItems":true}`, `{"type":"array","maxItems":0}`,
	`{"type":"array","items":{"type":"string"},"minItems":3,"uniqueItems":true}`,
	`{"type":"array","prefixItems":[{"const":1},{"type":"string"}],"items":false}`,
	`{"type":"object","required":["k"],"additionalProperties":{"type":"integer"}}`,
	`{"type":"object","minProperties":2,"properties":{"a":{"type":"integer"},"b":false,"c":true}}`,
	`{"anyOf":[{"type":"null"},{"type":"string","minLength":9}]}`,
	`{"oneOf":[{"required":["a"],"properties":{"a":{"const":1}}},{"type":"string"}]}`,
	`{"allOf":[{"$ref":"#/$defs/point"},{"required":["z"],"properties":{"x":{"minimum":50}}}]}`,
	`{"$ref":"#/$defs/point"}`, `{"$ref":"#/$defs/tree"}`, `{"$ref":"#/$defs/a~1b"}`,
}

func wrap(property string) string {
	return `{"type":"object","required":["v"],"additionalProperties":false,"properties":{"v":` + property + `},"$defs":{
		"a/b":{"type":"integer"},
		"point":{"type":"object","required":["x"],"properties":{"x":{"type":"integer"}}},
		"tree":{"type":"object","required":["kids","next"],"properties":{
			"kids":{"type":"array","items":{"$ref":"#/$defs/tree"}},
			"next":{"anyOf":[{"$ref":"#/$defs/tree"},{"type":"null"}]}}}}}`
}

func TestArgumentsFit(t *testing.T) {
	read := func(text string) any {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		return value
	}
	for _, property := range properties {
		compiler := jsonschema.NewCompiler()
		compiler.AssertFormat()
		if err := compiler.AddResource("tool.json", read(wrap(property))); err != nil {
			t.Fatal(err)
		}
		for variant := range 2 {
			args := Arguments([]byte(wrap(property)), variant)
			if err := compiler.MustCompile("tool.json").Validate(read(args)); err != nil {
				t.Errorf("%s does not fit %s: %v", args, property, err)
			}
		}
	}
}

func TestProviderForms(t *testing.T) {
	for toolSchema, want := range map[string]string{
		``:                  `{}`,
		`{"type":"object"}`: `{}`,
		`{"properties":{"cmd":{"type":"string"}}}`: `{"cmd":"echo wholecall-mock"}`,
		`{"type":"OBJECT","required":["a"],"properties":{"a":{"type":"ARRAY","minItems":"2","items":{"type":"INTEGER"}}}}`: `{"a":[1,2]}`,
		`{"required":["n"],"properties":{"n":{"type":"integer","minimum":4,"exclusiveMinimum":true}}}`:                     `{"n":5}`,
		`{"$ref":"#/definitions/a","definitions":{"a":{"required":["b"],"properties":{"b":{"const":1}}}}}`:                 `{"b":1}`,
	} {
		if got := Arguments([]byte(toolSchema), 0); got != want {
			t.Errorf("%s: got %s, want %s", toolSchema, got, want)
		}
	}
}

func FuzzArguments(f *testing.F) {
	for _, property := range properties {
		f.Add(wrap(property))
	}
	f.Add(`{"required":["a","b"],"additionalProperties":{"$ref":"#"}}`)
	f.Add(`{"allOf":[{"$ref":"#"},{"$ref":"#"}]}`)
	f.Add(wrap(`{"type":"array","minItems":1e9,"items":{"type":"array","minItems":1e9,"items":{"minLength":1e9}}}`))
	f.Add(wrap(`{"type":"array","minItems":1e9,"items":{"const":"` + strings.Repeat("x", 9999) + `"}}`))
	f.Fuzz(func(t *testing.T, toolSchema string) {
		args := Arguments([]byte(toolSchema), 0)
		if !json.Valid([]byte(args)) || args[0] != '{' || len(args) > 16*(maxWork+len(toolSchema)) {
			t.Errorf("%d bytes: %.200s", len(args), args)
		}
	})
}
