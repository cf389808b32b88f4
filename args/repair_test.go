package args_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/args"
)

func TestRepairCloses(t *testing.T) {
	for _, c := range []struct{ in, want, rule, path string }{
		{`{"success":true,"reason":"The message explicitly asks the user`, `{"success":true,"reason":"The message explicitly asks the user"}`, "close-string", "/reason"},
		{`{"arr": [{"a": 1`, `{"arr": [{"a": 1}]}`, "close-object", "/arr/0"},
		{`{"a":[true `, `{"a":[true ]}`, "close-array", "/a"},
		{`{"a":"x\`, `{"a":"x"}`, "half-escape", "/a"},
		{`{"a":"x\\`, `{"a":"x\\"}`, "close-string", "/a"},
		{`{"a":"x\\\`, `{"a":"x\\"}`, "half-escape", "/a"},
		{`{"a":"x\"`, `{"a":"x\""}`, "close-string", "/a"},
		{`{"a":"x\u00e`, `{"a":"x"}`, "half-escape", "/a"},
		{`{"a":"x\\u00e`, `{"a":"x\\u00e"}`, "close-string", "/a"},
		{`{"a":"x\ud83d`, `{"a":"x"}`, "half-escape", "/a"},
		{`{"a":"x\ud83d\ude`, `{"a":"x"}`, "half-escape", "/a"},
		{`{"a":"x\ud83d\ude00`, `{"a":"x\ud83d\ude00"}`, "close-string", "/a"},
		{`{"a":"\ud83dx`, `{"a":"\ud83dx"}`, "close-string", "/a"},
		{"{\"a\":\"é\xf0\x9f\x98", `{"a":"é"}`, "half-character", "/a"},
		{"{\"a\":\"x\xed\xa0\xbd", `{"a":"x"}`, "half-character", "/a"},
		{"{\"a\":\"x\xed\xa0\xbd\xed\xb8", `{"a":"x"}`, "half-character", "/a"},
		{`{"a":1.5e-`, `{"a":1.5}`, "half-number", "/a"},
		{`{"a":1,"b":-`, `{"a":1}`, "half-number", "/b"},
		{`{"a":1, "b`, `{"a":1}`, "dangling-key", ""},
		{`{"a":1, "b"`, `{"a":1}`, "dangling-key", "/b"},
		{`{"a":1, b: `, `{"a":1}`, "dangling-key", "/b"},
		{`{"a":[1, `, `{"a":[1]}`, "dangling-comma", "/a"},
		{`{"a":1,"b":tru`, `{"a":1}`, "dangling-literal", "/b"},
		{`{"a":[1,nul`, `{"a":[1]}`, "dangling-literal", "/a/1"},
		{`{a: [None,], 'b': 'say "hi\`, `{"a": [null], "b": "say \"hi"}`, "half-escape", "/b"},
		{"{\"a\":\"x\ny", `{"a":"x\ny"}`, "close-string", "/a"},
	} {
		got, err := args.Repair([]byte(c.in), args.Options{})
		if err != nil || string(got.Text) != c.want || apply([]byte(c.in), got.Edits) != c.want {
			t.Errorf("%q: got %q by %+v, %v; want %q", c.in, got.Text, got.Edits, err, c.want)
			continue
		}
		first := slices.IndexFunc(got.Edits, func(e args.Edit) bool { return e.Lossy })
		if first < 0 || got.Edits[first].Rule != c.rule || got.Edits[first].Path != c.path {
			t.Errorf("%q: got %+v; want the first loss to be %s at %q", c.in, got.Edits, c.rule, c.path)
		}
	}
}

func TestRepairRefuses(t *testing.T) {
	for _, c := range []struct {
		in, reason string
		fits       func([]byte) bool
	}{
		{``, "no arguments", nil},
		{`null`, "requires some", requires("a")},
		{`{}`, "requires some", requires("a")},
		{`{}{}`, "requires some", requires("a")},
		{`{"pa`, "leave no arguments", nil},
		{`{`, "schema", requires("a")},
		{`{"path":"a","body":`, "schema", requires("path", "body")},
		{`{"a":"xy","a":"x`, "repeated", nil},
		{`{"a":¦{"a":1}`, "snapshot-deltas", nil},
		{`{"b":2,"a":¦{"a":1,"b":2}`, "restart", nil},
	} {
		text, boundaries := fragments(c.in)
		got, err := args.Repair(text, args.Options{Fits: c.fits, Boundaries: boundaries})
		if stateOf(err) != args.Truncated || !strings.Contains(err.Error(), c.reason) {
			t.Errorf("%q: got %q, %v; want truncated: %s", c.in, got.Text, err, c.reason)
		}
	}
}
