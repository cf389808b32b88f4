// Package rawjson reads and edits JSON in place. No tree is built, and bytes
// that an edit does not touch stay as they were: key order, number spelling,
// escapes and unknown fields all survive.
//
// Parse validates a document once. Every other function trusts its input to be
// valid, and treats a nil Value as an absent one, so lookups can be chained.
package rawjson

import (
	"bytes"
	"iter"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// A Value is one valid JSON value without surrounding space. Values found
// inside a document are slices of it.
type Value []byte

// lenient accepts what providers send: half characters at fragment boundaries,
// and repeated keys.
var lenient = []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}

// TrimSpace removes what JSON counts as white space, which is less than Unicode does.
func TrimSpace(text []byte) []byte {
	text = text[skipSpace(text, 0):]
	for len(text) > 0 && isSpace(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}

// Parse returns text without its surrounding space, and whether it is one valid value.
func Parse(text []byte) (Value, bool) {
	text = TrimSpace(text)
	if !jsontext.Value(text).IsValid(lenient...) {
		return nil, false
	}
	return text, true
}

// ParseObject is Parse for text that must be an object.
func ParseObject(text []byte) (Value, bool) {
	if v, ok := Parse(text); ok && v.IsObject() {
		return v, true
	}
	return nil, false
}

// IsObject reports whether v is an object.
func (v Value) IsObject() bool { return len(v) > 0 && v[0] == '{' }

// IsArray reports whether v is an array.
func (v Value) IsArray() bool { return len(v) > 0 && v[0] == '[' }

// IsString reports whether v is a string.
func (v Value) IsString() bool { return len(v) > 0 && v[0] == '"' }

// True reports whether v is true.
func (v Value) True() bool { return len(v) > 0 && v[0] == 't' }

// False reports whether v is false. An absent value is neither true nor false.
func (v Value) False() bool { return len(v) > 0 && v[0] == 'f' }

// Present reports whether v is neither absent nor null.
func (v Value) Present() bool { return len(v) > 0 && v[0] != 'n' }

// Blank reports whether v is absent, null, "", [] or {}.
func (v Value) Blank() bool {
	if v.IsObject() || v.IsArray() {
		return skipSpace(v, 1) == len(v)-1
	}
	return !v.Present() || v.IsString() && len(v) == 2
}

// Int returns v as an integer. It accepts one written as a string or as 12.0.
func (v Value) Int() (int, bool) {
	if v.IsString() {
		v = v[1 : len(v)-1]
	}
	if len(v) == 0 || v[0] != '-' && (v[0] < '0' || v[0] > '9') {
		return 0, false
	}
	n, err := strconv.Atoi(string(bytes.TrimSuffix(v, []byte(".0"))))
	return n, err == nil
}

// IntOr returns v as an integer, or fallback if it is none.
func (v Value) IntOr(fallback int) int {
	if n, ok := v.Int(); ok {
		return n
	}
	return fallback
}

// Members yields an object's keys, unescaped, and values. It yields nothing for other values.
func (v Value) Members() iter.Seq2[[]byte, Value] {
	return func(yield func([]byte, Value) bool) {
		if !v.IsObject() {
			return
		}
		for at := skipSpace(v, 1); v[at] == '"'; {
			var key, value Value
			key, value, at = v.member(at)
			if !yield(key.Bytes(), value) {
				return
			}
		}
	}
}

// member reads the member whose key starts at v[at], and finds the next key or the closing brace.
func (v Value) member(at int) (key, value Value, next int) {
	keyEnd := skipString(v, at)
	start := skipSpace(v, skipSpace(v, keyEnd)+1)
	end := skipValue(v, start)
	return v[at:keyEnd], v[start:end], skipComma(v, end)
}

// Elements yields an array's values in order. It yields nothing for other values.
func (v Value) Elements() iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		if !v.IsArray() {
			return
		}
		for i, at := 0, skipSpace(v, 1); v[at] != ']'; i++ {
			end := skipValue(v, at)
			if !yield(i, v[at:end]) {
				return
			}
			at = skipComma(v, end)
		}
	}
}

// Strings yields every string in v, at any depth, keys too, in one pass.
func (v Value) Strings() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for at := 0; ; {
			gap := bytes.IndexByte(v[at:], '"')
			if gap < 0 {
				return
			}
			start := at + gap
			at = skipString(v, start)
			if !yield(v[start:at]) {
				return
			}
		}
	}
}

// Pointer returns the JSON Pointer of part, a key or a scalar that is a slice of v.
func (v Value) Pointer(part Value) string {
	tokens := jsontext.NewDecoder(bytes.NewBuffer(v), lenient...)
	for tokens.InputOffset() <= int64(Offset(v, part)) {
		if _, err := tokens.ReadToken(); err != nil {
			return ""
		}
	}
	return string(tokens.StackPointer())
}

// List returns an array's values.
func (v Value) List() []Value {
	var list []Value
	for _, element := range v.Elements() {
		list = append(list, element)
	}
	return list
}

// First returns an array's first value, or nil.
func (v Value) First() Value {
	for _, element := range v.Elements() {
		return element
	}
	return nil
}

// Get follows keys down from v. Of repeated keys the last counts, as in most
// parsers. Each step reads its whole object: to read several keys of a large
// one, range over Members instead.
func (v Value) Get(path ...string) Value {
	for _, want := range path {
		var found Value
		for key, value := range v.Members() {
			if string(key) == want {
				found = value
			}
		}
		v = found
	}
	return v
}

// Or returns v if it is present, and otherwise other.
func (v Value) Or(other Value) Value {
	if v.Present() {
		return v
	}
	return other
}
