package schema

import (
	"fmt"
	"strings"
	"testing"
)

const writeFile = `{"type":"object","required":["path","v"],"additionalProperties":false,
	"properties":{"path":{"type":"string"},"v":{"type":"string"}}}`

func BenchmarkGrowth(b *testing.B) {
	items := func(schema, item string) func(int) (string, string) {
		return func(n int) (string, string) { return field(schema), `[` + list(item, n) + `]` }
	}
	file := func(n int) (string, string) {
		return writeFile, `"` + strings.Repeat(`a line of code\n`, n/16) + `"`
	}
	for _, c := range []struct {
		name  string
		size  int
		build func(n int) (schema, value string)
	}{
		{"small-file", 2000, file},
		{"large-file", 1_000_000, file},
		{"objects", 1000, items(`{"items":{"properties":{"a":{"type":"integer"}}}}`, `{"a":%d}`)},
		{"wrong-items", 1000, items(`{"items":{"type":"string"}}`, `%d`)},
		{"unique", 10_000, items(`{"uniqueItems":true}`, `{"a":%d}`)},
		{"pattern-items", 1000, items(`{"items":`+backtracking+`}`, `"aaaaaaaaaaaaaaaa!"`)},
		{"pattern", 60, func(n int) (string, string) { return field(backtracking), `"` + strings.Repeat("a", n) + `!"` }},
		{"exponent", 999_999, func(n int) (string, string) { return field(`{"type":"integer","minimum":1}`), fmt.Sprint("1e", n) }},
		{"anyOf", 6, func(n int) (string, string) { return fanOut("anyOf", n), `1` }},
	} {
		for _, n := range []int{c.size, 10 * c.size} {
			b.Run(fmt.Sprint(c.name, "/", n), func(b *testing.B) {
				schema, value := c.build(n)
				s, object := get(schema), []byte(`{"path":"a.go","v":`+value+`}`)
				if s.Err() != nil {
					b.Fatal(s.Err())
				}
				b.ReportAllocs()
				for b.Loop() {
					_, _ = s.Check(object)
				}
			})
		}
	}
	for _, c := range []struct {
		name  string
		size  int
		build func(n int) string
	}{
		{"compile-wide", 490, func(n int) string { return `{"properties":{` + list(`"p%d":{"type":"string"}`, n) + `}}` }},
		{"compile-deep", 25, func(n int) string { return nest(`{"items":`, `{}`, `}`, n) }},
		{"compile-exponent", 999_999, func(n int) string { return fmt.Sprintf(`{"minimum":1e%d}`, n) }},
	} {
		for _, n := range []int{c.size, 10 * c.size} {
			b.Run(fmt.Sprint(c.name, "/", n), func(b *testing.B) {
				schema := c.build(n)
				b.ReportAllocs()
				for b.Loop() {
					get(schema)
				}
			})
		}
	}
}

func BenchmarkCacheHit(b *testing.B) {
	var c Cache
	raw := []byte(writeFile)
	c.Get(raw)
	b.ReportAllocs()
	for b.Loop() {
		c.Get(raw)
	}
}
