package rawjson_test

import (
	"bytes"
	"fmt"
	"iter"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

func listed(members iter.Seq2[[]byte, rawjson.Value]) string {
	var list strings.Builder
	for key, value := range members {
		fmt.Fprintf(&list, "%q %q,", key, value)
	}
	return list.String()
}

func FuzzOutlineAgreesWithParse(f *testing.F) {
	many := strings.Repeat(`"k":1,`, 300)
	for _, seed := range []string{
		`{}`, `{ "a" : [1, {"b":"}"}] ,"\u0061":null }`, `{"a":1}{}`, `{"a":1,}`, `{"a"}`, `{"a":`, `{1:2}`, `[1]`, ``, "{\"\xff\":\"\\ud83d\"}",
		"{" + many + `"z":2}`, "{" + many + "}",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		text = rawjson.TrimSpace(text)
		before := bytes.Clone(text)
		object, want := rawjson.ParseObject(text)
		outline, ok := rawjson.ParseOutline(text)
		if ok != want || !bytes.Equal(text, before) || ok && listed(outline.Members(object)) != listed(object.Members()) {
			t.Errorf("%q is valid: %t, with the outline %v", before, ok, outline)
		}
	})
}
