package rawjson

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"testing"
	"unicode/utf8"
)

// rebuild makes a value from what navigation finds, as encoding/json would make it.
func rebuild(v Value) any {
	switch {
	case v.IsObject():
		object := map[string]any{}
		for key, member := range v.Members() {
			object[string([]rune(string(key)))] = rebuild(member)
		}
		return object
	case v.IsArray():
		array := []any{}
		for _, element := range v.Elements() {
			array = append(array, rebuild(element))
		}
		return array
	}
	return decode(v)
}

func decode(text []byte) (v any) {
	d := json.NewDecoder(bytes.NewReader(text))
	d.UseNumber()
	if err := d.Decode(&v); err != nil {
		return err
	}
	return v
}

func FuzzAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		` { "a" : [ 1 , {"b":"}\\"} ] , "a\u0062":null, "a":"0123456789abcdefg\"hij" } `, `"\ud83d\ude42\n\/"`, `[[],{}]`, `-1.10e5`, `{"a":1,}`, `"\x"`, `007`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if n := ScalarLength(text); n > 0 && !json.Valid(text[:n]) {
			t.Fatalf("ScalarLength accepts %q", text[:n])
		}
		v, ok := Parse(text)
		if ok != json.Valid(text) {
			t.Fatalf("Parse says %t", ok)
		}
		if !ok || len(v) > 1<<12 {
			return
		}
		if v.IsString() && (ScalarLength(v) != len(v) || utf8.Valid(v.Bytes()) && v.Text() != decode(v)) {
			t.Fatalf("the string is read as %q, of length %d", v.Text(), ScalarLength(v))
		}
		if again := String(v.Bytes()); v.IsString() && utf8.Valid(v) && decode(again) != decode(v) {
			t.Fatalf("written again, it is %s", again)
		}
		// encoding/json replaces half a surrogate pair in a key, which we keep.
		if !bytes.Contains(bytes.ToLower(v), []byte(`\ud`)) && !reflect.DeepEqual(rebuild(v), decode(v)) {
			t.Fatalf("read as %#v", rebuild(v))
		}
		for _, edited := range []Value{v.With("a", 1), v.Without("a"), v.Append(Null), v.WithPath("x", "a", "b"), v.OneLine()} {
			if !json.Valid(edited) {
				t.Fatalf("an edit gives %s", edited)
			}
		}
	})
}

func TestEditsLeaveOtherBytesAlone(t *testing.T) {
	doc := Value(`{"z": 1.10, "a": {"k": "\u00e9"}, "z": [ 1e400 ]}`)
	for _, c := range [][2]Value{
		{doc.With("a", true), Value(`{"z": 1.10, "a": true, "z": [ 1e400 ]}`)},
		{doc.With("z", nil), Value(`{"z": 1.10, "a": {"k": "\u00e9"}, "z": null}`)},
		{doc.WithPath(2, "a", "n"), Value(`{"z": 1.10, "a": {"k": "\u00e9","n":2}, "z": [ 1e400 ]}`)},
		{doc.Without("z"), Value(`{"a": {"k": "\u00e9"}}`)},
		{doc.Get("z").Append(Int(1), nil), Value(`[ 1e400 ,1]`)},
		{Apply(doc, []Edit{{doc.Get("z"), []byte("0")}, {doc.Get("a", "k"), []byte("1")}}), Value(`{"z": 1.10, "a": {"k": 1}, "z": 0}`)},
		{Object("s", "a\"\x01", "absent", Value(nil), "b", []byte("x")), Value(`{"s":"a\"\u0001","b":"x"}`)},
	} {
		if !bytes.Equal(c[0], c[1]) {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}

func TestHalvesOfACharacter(t *testing.T) {
	high, low := Value(`"a\ud83d"`).Bytes(), Value(`"\uDE42b"`).Bytes()
	if got := string(String(high)); got != `"a\ud83d"` {
		t.Errorf("a lone half is written as %s", got)
	}
	if got := string(Join(high, low)); got != "a🙂b" {
		t.Errorf("the halves join to %q", got)
	}
	want := [][]byte{[]byte("ab"), []byte("世c"), []byte("🙂")}
	if got := slices.Collect(Pieces([]byte("ab世c🙂"), 4)); !reflect.DeepEqual(got, want) {
		t.Errorf("pieces %q", got)
	}
}
