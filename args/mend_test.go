package args_test

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/args"
)

// fragments joins text in which ¦ marks the fragment boundaries.
func fragments(marked string) (text []byte, boundaries []int) {
	for i, fragment := range strings.Split(marked, "¦") {
		if i > 0 {
			boundaries = append(boundaries, len(text))
		}
		text = append(text, fragment...)
	}
	return text, boundaries
}

// requires stands in for a schema with these required keys.
func requires(keys ...string) func([]byte) bool {
	return func(object []byte) bool {
		var members map[string]json.RawMessage
		if err := json.Unmarshal(object, &members); err != nil {
			panic("Fits was given no JSON object: " + string(object))
		}
		return !slices.ContainsFunc(keys, func(key string) bool { return members[key] == nil })
	}
}

func rules(edits []args.Edit) string {
	var names []string
	for _, e := range edits {
		names = append(names, e.Rule)
	}
	return strings.Join(names, " ")
}

// apply makes the edits to text, and panics if they do not describe it.
func apply(text []byte, edits []args.Edit) string {
	var out strings.Builder
	at := 0
	for _, e := range edits {
		if !strings.HasPrefix(string(text[e.Offset:]), e.Before) {
			panic("the text of edit " + e.Rule + " is not at its offset")
		}
		out.Write(text[at:e.Offset])
		out.WriteString(e.After)
		at = e.Offset + len(e.Before)
	}
	return out.String() + string(text[at:])
}

func stateOf(err error) args.State {
	if e, ok := errors.AsType[*args.Error](err); ok {
		return e.State
	}
	return args.Whole
}

