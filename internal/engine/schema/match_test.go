package schema

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/dlclark/regexp2/v2"
)

func randomPattern(r *rand.Rand, depth int) string {
	pick := func(options ...string) string { return options[r.IntN(len(options))] }
	var b strings.Builder
	for range 1 + r.IntN(3) {
		repeat := pick("", "", "", "*", "+", "?", "{2}", "{1,2}", "*?", "+?", "??")
		switch kind := r.IntN(8); {
		case kind == 0:
			b.WriteString(pick("^", "$", `\b`, `\B`, "|"))
		case kind == 1 && depth > 0:
			b.WriteString(pick("(?=", "(?!", "(?<=", "(?<!") + randomPattern(r, depth-1) + ")")
		case kind < 4 && depth > 0:
			b.WriteString(pick("(", "(?:", "(?i:", "(?m:") + randomPattern(r, depth-1) + ")" + repeat)
		default:
			b.WriteString(pick("a", "b", "ab", "é", ".", "[^a]", "[ab]", `\w`, `\s`) + repeat)
		}
	}
	return b.String()
}

func TestPatternsMatchAsInRegexp2(t *testing.T) {
	r, letters, compared := rand.New(rand.NewPCG(1, 2)), []rune("aaabbAé \n"), 0
	for i := range 500 {
		source := randomPattern(r, 2)
		if i%4 == 0 {
			source = "(" + randomPattern(r, 0) + ")" + source + `\1`
		}
		oracle, err := regexp2.Compile(source, regexp2.ECMAScript|regexp2.Unicode)
		if err != nil {
			continue
		}
		ours, err := newPatternEngine()(source)
		if err != nil {
			t.Fatal(err)
		}
		for range 10 {
			text := make([]rune, r.IntN(7))
			for i := range text {
				text[i] = letters[r.IntN(len(letters))]
			}
			want, _ := oracle.MatchString(string(text))
			if got := metered(ours, new(newMeter(1, 0))).MatchString(string(text)); got != want {
				t.Fatalf("%s on %q: got %v", source, string(text), got)
			}
			compared++
		}
	}
	if compared < 4000 {
		t.Errorf("only %d matches were compared", compared)
	}
}

func TestLongStringsAreMatched(t *testing.T) {
	for pattern, text := range map[string]string{
		`^[a-z]+-[0-9]+$`:          strings.Repeat("a", 1<<20) + "-1",
		`^(?!.*\\.\\.)[^\\x00]*$`:  strings.Repeat("a.", 1<<19),
		`^(?:[A-Za-z0-9+/]{4})*=$`: strings.Repeat("abcd", 1<<16) + "=",
	} {
		if violation, err := get(field(`{"pattern":"` + pattern + `"}`)).Check([]byte(`{"v":"` + text + `"}`)); violation != nil || err != nil {
			t.Errorf("%s: got %v, %v", pattern, violation, err)
		}
	}
}
