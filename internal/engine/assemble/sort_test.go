package assemble

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/internal/core"
)

var tools = core.Tools{
	{Name: "read", Schema: []byte(`{"required":["a"]}`)},
	{Name: "read_all", Schema: []byte(`{}`)},
	{Name: "now", Schema: []byte(`{}`)},
}

func part(index int, id, name, text string) core.Event {
	return core.Event{Kind: core.CallPart, Index: index, Text: []byte(text), Call: core.Header{ID: id, Name: name}}
}

// sorted describes the calls that parts add up to: id, name, arguments, what was mended, and "?" for two readings.
func sorted(parts []core.Event) (calls []string) {
	s := sorter{tools: tools}
	for i := range parts {
		s.add(&parts[i])
	}
	for _, d := range s.drafts {
		done := d.finish(tools)
		call := fmt.Sprintf("%s %s %s %v", done.ID, done.Name, done.Text, done.Mended)
		if done.Doubt != "" {
			call += " ?"
		}
		calls = append(calls, call)
	}
	return calls
}

func TestPartsAreSortedIntoCalls(t *testing.T) {
	const none = core.NoIndex
	for name, c := range map[string]struct {
		parts []core.Event
		want  []string
	}{
		"one index for all": {
			[]core.Event{part(0, "x", "read", `{"a":1}`), part(0, "y", "read", `{"a":2}`)},
			[]string{`x read {"a":1} []`, `y read {"a":2} [index-reused]`},
		},
		"no indexes": {
			[]core.Event{part(none, "x", "read", `{"a"`), part(none, "", "", `:1}`), part(none, "y", "now", "")},
			[]string{`x read {"a":1} [index-missing]`, `y now  [index-missing]`},
		},
		"a new id inside a string of brackets": {
			[]core.Event{part(0, "x", "read", `{"a":"\"}`), part(0, "y", "read", `{"}`)},
			[]string{`x read {"a":"\"}{"} [id-unstable name-repeated]`},
		},
		"a name in pieces": {
			[]core.Event{part(0, "x", "read", ""), part(0, "", "_all", "{}")},
			[]string{`x read_all {} [name-split]`},
		},
		"a name after the arguments": {
			[]core.Event{part(0, "x", "", `{"a":1}`), part(0, "", "read", "")},
			[]string{`x read {"a":1} [name-late]`},
		},
		"opened twice": {
			[]core.Event{part(0, "x", "read", ""), part(0, "y", "read", ""), part(0, "", "", `{"a":1}`)},
			[]string{`x read {"a":1} [call-reopened]`},
		},
		"opened twice, and the id comes with each part": {
			[]core.Event{part(0, "x", "read", ""), part(0, "y", "read", `{"a"`), part(0, "y", "", `:1}`)},
			[]string{`x read {"a":1} [call-reopened id-unstable]`},
		},
		"two calls that need no arguments": {
			[]core.Event{part(0, "x", "now", ""), part(0, "y", "now", "")},
			[]string{`x now  []`, `y now  [index-reused]`},
		},
		"arguments that either of two calls may have": {
			[]core.Event{part(0, "x", "now", ""), part(0, "y", "now", `{"a":1}`)},
			[]string{`x now {"a":1} [id-unstable name-repeated] ?`},
		},
	} {
		if got := sorted(c.parts); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestInterleavingDoesNotMatter(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		left := []string{`{"a":"}{\"["}`, `{"a":[{"a":1},{}]}`, `{"a":"\\"}`}
		var parts []core.Event
		var want []string
		for i, text := range left {
			parts = append(parts, part(i, fmt.Sprint("id", i), "read", ""))
			want = append(want, fmt.Sprintf("id%d read %s []", i, text))
		}
		for strings.Join(left, "") != "" {
			i := random.IntN(len(left))
			n := min(random.IntN(5), len(left[i]))
			parts, left[i] = append(parts, part(i, "", "", left[i][:n])), left[i][n:]
		}
		if got := sorted(parts); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

func TestSnapshotsTakeLinearMemory(t *testing.T) {
	text := `{"a":"` + strings.Repeat("x", 100_000) + `"}`
	s, held := sorter{tools: tools}, 0
	for end := 8; end <= len(text); end += 1000 {
		_, _, more := s.add(new(part(0, "x", "", text[:end])))
		held += more
	}
	if got := string(s.drafts[0].finish(tools).Text); got != text || held > 2*len(text) {
		t.Errorf("got %d of %d bytes, and %d are held", len(got), len(text), held)
	}
}

func TestWhiteSpaceCountsOnlyOutsideStrings(t *testing.T) {
	var s shape
	for _, piece := range []string{`{"a":"\`, `"      "`, "  ", "\n,", " ["} {
		s.scan([]byte(piece))
	}
	if s.longestSpace != 3 || s.Depth != 2 {
		t.Errorf("got %+v", s)
	}
}
