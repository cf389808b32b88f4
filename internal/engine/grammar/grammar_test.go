package grammar

import (
	"regexp"
	"strings"
	"testing"
)

const patchGrammar = `
start: open edit+ close
open: "*** Begin Patch" LF
close: "*** End Patch" LF?   // the last line may lack its end

?edit: "*** Add File: " path LF ("+" /(.*)/ LF)+ -> add
     | "*** Delete File: " path LF -> delete
path: /(.+)/

%import common.LF
`

const queryGrammar = `
start: "delete"i "from"i NAME "where"i test ";"
test: test ("and" | "or") test | "(" test ")" | NAME "=" value
value.2: N | ESCAPED_STRING | "[" [value ("," value)*] "]"
NAME: ("a".."z" | "_")~1..8
%import common.SIGNED_NUMBER -> N
%import common (WS, ESCAPED_STRING, SQL_COMMENT)
%ignore WS
%ignore SQL_COMMENT
`

func fitOf(t *testing.T, syntax, definition, input string) fit {
	t.Helper()
	start, err := compile(syntax, definition)
	if err != nil {
		t.Fatalf("%s: %v", definition, err)
	}
	return read(start, []byte(input))
}

func TestEveryCutIsSeen(t *testing.T) {
	const patch = "*** Begin Patch\n*** Add File: é.txt\n+one\n+\n+*** End Patch\n*** Delete File: b\n*** End Patch"
	for _, c := range []struct{ syntax, definition, input string }{
		{"lark", patchGrammar, patch},
		{"lark", "\ufeff" + strings.ReplaceAll(patchGrammar, "\n", "\r\n"), patch},
		{"lark", queryGrammar, "DELETE from t -- all?\n where (a = -1.5e3 or (b=[\"x;\", []])) and c = 1;"},
		{"lark", "start: hex-pair{2} \"\\\"\"\nhex-pair: /[a-f]/i{,1} /\\d\\/?/", `A1/2"`},
		{"regex", `^DELETE FROM \w+ WHERE [\w.]+ = \d+;$`, "DELETE FROM größen WHERE é.x = ٣;"},
		{"regex", `(?P<mark>\u00e9\u{1F600})[]a]{2}`, "é😀]a"},
	} {
		for end := range c.input {
			if !Truncated(c.syntax, c.definition, []byte(c.input[:end])) {
				t.Errorf("%q is not truncated under %s", c.input[:end], c.definition)
			}
		}
		if got := fitOf(t, c.syntax, c.definition, c.input); got != whole {
			t.Errorf("%q has the fit %d under %s", c.input, got, c.definition)
		}
	}
}

func TestOtherInputIsNotTruncated(t *testing.T) {
	for _, c := range []struct {
		definition, input string
		want              fit
	}{
		{patchGrammar, "*** Begin Patch\n*** Delete File: b\n*** End Patch\n", whole},
		{patchGrammar, "*** Begin Patch\n*** Delete File: b\n*** End Patch\n\n", mismatch},
		{patchGrammar, "*** Begin Patch\n*** Add File: a\nno plus", mismatch},
		{patchGrammar, "*** Begin Patch\n*** Add File: a\n" + strings.Repeat("+a line of a long file\n", 20_000) + "*** End Patch", whole},
		{queryGrammar, " delete from t where a = 1; -- done\n", whole},
		{queryGrammar, "delete from t where (a = 1))", mismatch},
		{"start: PRAGMA? SOURCE\nPRAGMA: /\\/\\/ @exec:.*\\n/\nSOURCE: /[\\s\\S]+/", "await f(", whole},
		{"start: a a\na: | \"x\" # %ignore", "", whole},
		{"start: start start | \"a\"", strings.Repeat("a", 2000), unknown},
	} {
		if got := fitOf(t, "lark", c.definition, c.input); got != c.want {
			t.Errorf("%.80q has the fit %d, want %d, under %s", c.input, got, c.want, c.definition)
		}
	}
}

func TestUnreadableGrammarsForbidNothing(t *testing.T) {
	for _, c := range [][2]string{
		{"ebnf", `start: "ab"`},
		{"regex", `a(?=b)b`},
		{"regex", strings.Repeat("a{1000}", 1000)},
		{"regex", "a" + strings.Repeat(`\w`, maxUnicodeClasses+1)},
		{"lark", `other: "ab"`},
		{"lark", `start: "a" missing`},
		{"lark", `start: "a" %json {"type":"object"}`},
		{"lark", `start: "a" ("b"`},
		{"lark", "start: \"a\" text\ntext[lazy]: /.*b/"},
		{"lark", `start: "ab" #` + strings.Repeat(" ", maxDefinitionBytes)},
	} {
		if Truncated(c[0], c[1], []byte("a")) {
			t.Errorf("%s %.80s was read", c[0], c[1])
		}
	}
}

// FuzzTruncated checks that what can be completed is never a mismatch, and that what package regexp matches is whole.
func FuzzTruncated(f *testing.F) {
	f.Add(patchGrammar, "*** Begin Patch\n*** Delete File: b\n*** End Patch", uint(20))
	f.Add(queryGrammar, "delete from t where (a=[1]);", uint(24))
	f.Add(`(?i)(a|ab)*[^x]{2,3}$`, "aBaéé", uint(3))
	f.Fuzz(func(t *testing.T, definition, input string, cut uint) {
		runes := []rune(input)
		for _, syntax := range []string{"lark", "regex"} {
			if _, err := compile(syntax, definition); err != nil {
				continue
			}
			full, start := fitOf(t, syntax, definition, input), string(runes[:cut%uint(len(runes)+1)])
			if (full == whole || full == prefix) && fitOf(t, syntax, definition, start) == mismatch {
				t.Errorf("%q is a mismatch, although %q is none", start, input)
			}
			oracle, err := regexp.Compile(`^(?:` + fromRust(definition) + `)$`)
			if syntax == "regex" && err == nil && !strings.Contains(definition, groupPrefix) && oracle.MatchString(input) && full != whole && full != unknown {
				t.Errorf("%q matches, but has the fit %d", input, full)
			}
		}
	})
}
