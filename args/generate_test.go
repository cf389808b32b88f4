package args_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// A generator writes JSON from pieces chosen to confuse the readings: few
// keys, so that nested objects resemble their parents, and strings full of
// punctuation.
type generator struct{ *rand.Rand }

// forSeeds runs a property on fixed seeds, and stops at the first that fails.
func forSeeds(t *testing.T, property func(g generator)) {
	t.Helper()
	for seed := uint64(0); seed < 300 && !t.Failed(); seed++ {
		property(generator{rand.New(rand.NewPCG(seed, 0))})
	}
}

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g generator) space() string { return g.pick("", "", "", " ", "\n\t") }

// members returns between one and four, with distinct keys.
func (g generator) members(depth int) []string {
	keys := []string{`"a"`, `"ab"`, `"b"`, `""`, `"{"`, `"\u00e9\""`}
	var members []string
	for _, i := range g.Perm(len(keys))[:1+g.IntN(4)] {
		members = append(members, g.space()+keys[i]+g.space()+":"+g.space()+g.value(depth-1)+g.space())
	}
	return members
}

func objectOf(members []string) []byte { return []byte("{" + strings.Join(members, ",") + "}") }

func (g generator) object() []byte { return objectOf(g.members(3)) }

func (g generator) value(depth int) string {
	parts := make([]string, g.IntN(4))
	switch kind := g.IntN(6); {
	case kind == 0 && depth > 0:
		return string(objectOf(g.members(depth)))
	case kind == 1 && depth > 0:
		for i := range parts {
			parts[i] = g.value(depth-1) + g.space()
		}
		return "[" + strings.Join(parts, ",") + "]"
	case kind == 2:
		return g.pick("0", "-1", "10", "100", "1.50", "2e-3", "1E+400", "12345678901234567890", "true", "false", "null", "{}")
	}
	for i := range parts {
		parts[i] = g.pick("a", " ", "{", "}", "{}", ":", ",", "'", `\"`, `\\`, `\n`, `\/`, `\u00E9`, "é", "😀", `\ud83d\ude00`, `{\"a\":1}`, "```")
	}
	return `"` + strings.Join(parts, "") + `"`
}

// boundaries splits at random, at every brace, or everywhere.
func (g generator) boundaries(text []byte) []int {
	var boundaries []int
	style := g.IntN(3)
	for i, c := range text {
		if style == 0 && g.IntN(8) == 0 || style == 1 && c == '{' || style == 2 {
			boundaries = append(boundaries, i)
		}
	}
	return boundaries
}

func (g generator) shuffled(members []string) []string {
	members = slices.Clone(members)
	g.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	return members
}
