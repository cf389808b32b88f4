package sample

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

func listOf(node any) []any {
	list, _ := node.([]any)
	return list
}

func without(s schema, keyword string) schema {
	s = maps.Clone(s)
	delete(s, keyword)
	return s
}

// merge returns a schema with the demands of both. Where they cannot be added up, b's stand.
func merge(a, b schema) schema {
	merged := schema{}
	maps.Copy(merged, a)
	maps.Copy(merged, b)
	for _, keyword := range []string{"required", "allOf"} {
		if all := slices.Concat(listOf(a[keyword]), listOf(b[keyword])); all != nil {
			merged[keyword] = all
		}
	}
	first, _ := a["properties"].(schema)
	second, _ := b["properties"].(schema)
	if first != nil && second != nil {
		properties := maps.Clone(first)
		for key, node := range second {
			if earlier, ok := first[key]; ok {
				node = schema{"allOf": []any{earlier, node}}
			}
			properties[key] = node
		}
		merged["properties"] = properties
	}
	return merged
}

// typeOf returns the first type other than null that s allows, in lower case, since Gemini writes capitals.
func typeOf(s schema) string {
	kind := ""
	for _, entry := range append([]any{s["type"]}, listOf(s["type"])...) {
		if name, ok := entry.(string); ok && (kind == "" || kind == "null") {
			kind = strings.ToLower(name)
		}
	}
	switch {
	case kind != "":
		return kind
	case s["properties"] != nil || s["required"] != nil:
		return "object"
	case s["items"] != nil || s["prefixItems"] != nil:
		return "array"
	case s["minimum"] != nil || s["maximum"] != nil:
		return "number"
	}
	return "string"
}

// bound reads a numeric keyword, which Gemini may write as a string.
func bound(s schema, keyword string) (float64, bool) {
	n, err := strconv.ParseFloat(fmt.Sprint(s[keyword]), 64)
	return n, err == nil && !math.IsNaN(n) && !math.IsInf(n, 0)
}

func count(s schema, keyword string, fallback int) int {
	if n, ok := bound(s, keyword); ok {
		return int(min(max(n, 0), maxWork))
	}
	return fallback
}
