package schema

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// list joins n copies of format, each with its number where it has a verb.
func list(format string, n int) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(format, "%d", fmt.Sprint(i))
	}
	return strings.Join(items, ",")
}

// fanOut returns a schema that reaches its last definition in 2^levels ways.
func fanOut(keyword string, levels int) string {
	var defs strings.Builder
	for i := range levels {
		fmt.Fprintf(&defs, `"d%d":{%q:[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[3]d"}]},`, i, keyword, i+1)
	}
	return fmt.Sprintf(`{"properties":{"v":{"$ref":"#/$defs/d0"}},"$defs":{%s"d%d":{"type":"array"}}}`, &defs, levels)
}

func nest(open, inner, end string, n int) string {
	return strings.Repeat(open, n) + inner + strings.Repeat(end, n)
}

const backtracking = `{"pattern":"^(?=a)(a|a?)+\\1$"}`

func TestSkipped(t *testing.T) {
	for _, c := range []struct{ name, schema, value, cause string }{
		{"unknown type", field(`{"type":"dict"}`), `1`, "type"},
		{"bad pattern", field(`{"pattern":"("}`), `"a"`, "pattern"},
		{"dangling reference", `{"$ref":"#/$defs/a"}`, `1`, "not found"},
		{"circle", `{"anyOf":[{"$ref":"#"}]}`, `1`, "circle"},
		{"metaschema", `{"$ref":"https://json-schema.org/draft/2020-12/schema"}`, `1`, "refers to"},
		{"large schema", `{"title":"` + strings.Repeat("a", maxSchemaBytes) + `"}`, `1`, "larger"},
		{"wide schema", `{"properties":{` + list(`"p%d":true`, maxSubschemas) + `}}`, `1`, "subschemas"},
		{"deep schema", nest(`{"items":`, `{}`, `}`, maxSchemaDepth), `1`, "deeper"},
		{"vast bound", field(`{"minimum":1e9999999}`), `1`, "exponent"},
		{"vast number in a wrong place", `{"type":[1e9999999,1e9999998],"dependentRequired":{"a":[1e9999999,1e9999998]}}`, `1`, "metaschema"},
		{"vast number", field(`{"minimum":1}`), `1e9999999`, "exponent"},
		{"long number", field(`{"multipleOf":3}`), strings.Repeat("7", 5000), "characters"},
		{"deep value", `{}`, nest(`[`, ``, `]`, maxDepth), "deeper"},
		{"anyOf fan-out", fanOut("anyOf", 40), `1`, "steps"},
		{"oneOf fan-out", fanOut("oneOf", 40), `[]`, "steps"},
		{"allOf fan-out", fanOut("allOf", 40), `[]`, "steps"},
		{"backtracking", field(backtracking), `"` + strings.Repeat("a", 60) + `!"`, "pattern"},
		{"backtracking in every item", field(`{"items":` + backtracking + `}`), `[` + list(`"aaaaaaaaaaaaaaaa!"`, 20000) + `]`, "pattern"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := get(c.schema)
			violation, err := s.Check([]byte(`{"v":` + c.value + `}`))
			if errors.Is(err, ErrUnfinished) != (s.Err() == nil) {
				t.Errorf("got %v from a schema whose error is %v", err, s.Err())
			}
			if violation != nil || err == nil || !strings.Contains(err.Error(), c.cause) {
				t.Errorf("got %v, %v; want an error about %q", violation, err, c.cause)
			}
		})
	}
}

func TestLargeInputsAreChecked(t *testing.T) {
	for _, c := range []struct {
		name, schema, value string
		fits                bool
	}{
		{"unique", field(`{"uniqueItems":true}`), `[` + list(`{"a":%d}`, 20000) + `]`, true},
		{"enum", field(`{"items":{"enum":[` + list(`"e%d"`, 10000) + `]}}`), `[` + list(`"e%d"`, 10000) + `]`, true},
		{"union", field(`{"items":{"anyOf":[` + list(`{"const":%d}`, 10) + `]}}`), `[` + list(`9`, 20000) + `]`, true},
		{"recursion", field(`{"items":{"$ref":"#/properties/v"}}`), nest(`[`, ``, `]`, maxDepth-1), true},
		{"every item wrong", field(`{"items":{"type":"string"}}`), `[` + list(`1`, 300000) + `]`, false},
		{"long keys", field(`{"additionalProperties":false}`), `{` + list(`"%d`+strings.Repeat("é", 999)+`":1`, 99) + `}`, false},
	} {
		violation, err := get(c.schema).Check([]byte(`{"v":` + c.value + `}`))
		if err != nil || (violation == nil) != c.fits || violation != nil && len(violation.Message) > 500 {
			t.Errorf("%s: got %v, %v", c.name, violation, err)
		}
	}
}

func TestReferencesStayInside(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a schema was fetched") }))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(file, []byte(`{}`), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, address := range []string{server.URL, "file://" + filepath.ToSlash(file), filepath.ToSlash(file)} {
		if get(fmt.Sprintf(`{"$ref":%q}`, address)).Err() == nil {
			t.Errorf("%s was loaded", address)
		}
		if err := get(fmt.Sprintf(`{"$schema":%q}`, address)).Err(); err != nil {
			t.Error(err)
		}
	}
}

func TestChecksAreIndependent(t *testing.T) {
	s := get(fanOut("anyOf", 40))
	var group sync.WaitGroup
	for i := range 6 {
		group.Go(func() {
			object, costly := `{"v":[]}`, i%3 == 0
			if costly {
				object = `{"v":1}`
			}
			for range 2 {
				if violation, err := s.Check([]byte(object)); violation != nil || (err != nil) != costly {
					t.Errorf("%s: got %v, %v", object, violation, err)
				}
			}
		})
	}
	group.Wait()
}

func TestCache(t *testing.T) {
	var c Cache
	const schema = `{"required":["a"]}`
	raw := []byte(schema)
	first := c.Get(raw)
	clear(raw)
	if c.Get([]byte(schema)) != first {
		t.Error("compiled again")
	}
	for i := range maxCacheEntries + 1 {
		c.entry(fmt.Appendf(nil, `{"const":%d}`, i))
	}
	if c.entries.Len() != maxCacheEntries || c.Get([]byte(schema)) == first {
		t.Errorf("%d entries, or the oldest stayed", c.entries.Len())
	}
	for i := range 20 {
		c.entry(fmt.Appendf(nil, `{"const":"%d%s"}`, i, strings.Repeat("a", maxSchemaBytes/2)))
	}
	if c.bytes > maxCacheBytes || c.entries.Len() >= 20 {
		t.Errorf("%d bytes in %d entries", c.bytes, c.entries.Len())
	}
}
