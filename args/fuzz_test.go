package args_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/wholecall/wholecall/args"
)

var fuzzSeeds = []string{
	`{"a":[1,-2.5e+3,{"b":null}],"c":"x\n\ud83d\ude00é"}`, `{"a":1,"\u0061":1.0}`, `{"a":1,"a":2}`,
	`{"p":"a","b":"he{"b":"hello","p":"a"}`, `{"a{"a":1{"a":1}`, `{}{"a":1}`, `{"a":1}{"a":1}`,
	`"{\"a\":1}"`, "```json\n{}\n```", "{a:'x\n',b:[True,None,],}", `{"a":"\ud83d\u`, `null`, `[1]`,
}

// FuzzClassify checks the verdict against two other parsers.
func FuzzClassify(f *testing.F) {
	for _, seed := range fuzzSeeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		got := args.Classify(text)
		if errors.Is(&args.Error{Verdict: got}, args.ErrTooDeep) {
			return
		}
		if got.Offset < 0 || got.Offset > len(text) || (got.Reason == "") != (got.State == args.Whole) {
			t.Fatalf("got %+v", got)
		}
		braced := bytes.HasPrefix(bytes.TrimSpace(text), []byte("{"))
		object := braced && json.Valid(text)
		unique := jsontext.Value(text).IsValid(jsontext.AllowInvalidUTF8(true))
		cut := errors.Is(json.NewDecoder(bytes.NewReader(text)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF)
		switch {
		case got.State == args.Whole && !object,
			got.State != args.Whole && object && (unique || !strings.Contains(got.Reason, "repeated")),
			got.State != args.Truncated && braced && cut:
			t.Fatalf("got %+v; encoding/json: object %v, cut %v", got, object, cut)
		}
	})
}

// FuzzMend checks what must hold of any result. Each byte of sizes is the
// length of a fragment.
func FuzzMend(f *testing.F) {
	for _, seed := range fuzzSeeds {
		f.Add([]byte(seed), []byte{16})
		f.Add([]byte(seed), []byte{3, 6})
	}
	f.Fuzz(func(t *testing.T, text, sizes []byte) {
		o := args.Options{Fits: requires("a")}
		at := 0
		for _, size := range sizes {
			at += int(size)
			o.Boundaries = append(o.Boundaries, at)
		}
		original := bytes.Clone(text)
		mended, mendErr := args.Mend(text, o)
		got, err := args.Repair(text, o)
		if !bytes.Equal(text, original) || !bytes.Equal(mended.Text, got.Text) && stateOf(mendErr) != args.Truncated {
			t.Fatalf("Mend gave %q, %v; Repair gave %q, %v; the input is now %q", mended.Text, mendErr, got.Text, err, text)
		}
		if err != nil {
			return
		}
		if !json.Valid(got.Text) || args.Classify(got.Text).State != args.Whole || args.Equal(got.Text, []byte("{}")) {
			t.Fatalf("got %q", got.Text)
		}
		if lossy := slices.ContainsFunc(got.Edits, func(e args.Edit) bool { return e.Lossy }); lossy != (mendErr != nil) || lossy && !o.Fits(got.Text) {
			t.Fatalf("got %q by %+v after %v", got.Text, got.Edits, mendErr)
		}
		if len(got.Edits) < 1000 && apply(text, got.Edits) != string(got.Text) {
			t.Fatalf("%+v do not give %q", got.Edits, got.Text)
		}
	})
}

// beyondOracle matches what encoding/json and math/big cannot compare exactly
// or quickly.
var beyondOracle = regexp.MustCompile(`\\u[dD]|\x{fffd}|[eE][-+]?\d{4}`)

func FuzzEqual(f *testing.F) {
	f.Add([]byte(`{"a":[1.0,"\u00e9"],"b":0}`), []byte(`{"b":-0,"a":[10e-1,"é"]}`))
	f.Add([]byte(`120`), []byte(`1.2e2`))
	f.Add([]byte(`[[],{}]`), []byte(`[{},[]]`))
	f.Fuzz(func(t *testing.T, a, b []byte) {
		got := args.Equal(a, b)
		if !json.Valid(a) || !json.Valid(b) {
			if got && len(a)+len(b) < 10000 { // encoding/json limits nesting
				t.Fatal("invalid text is equal")
			}
			return
		}
		if beyondOracle.Match(a) || beyondOracle.Match(b) || !jsontext.Value(a).IsValid() || !jsontext.Value(b).IsValid() {
			return
		}
		if want := sameValue(decode(t, a), decode(t, b)); got != want {
			t.Fatalf("got %v", got)
		}
	})
}

func sameValue(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		members, ok := b.(map[string]any)
		for key, value := range a {
			own, present := members[key]
			ok = ok && present && sameValue(value, own)
		}
		return ok && len(a) == len(members)
	case []any:
		items, ok := b.([]any)
		return ok && slices.EqualFunc(a, items, sameValue)
	case json.Number:
		number, ok := b.(json.Number)
		x, _ := new(big.Rat).SetString(string(a))
		y, _ := new(big.Rat).SetString(string(number))
		return ok && x.Cmp(y) == 0
	}
	return a == b
}
