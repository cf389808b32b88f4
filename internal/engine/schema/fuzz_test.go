package schema

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
)

func FuzzCheck(f *testing.F) {
	f.Add(writeFile, `{"path":"a","v":"b"}`)
	f.Add(fanOut("oneOf", 2), `{"v":"[1e400]"}`)
	f.Add(field(`{"type":"ARRAY","nullable":true,"min_items":"1","uniqueItems":true,"items":[{"enum":[1.0]},{"multipleOf":0.5}]}`), `{"v":"[1,2]"}`)
	f.Fuzz(func(t *testing.T, schema, object string) {
		if !json.Valid([]byte(schema)) || !json.Valid([]byte(object)) {
			return
		}
		s := get(schema)
		violation, err := s.Check([]byte(object))
		if err != nil && (violation != nil || strings.Contains(err.Error(), "the validator failed")) {
			t.Fatalf("got %v, %v", violation, err)
		}
		out, faults := s.Mend([]byte(object))
		if !json.Valid(out) || (faults == nil) != bytes.Equal(out, []byte(object)) {
			t.Fatalf("mended %v to %s", faults, out)
		}
		if typed := s.Typed("v", object); !json.Valid(bytes.ToValidUTF8(typed, nil)) {
			t.Fatalf("typed as %s", typed)
		}
	})
}