func TestMendAccepts(t *testing.T) {
	for _, c := range []struct {
		name, in, want, rules string
		fits                  func([]byte) bool
	}{
		{"nesting that looks like snapshots", `{"a":¦{"a":1}¦}`, `{"a":{"a":1}}`, "", nil},
		{"fragments that look like overlap", `{"n":10¦0¦}`, `{"n":100}`, "", nil},
		{"braces in a string", `{"a":"}¦{"}`, `{"a":"}{"}`, "", nil},
		{"space around and between", " {\n\t\"a\": 1¦ ¦}\r\n", " {\n\t\"a\": 1 }\r\n", "", nil},
		{"a path with a valid escape", `{"p":"D:\new"}`, `{"p":"D:\new"}`, "", nil},
		{"a fence in a string", "{\"a\":\"```json\"}", "{\"a\":\"```json\"}", "", nil},
		{"JSON in a string", `{"a":"{\"b\":1}"}`, `{"a":"{\"b\":1}"}`, "", nil},
		{"surrogates", `{"a":"\ud83d¦\ude00","b":"\ud83d"}`, `{"a":"\ud83d\ude00","b":"\ud83d"}`, "", nil},
		{"invalid UTF-8", "{\"\xff\":\"\xed\xa0\xbd\"}", "{\"\xff\":\"\xed\xa0\xbd\"}", "", nil},
		{"large numbers", `{"a":1e400,"b":12345678901234567890}`, `{"a":1e400,"b":12345678901234567890}`, "", nil},
		{"a key repeated with an equal value", `{"a":[1],"a":[1.0]}`, `{"a":[1],"a":[1.0]}`, "", nil},
		{"one key in two objects", `{"a":{"a":1},"b":{"a":2}}`, `{"a":{"a":1},"b":{"a":2}}`, "", nil},
		{"a whole call that breaks its schema", `{"a":1}`, `{"a":1}`, "", requires("b")},

		{"written {} without a schema", `{ }`, `{ }`, "", nil},
		{"written {}", ` {} `, ` {} `, "", requires()},
		{"empty", ``, `{}`, "args-empty", requires()},
		{"blank", " \n", `{}`, "args-empty", requires()},
		{"null", `null`, `{}`, "args-empty", requires()},

		{"snapshots", `{"a¦{"a":1¦{"a":1}`, `{"a":1}`, "snapshot-deltas", nil},
		{"snapshots, some equal or empty", `¦{"a¦¦{"a¦{"a":1}¦{"a":1}¦`, `{"a":1}`, "snapshot-deltas", nil},
		{"snapshots that start like nesting", `{"a":¦{"a":"x¦{"a":"xy"}`, `{"a":"xy"}`, "snapshot-deltas", nil},
		{"replay", `{"a"¦:1}¦{"a":1}`, `{"a":1}`, "full-replay", nil},
		{"replay spelled otherwise", `{"a":1,"b":"é"} { "b":"\u00e9", "a":1.0 }`, `{"a":1,"b":"é"}`, "full-replay", nil},
		{"replay of no arguments", `{}¦{}`, `{}`, "full-replay", requires()},
		{"replay, three times", `{"a":1}{"a"¦:1}{"a":1}`, `{"a":1}`, "replay-thrice", nil},
		{"replay, often and spelled otherwise", `{"a":1} {"a":1.0}¦{ "a":1}{"a":1} `, `{"a":1}`, "replay-thrice", nil},
		{"repeats in one object", `{"a":"{}{}{}","b":[{},{},{}]}`, `{"a":"{}{}{}","b":[{},{},{}]}`, "", nil},
		{"a token after", `{"a":1}<|ca¦ll|>`, `{"a":1}`, "token-after-arguments", nil},
		{"tokens after", "{\"a\":\"<|end|>\"}\n<｜tool▁call▁end｜> <|im_end|>\n", `{"a":"<|end|>"}`, "token-after-arguments", nil},
		{"placeholder", `{}¦{"city":¦"Oslo"}`, `{"city":"Oslo"}`, "empty-object-prefix", requires("city")},

		{"restart, keys reordered", `{"p":"a","b":"he¦{"b":"hello",¦"p":"a"}`, `{"b":"hello","p":"a"}`, "restart", requires("p", "b")},
		{"restart in a key", `{"p":1,"bo¦{"body":2,"p":1}`, `{"body":2,"p":1}`, "restart", nil},
		{"restart after a key", `{"p":1,"b"¦{"b":2,"p":1}`, `{"b":2,"p":1}`, "restart", nil},
		{"restart after a comma", `{"p":1,¦{"b":2,"p":1}`, `{"b":2,"p":1}`, "restart", nil},
		{"restart in a number", `{"n":4¦{"m":1,"n":42}`, `{"m":1,"n":42}`, "restart", nil},
		{"restart in a literal", `{"n":tr¦{"m":1,"n":true}`, `{"m":1,"n":true}`, "restart", nil},
		{"restart after a backslash", `{"s":"a\¦{"m":1,"s":"a\n"}`, `{"m":1,"s":"a\n"}`, "restart", nil},
		{"restart in a surrogate pair", `{"s":"\uD83D\ude¦{"s":"😀"}`, `{"s":"😀"}`, "restart", nil},
		{"restart in a character", "{\"s\":\"\xc3¦{\"s\":\"\\u00e9\"}", `{"s":"\u00e9"}`, "restart", nil},
		{"restart in a nested value", `{"l":[{"x":1},{"y":"a¦{"l":[{"x":1},{"z":0,"y":"ab"}]}`, `{"l":[{"x":1},{"z":0,"y":"ab"}]}`, "restart", nil},
		{"restart with braces and quotes in strings", `{"s":"}\"{¦ {"t":"\\","s":"}\"{{"}`, ` {"t":"\\","s":"}\"{{"}`, "restart", nil},

		{"double-encoded", `"{\"a\":\"x\\n\\ud83d\"}"`, `{"a":"x\n\ud83d"}`, "args-double-encoded", nil},
		{"fence", "```json\n{\"a\":\"```\"}\n```\n", "{\"a\":\"```\"}", "code-fence", nil},
		{"fence on one line", "```{\"a\":1}```", `{"a":1}`, "code-fence", nil},
		{"control characters", "{\"a\":\"x\n\t\\\"\x01\",\"b\":\"\\n\"}", `{"a":"x\n\t\"\u0001","b":"\n"}`, "control-chars", nil},
		{"trailing commas", `{"a":[1, ],"b":",}",}`, `{"a":[1 ],"b":",}"}`, "trailing-comma trailing-comma", nil},
		{"unquoted keys", `{a_1: 1, größe: 2}`, `{"a_1": 1, "größe": 2}`, "unquoted-key unquoted-key", nil},
		{"single quotes", `{"a":'it\'s "x"\\\n'}`, `{"a":"it's \"x\"\\\n"}`, "single-quotes", nil},
		{"Python", `{"a":[True,False,None,"None"]}`, `{"a":[true,false,null,"None"]}`, "python-literal python-literal python-literal", nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			text, boundaries := fragments(c.in)
			got, err := args.Mend(text, args.Options{Fits: c.fits, Boundaries: boundaries})
			if err != nil || string(got.Text) != c.want || rules(got.Edits) != c.rules {
				t.Fatalf("got %q by %q, %v; want %q by %q", got.Text, rules(got.Edits), err, c.want, c.rules)
			}
			if replayed := apply(text, got.Edits); replayed != c.want {
				t.Errorf("the edits give %q", replayed)
			}
			if slices.ContainsFunc(got.Edits, func(e args.Edit) bool { return e.Lossy }) {
				t.Errorf("lossy edit in %+v", got.Edits)
			}
		})
	}
}

