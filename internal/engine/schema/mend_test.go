package schema

import (
	"cmp"
	"strings"
	"testing"
)

func TestMend(t *testing.T) {
	const array, integer = `{"type":"array"}`, `{"type":"integer"}`
	const needsV = `{"required":["v"],"properties":{"v":` + integer + `}}`
	tagged := `{"anyOf":[{"properties":{"k":{"const":"a"},"v":` + array + `}},{"properties":{"k":{"enum":["b"]}}},{"required":["z"]}]}`
	for _, c := range []struct{ name, schema, in, out, faults string }{
		{"other bytes stay", field(array), ` { "n":1.10, "v" : " [1.0, \"\\u00e9\"] " } `, ` { "n":1.10, "v" : [1.0, "\u00e9"] } `, "stringified-nested/v"},
		{"nested twice", field(`{"type":"array","items":{"type":"object"}}`), `{"v":"[\"{}\",{}]"}`, `{"v":[{},{}]}`, "stringified-nested/v"},
		{"through references", `{"allOf":[{"$ref":"#/$defs/a"}],"$defs":{"a":` + field(`{"oneOf":[{"type":"null"},`+array+`]}`) + `}}`, `{"v":"[]"}`, `{"v":[]}`, "stringified-nested/v"},
		{"optional parent", field(`{"anyOf":[{"type":"null"},` + field(array) + `]}`), `{"v":{"v":"[]"}}`, `{"v":{"v":[]}}`, "stringified-nested/v/v"},
		{"tuple", field(`{"items":[{"type":"string"},` + array + `]}`), `{"v":["[]","[]"]}`, `{"v":["[]",[]]}`, "stringified-nested/v/1"},
		{"other keys", `{"patternProperties":{"^s":{"type":"string"}},"additionalProperties":` + array + `}`, `{"s":"[]","a/":"[]"}`, `{"s":"[]","a/":[]}`, "stringified-nested/a~1"},
		{"tag picks the branch", tagged, `{"k":"a","v":"[]"}`, `{"k":"a","v":[]}`, "stringified-nested/v"},
		{"equal repeats", field(`{"type":"object"}`), `{"v":"{\"a\":1,\"a\":1}"}`, `{"v":{"a":1,"a":1}}`, "stringified-nested/v"},
		{"scalars", field(`{"items":{"type":["number","boolean"]}}`), `{"v":["1.10", "true","-4",5]}`, `{"v":[1.10, true,-4,5]}`, "scalar-as-string/v/0"},
		{"scalar in a string", field(`{"type":"array","items":` + integer + `}`), `{"v":"[\"4\"]"}`, `{"v":[4]}`, "stringified-nested/v scalar-as-string/v/0"},
		{"wrapped", needsV, `{"arguments": { "v": 1.0 }}`, `{ "v": 1.0 }`, "arguments-wrapped/arguments"},
		{"wrapped as text", needsV, `{"input":"{\"v\":\"4\"}"}`, `{"v":4}`, "arguments-wrapped/input scalar-as-string/v"},

		{"tag picks an open branch", tagged, `{"k":"b","v":"[]"}`, "", ""},
		{"string allowed", field(`{"type":["array","string"]}`), `{"v":"[]"}`, "", ""},
		{"string in a union", field(`{"anyOf":[` + array + `,{"type":"string","maxLength":1}]}`), `{"v":"[]"}`, "", ""},
		{"unconstrained", `{}`, `{"v":"[]"}`, "", ""},
		{"forbidden key", `{"additionalProperties":false}`, `{"v":"[]"}`, "", ""},
		{"wrong container", field(array), `{"v":"{}"}`, "", ""},
		{"string in a scalar's union", field(`{"anyOf":[` + integer + `,{"type":"string"}]}`), `{"v":"4"}`, "", ""},
		{"not JSON's numbers", field(`{"items":` + integer + `}`), `{"v":["04","+4","4px","","1e","4.5","true"]}`, "", ""},
		{"null", field(`{"type":["integer","null"]}`), `{"v":"null"}`, "", ""},
		{"number for a string", field(`{"type":"string"}`), `{"v":1.10}`, "", ""},
		{"outer fits", field(integer), `{"arguments":{"v":1}}`, "", ""},
		{"wrapper declared", `{"required":["v"],"allOf":[{"properties":{"input":{}}}]}`, `{"input":{"v":1}}`, "", ""},
		{"wrapper not alone", needsV, `{"n":1,"arguments":{"v":1}}`, "", ""},
		{"another wrapper", needsV, `{"data":{"v":1}}`, "", ""},
		{"inner does not fit", needsV, `{"arguments":{"w":1}}`, "", ""},
		{"inner has two readings", needsV, `{"arguments":"{\"v\":1,\"v\":2}"}`, "", ""},
		{"not strict", field(array), `{"v":"[1,]"}`, "", ""},
		{"trailing text", field(array), `{"v":"[1] x"}`, "", ""},
		{"unequal repeats", field(array), `{"v":"[{\"a\":1,\"a\":2}]"}`, "", ""},
		{"lone surrogate", field(array), `{"v":"[\"\ud83d\"]"}`, "", ""},
		{"not compiled", field(`{"type":"list"}`), `{"v":"[]"}`, "", ""},
		{"too costly", fanOut("anyOf", 40), `{"v":"[]"}`, "", ""},
	} {
		out, faults := get(c.schema).Mend([]byte(c.in))
		var found []string
		for _, f := range faults {
			if f.Mended {
				found = append(found, string(f.Kind)+f.Path)
			}
		}
		if string(out) != cmp.Or(c.out, c.in) || strings.Join(found, " ") != c.faults {
			t.Errorf("%s: got %s at %q", c.name, out, found)
		}
	}
}

