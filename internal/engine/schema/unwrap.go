package schema

import (
	"bytes"
	"strconv"
	"unicode/utf8"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// Unwrap replaces each string that stands where the schema forbids strings, and
// that strictly parses to the array or object wanted there, by its text. All
// other bytes stay. It returns the JSON Pointers of those strings, outer ones
// first, or object and nil if there are none or the search is too costly.
func (s *Schema) Unwrap(object []byte) (out []byte, paths []string) {
	doc, ok := rawjson.Parse(object)
	if s.err != nil || !ok {
		return object, nil
	}
	u := unwrapper{prober: prober{root: s.root, meter: newMeter(len(object)/16, len(object))}}
	var edits []rawjson.Edit
	if guarded(func() error { edits = u.walk(nil, doc, nil); return nil }) != nil || edits == nil {
		return object, nil
	}
	return rawjson.Apply(object, edits), u.paths
}

// Typed returns the JSON value for a parameter that was written as bare text:
// a string where the schema allows one, and otherwise what the text parses to,
// if it does.
func (s *Schema) Typed(param, text string) []byte {
	value := rawjson.String(text)
	if s.err != nil {
		return value
	}
	// Past a limit the text stays a string, and Check has the last word.
	_ = guarded(func() error {
		p := prober{root: s.root, meter: newMeter(0, 0)}
		if allowed := p.allowed([]step{{key: param}}); allowed != 0 && allowed&kindString == 0 {
			if parsed, _ := parseStrictly([]byte(text), maxDepth-1); parsed != nil {
				value = parsed
			}
		}
		return nil
	})
	return value
}

type unwrapper struct {
	prober
	paths []string
}

// walk appends the edits for v, which stands at path.
func (u *unwrapper) walk(edits []rawjson.Edit, v rawjson.Value, path []step) []rawjson.Edit {
	if len(path) > maxDepth {
		panic(limitError{errTooCostly})
	}
	u.meter.scan(len(v))
	switch {
	case v.IsString():
		if inner := u.unwrap(v, path); inner != nil {
			edits = append(edits, rawjson.Edit{Old: v, New: inner})
		}
	case v.IsObject():
		parent := &container{raw: v}
		for key, member := range v.Members() {
			edits = u.walk(edits, member, append(path, step{key: string(key), parent: parent}))
		}
	case v.IsArray():
		for i, item := range v.Elements() {
			edits = u.walk(edits, item, append(path, step{index: i, inArray: true}))
		}
	}
	return edits
}

// unwrap returns what is to replace the string v, or nil.
func (u *unwrapper) unwrap(v rawjson.Value, path []step) rawjson.Value {
	text := bytes.TrimLeft(v.Bytes(), " \t\r\n")
	if len(text) == 0 || text[0] != '{' && text[0] != '[' {
		return nil
	}
	allowed := u.allowed(path)
	if allowed&kindString != 0 {
		return nil
	}
	inner, kind := parseStrictly(text, maxDepth-len(path))
	if kind&allowed == 0 {
		return nil
	}
	tokens := make([]string, len(path))
	for i, s := range path {
		if tokens[i] = s.key; s.inArray {
			tokens[i] = strconv.Itoa(s.index)
		}
	}
	where := pointer(tokens)
	u.meter.spend(len(where) / 16)
	u.paths = append(u.paths, where)
	return rawjson.Apply(inner, u.walk(nil, inner, path))
}

// parseStrictly returns text as a value on which all parsers agree, or nil.
func parseStrictly(text []byte, depthLimit int) (rawjson.Value, kinds) {
	value, ok := rawjson.Parse(text)
	if !ok || !utf8.Valid(value) {
		return nil, 0
	}
	tree, err := (&decoder{strict: true}).decode(value, depthLimit)
	if err != nil {
		return nil, 0
	}
	return value, kindOf(tree)
}
