package schema

import (
	"cmp"
	"strings"
	"testing"
)

func TestUnwrap(t *testing.T) {
	const array = `{"type":"array"}`
	tagged := `{"anyOf":[{"properties":{"k":{"const":"a"},"v":` + array + `}},{"properties":{"k":{"enum":["b"]}}},{"required":["z"]}]}`
	for _, c := range []struct{ name, schema, in, out, paths string }{
		{"other bytes stay", field(array), ` { "n":1.10, "v" : " [1.0, \"\\u00e9\"] " } `, ` { "n":1.10, "v" : [1.0, "\u00e9"] } `, "/v"},
		{"nested twice", field(`{"type":"array","items":{"type":"object"}}`), `{"v":"[\"{}\",{}]"}`, `{"v":[{},{}]}`, "/v /v/0"},
		{"through references", `{"allOf":[{"$ref":"#/$defs/a"}],"$defs":{"a":` + field(`{"oneOf":[{"type":"null"},`+array+`]}`) + `}}`, `{"v":"[]"}`, `{"v":[]}`, "/v"},
		{"optional parent", field(`{"anyOf":[{"type":"null"},` + field(array) + `]}`), `{"v":{"v":"[]"}}`, `{"v":{"v":[]}}`, "/v/v"},
		{"tuple", field(`{"items":[{"type":"string"},` + array + `]}`), `{"v":["[]","[]"]}`, `{"v":["[]",[]]}`, "/v/1"},
		{"other keys", `{"patternProperties":{"^s":{"type":"string"}},"additionalProperties":` + array + `}`, `{"s":"[]","a/":"[]"}`, `{"s":"[]","a/":[]}`, "/a~1"},
		{"tag picks the branch", tagged, `{"k":"a","v":"[]"}`, `{"k":"a","v":[]}`, "/v"},
		{"equal repeats", field(`{"type":"object"}`), `{"v":"{\"a\":1,\"a\":1}"}`, `{"v":{"a":1,"a":1}}`, "/v"},

		{"tag picks an open branch", tagged, `{"k":"b","v":"[]"}`, "", ""},
		{"string allowed", field(`{"type":["array","string"]}`), `{"v":"[]"}`, "", ""},
		{"string in a union", field(`{"anyOf":[` + array + `,{"type":"string","maxLength":1}]}`), `{"v":"[]"}`, "", ""},
		{"unconstrained", `{}`, `{"v":"[]"}`, "", ""},
		{"forbidden key", `{"additionalProperties":false}`, `{"v":"[]"}`, "", ""},
		{"wrong container", field(array), `{"v":"{}"}`, "", ""},
		{"scalar", field(`{"type":"integer"}`), `{"v":"1"}`, "", ""},
		{"not strict", field(array), `{"v":"[1,]"}`, "", ""},
		{"trailing text", field(array), `{"v":"[1] x"}`, "", ""},
		{"unequal repeats", field(array), `{"v":"[{\"a\":1,\"a\":2}]"}`, "", ""},
		{"lone surrogate", field(array), `{"v":"[\"\ud83d\"]"}`, "", ""},
		{"not compiled", field(`{"type":"list"}`), `{"v":"[]"}`, "", ""},
		{"too costly", fanOut("anyOf", 40), `{"v":"[]"}`, "", ""},
	} {
		out, paths := get(c.schema).Unwrap([]byte(c.in))
		if string(out) != cmp.Or(c.out, c.in) || strings.Join(paths, " ") != c.paths {
			t.Errorf("%s: got %s at %q", c.name, out, paths)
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
	} {
		if got := get(field(c.schema)).Typed("v", c.text); string(got) != c.want {
			t.Errorf("%s, %q: got %s", c.schema, c.text, got)
		}
	}
}