func TestMendRefuses(t *testing.T) {
	const truncated, malformed = args.Truncated, args.Malformed
	for _, c := range []struct {
		name, in string
		want     args.State
		fits     func([]byte) bool
	}{
		{"empty without a schema", ``, truncated, nil},
		{"null without a schema", `null`, truncated, nil},
		{"empty, something required", ``, truncated, requires("a")},
		{"{}, something required", `{}`, truncated, requires("a")},
		{"{} twice, something required", `{}¦{}`, truncated, requires("a")},
		{"snapshots of {}, something required", `{¦{}`, truncated, requires("a")},
		{"double-encoded {}, something required", `"{}"`, truncated, requires("a")},
		{"fenced {}, something required", "```\n{}\n```", truncated, requires("a")},

		{"a brace", `{`, truncated, requires()},
		{"last brace dropped", `{"n":42`, truncated, nil},
		{"cut after a nested object", `{"opts":¦{"k":1}`, truncated, nil},
		{"cut, or two snapshots", `{"a":¦{"a":1}`, truncated, nil},
		{"cut, or a restart swallowed by the string", `{"a":"x¦{}`, truncated, nil},
		{"cut in loose syntax", `{'a': True, b: [1,], 'c': No`, truncated, nil},
		{"cut after a raw newline", "{\"a\":\"x\ny", truncated, nil},

		{"a key with two values", `{"a":1,"a":2}`, malformed, nil},
		{"a nested, escaped key with two values", `{"x":[{"a":1,"\u0061":"1"}]}`, malformed, nil},
		{"a loose key with two values", `{a:1,'a':2}`, malformed, nil},
		{"a wrapped key with two values", `"{\"a\":1,\"a\":2}"`, malformed, nil},
		{"two objects", `{"f":"a"}¦{"f":"b"}`, malformed, nil},
		{"two objects that are equal as floats", `{"n":9007199254740992}{"n":9007199254740993}`, malformed, nil},
		{"{} after an object", `{"a":1}¦{}`, malformed, requires()},
		{"three objects, the last unequal", `{"a":1}{"a":1}{"a":2}`, malformed, nil},
		{"three objects, one with two values", `{"a":1}{"a":2,"a":1}{"a":1}`, malformed, nil},
		{"three objects, the last cut", `{"a":1}{"a":1}{"a":1`, malformed, nil},
		{"text after a token", `{"a":1}<|call|>{"a":2}`, malformed, nil},
		{"half a token", `{"a":1}<|call`, malformed, nil},
		{"a token after half an object", `{"a":1<|call|>`, malformed, nil},
		{"a token after {}, something required", `{}<|call|>`, truncated, requires("a")},
		{"replay, cut", `{"a":1}¦{"a":1`, malformed, nil},
		{"placeholder, then a cut", `{}¦{"a":`, malformed, requires()},
		{"placeholder, then a misfit", `{}¦{"b":1}`, malformed, requires("a")},
		{"placeholder, then two objects", `{}¦{"a":1}¦{"a":2}`, malformed, nil},
		{"snapshots, the last unfinished", `{"a¦{"a":1¦{"a":1,"b`, malformed, nil},
		{"snapshots that change their mind", `{"a¦{"a":2¦{"a":1}`, malformed, nil},
		{"snapshots without boundaries", `{"a{"a":1{"a":1}`, malformed, nil},
		{"overlap", `{"a":"b"¦"b"}`, malformed, nil},

		{"restart off a boundary", `{"b":¦"he{"b":"hello"}`, malformed, nil},
		{"restart that does not fit", `{"b":"he¦{"c":1,"b":"hello"}`, malformed, requires("p")},
		{"restart that lost a key", `{"p":"a","b":"he¦{"b":"hello"}`, malformed, nil},
		{"restart that lost the open key", `{"p":"a","b"¦{"p":"a"}`, malformed, nil},
		{"restart that lost a half-written key", `{"path":"a","pa¦{"path":"a","x":1}`, malformed, nil},
		{"restart that lost what a comma promised", `{"p":"a",¦{"p":"a"}`, malformed, nil},
		{"restart that lost an element", `{"l":[1,2¦{"l":[1]}`, malformed, nil},
		{"restart that changed a value", `{"p":"a","b":"he¦{"p":"ab","b":"hello"}`, malformed, nil},
		{"restart that changed the open string", `{"b":"ha¦{"b":"hello"}`, malformed, nil},
		{"restart that shortened a number", `{"n":42¦{"m":42,"n":4}`, malformed, nil},
		{"restart that extended a finished number", `{"n":4 ¦{"n":42}`, malformed, nil},
		{"restart that changed a type", `{"n":"4¦{"n":42}`, malformed, nil},
		{"restart that changed a container", `{"n":{¦{"n":[]}`, malformed, nil},
		{"restart that changed a literal", `{"n":t¦{"n":false}`, malformed, nil},
		{"restart that lost an escape", `{"s":"a\¦{"s":"a"}`, malformed, nil},
		{"restart that changed an escape", `{"s":"\u00e¦{"s":"\u00d9"}`, malformed, nil},
		{"restart that changed a nested value", `{"o":{"k":1,"j":"a¦{"o":{"k":2,"j":"ab"}}`, malformed, nil},
		{"restart, cut", `{"b":"he¦{"b":"hello"`, malformed, nil},
		{"restart, cut after a nested object", `{"b":"he¦{"b":"hello","o":¦{"b":"hello"}`, malformed, nil},

		{"a string that starts with a brace", `"{not JSON"`, malformed, nil},
		{"double-encoded, cut inside", `"{\"a\":1"`, malformed, nil},
		{"double-encoded, loose inside", `"{'a':1}"`, malformed, nil},
		{"double-encoded null", `"null"`, malformed, requires()},
		{"an open fence", "```json\n{\"a\":1}", malformed, nil},
		{"prose around a fence", "Here:\n```json\n{\"a\":1}\n```", malformed, nil},
		{"raw newline beside an escape", "{\"a\":\"x\ny\\nz\"}", malformed, nil},
		{"escape beside a raw newline", "{\"a\":\"x\\\\y\n\"}", malformed, nil},
		{"raw newline and bare quotes", "{\"a\":\"say\n\"hi\"\"}", malformed, nil},
		{"invalid escape", `{"re":"\d+"}`, malformed, nil},
		{"invalid escape beside a valid one", `{"p":"D:\work\new"}`, malformed, nil},
		{"escapes that Python and JavaScript read differently", `{'a':'\/'}`, malformed, nil},
		{"an apostrophe in single quotes", `{'a':'it's'}`, malformed, nil},
		{"typographic quotes", `{“a”: 1}`, malformed, nil},
		{"a bare word", `{"who": Ann}`, malformed, nil},
		{"NaN", `{"n": NaN}`, malformed, nil},
		{"a hole", `{"l":[1,,]}`, malformed, nil},
		{"only a comma", `{,}`, malformed, requires()},
		{"bytes lost", `{"note":"tune"low"}`, malformed, nil},
		{"bytes after", `{"a":1}</tool_call>`, malformed, nil},
		{"a brace too many", `{"a":1,}}`, malformed, nil},
		{"an array", `[{"a":1}]`, malformed, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			text, boundaries := fragments(c.in)
			o := args.Options{Fits: c.fits, Boundaries: boundaries}
			if got, err := args.Mend(text, o); stateOf(err) != c.want {
				t.Errorf("got %q, %v; want %v", got.Text, err, c.want)
			}
			if got, err := args.Repair(text, o); c.want == malformed && stateOf(err) != malformed {
				t.Errorf("Repair gave %q, %v", got.Text, err)
			}
		})
	}
}
