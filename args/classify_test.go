package args_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/args"
)

func TestClassifyPointsAtTheDamage(t *testing.T) {
	for _, c := range []struct {
		in           string
		state        args.State
		offset       int
		path, reason string
	}{
		{`{}`, args.Whole, 0, "", ""},
		{``, args.Truncated, 0, "", "before any value"},
		{`{"a":[1,{"b":"x`, args.Truncated, 15, "/a/1/b", "inside a string"},
		{`{"a":{"b`, args.Truncated, 8, "/a", "inside a key"},
		{`{"a/~\n":`, args.Truncated, 9, "/a~1~0\n", "after a key"},
		{`{"a":[1,`, args.Truncated, 8, "/a", "after a comma"},
		{`{"a":[1 `, args.Truncated, 8, "/a", "inside an array"},
		{`{"n":42`, args.Truncated, 7, "/n", "in a number"},
		{`{'n':Tr`, args.Truncated, 7, "/n", "inside True"},
		{`null`, args.Malformed, 0, "", "expected an object"},
		{` [1]`, args.Malformed, 1, "", "expected an object"},
		{`{"a":{"b":1,"b":2}}`, args.Malformed, 12, "/a/b", "repeated"},
		{`{"a":[1,]}`, args.Malformed, 7, "/a", "comma"},
		{`{"a":"\d"}`, args.Malformed, 6, "/a", "escape"},
		{`{"a":"\u12x`, args.Malformed, 6, "/a", "escape"},
		{`{"a":01}`, args.Malformed, 6, "", "expected a comma or '}'"},
		{`{"a":1.}`, args.Malformed, 7, "/a", "expected a digit"},
		{`{"a":[1}`, args.Malformed, 7, "/a", "expected a comma or ']'"},
		{`{"a" 1}`, args.Malformed, 5, "/a", "expected a colon"},
		{"{\"a\":\xff}", args.Malformed, 5, "/a", "byte 0xff"},
		{`{"a":1} x`, args.Malformed, 8, "", "more text follows"},
	} {
		got := args.Classify([]byte(c.in))
		if got.State != c.state || got.Offset != c.offset || got.Path != c.path || !strings.Contains(got.Reason, c.reason) {
			t.Errorf("%q: got %+v, want %v at %d %q: %s", c.in, got, c.state, c.offset, c.path, c.reason)
		}
	}
}

func TestRepeatedKeyAmongMany(t *testing.T) {
	text := manyKeys(5000)
	for value, want := range map[string]args.State{"17": args.Whole, "18": args.Malformed} {
		repeated := fmt.Sprintf(`%s,"\u006b17":%s}`, text[:len(text)-1], value)
		if got := args.Classify([]byte(repeated)); got.State != want {
			t.Errorf("k17 again as %s: got %+v, want %v", value, got, want)
		}
	}
}

func nested(depth int) string {
	return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth)
}

func TestNestingLimit(t *testing.T) {
	for _, c := range []struct {
		name, in string
		limit    int
		tooDeep  bool
	}{
		{"at the default", nested(512), 0, false},
		{"past the default", nested(513), 0, true},
		{"raised", nested(513), 513, false},
		{"lowered", nested(3), 2, true},
		{"cut", `{"a":[[`, 2, true},
		{"in a fence", "```" + nested(3) + "```", 2, true},
		{"double-encoded", fmt.Sprintf("%q", nested(3)), 2, true},
		{"another fault", `{"a":x}`, 2, false},
	} {
		if _, err := args.Repair([]byte(c.in), args.Options{MaxDepth: c.limit}); errors.Is(err, args.ErrTooDeep) != c.tooDeep {
			t.Errorf("%s: got %v", c.name, err)
		}
	}
}

func TestReportsAreBounded(t *testing.T) {
	text := `{"a":{"` + strings.Repeat("k", 5000) + `":[` + strings.Repeat("None,", 3000) + `1]}}`
	got, err := args.Mend([]byte(text), args.Options{})
	if err != nil || string(got.Text) != strings.ReplaceAll(text, "None", "null") {
		t.Fatalf("not every literal was rewritten: %v", err)
	}
	if len(got.Edits) != 1000 || got.Edits[0].Path != "/a" {
		t.Errorf("got %d edits, the first at %.20q", len(got.Edits), got.Edits[0].Path)
	}
}

func TestBoundariesOutOfRangeAreHarmless(t *testing.T) {
	for _, boundaries := range [][]int{{-5}, {99}, {9, 3, -1}, {0, 0, 0}} {
		if got, err := args.Mend([]byte(`{"a":"x{"a":"xy"}`), args.Options{Boundaries: boundaries}); err == nil {
			t.Errorf("%v: got %q", boundaries, got.Text)
		}
	}
}

func TestEqual(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{`{"a":1,"b":[true,null]}`, ` { "b":[ true, null ], "a":1 }`, true},
		{`"é😀\/"`, `"\u00E9\ud83d\ude00/"`, true},
		{`100`, `1.00E+2`, true},
		{`0.01`, `1e-2`, true},
		{`-0.0`, `0e99`, true},
		{`1e400`, `10e399`, true},
		{`1e1000000000000000000`, `10e999999999999999999`, true},
		{`0.1e1000000000000000000`, `1e999999999999999999`, true},
		{`100e-100000000000000000001`, `1e-99999999999999999999`, true},
		{`{"a":1,"a":1}`, `{"a":1}`, true},
		{nested(2000), nested(2000), true},
		{`1e400`, `1e401`, false},
		{`1e99999999999999999999`, `1e-99999999999999999999`, false},
		{`1`, `-1`, false},
		{`12345678901234567890`, `12345678901234567891`, false},
		{`"\ud83d"`, `"\ud83e"`, false},
		{`"\ud83d"`, `"\ufffd"`, false},
		{`[1,2]`, `[2,1]`, false},
		{`["a",1]`, `{"a":1}`, false},
		{`[]`, `{}`, false},
		{`"true"`, `true`, false},
		{`{"a":1}`, `{"a":1,"b":null}`, false},
		{`{"a":1,"a":2}`, `{"a":2}`, false},
		{`{"a":1,}`, `{"a":1,}`, false},
		{`{"a":1`, `{"a":1`, false},
		{`1 1`, `1`, false},
		{``, ``, false},
	} {
		if args.Equal([]byte(c.a), []byte(c.b)) != c.want || args.Equal([]byte(c.b), []byte(c.a)) != c.want {
			t.Errorf("Equal(%.50s, %.50s) is not %v", c.a, c.b, c.want)
		}
	}
}