func TestProperties(t *testing.T) {
	for schema, want := range map[string]string{
		`{"properties":{"b":{"properties":{"deep":{}}},"a":{}}}`:                                                       "a b",
		`{"anyOf":[{"$ref":"#/$defs/x"},{"properties":{"a":{},"b":{}}}],"$defs":{"x":{"properties":{"a":{},"c":{}}}}}`: "a b c",
		field(`{"type":"list"}`): "v",
		``:                       "",
	} {
		if got := strings.Join(get(schema).Properties(), " "); got != want {
			t.Errorf("%s: got %q", schema, got)
		}
	}
}

func TestTyped(t *testing.T) {
	for _, c := range []struct{ schema, text, want string }{
		{`{"type":"string"}`, `12`, `"12"`},
		{`{}`, `12`, `"12"`},
		{`{"type":["integer","string"]}`, `12`, `"12"`},
		{`{"type":"INTEGER"}`, " 12\n", `12`},
		{`{"enum":[true,1.50]}`, `1.50`, `1.50`},
		{`{"type":"array","nullable":true}`, `null`, `null`},
		{`{"anyOf":[{"type":"object"},{"type":"null"}]}`, `{"a": 1}`, `{"a": 1}`},
		{`{"type":"object"}`, `{"a":1,"a":2}`, `"{\"a\":1,\"a\":2}"`},
		{`{"type":"integer"}`, `twelve`, `"twelve"`},
		{`{"type":"int"}`, `12`, `"12"`},
		{`{"type":["string","null"]}`, `null`, `null`},
		{`{"anyOf":[{"type":"string"},{"type":"null"}]}`, `None`, `null`},
		{`{"type":"string"}`, `None`, `"None"`},
		{`{}`, `null`, `"null"`},
		{`{"type":"boolean"}`, `True`, `true`},
		{`{"type":"array"}`, `[{'done': False, 'by': None}]`, `[{"done": false, "by": null}]`},
		{`{"type":"integer"}`, `1, "w": 2`, `"1, \"w\": 2"`},
	} {
		if got := get(field(c.schema)).Typed("v", c.text); string(got) != c.want {
			t.Errorf("%s, %q: got %s", c.schema, c.text, got)
		}
	}
}
