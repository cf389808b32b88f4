package schema

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/wholecall/wholecall/args"
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// Mend undoes what a server's parser did to arguments, where that has one
// reading, and leaves all other bytes alone:
//
//   - A string that stands where the schema forbids strings, and that strictly
//     parses to the array, object, number or boolean wanted there, loses its quotes.
//   - An object that does not fit, and has nothing but an undeclared key
//     "arguments" or "input", gives way to the object under that key if that fits.
//
// It returns one fault of each kind, at the first place where it was found. If
// there is none, or the search is too costly, it returns object and nil.
func (s *Schema) Mend(object []byte) (mended []byte, faults []core.Fault) {
	doc, ok := rawjson.Parse(object)
	if s.err != nil || !ok {
		return object, nil
	}
	if key, inner := s.wrapped(doc); inner != nil {
		mended, faults = s.unquoteAll(inner)
		if violation, _ := s.Check(object); violation != nil && s.fits(mended) {
			return mended, slices.Insert(faults, 0, core.Fault{Kind: core.ArgumentsWrapped, Path: "/" + key, Mended: true})
		}
	}
	if mended, faults := s.unquoteAll(doc); faults != nil {
		return rawjson.Replace(object, doc, mended), faults
	}
	return object, nil
}

func (s *Schema) fits(object []byte) bool {
	violation, err := s.Check(object)
	return violation == nil && err == nil
}

// wrapped returns the object that doc holds under its only key, as it is or as
// JSON text, if that key is a wrapper's.
func (s *Schema) wrapped(doc rawjson.Value) (key string, inner rawjson.Value) {
	for name, value := range doc.Members() {
		if inner != nil {
			return "", nil
		}
		key, inner = string(name), value
	}
	if key != "arguments" && key != "input" || slices.Contains(s.properties, key) {
		return "", nil
	}
	if inner.IsString() {
		// A vast number stops the parse, and the string stays.
		_ = guarded(func() error { inner, _ = parseStrictly(inner.Bytes(), maxDepth); return nil })
	}
	if !inner.IsObject() {
		return "", nil
	}
	return key, inner
}

// unquoteAll returns doc without the quotes that the schema rules out.
func (s *Schema) unquoteAll(doc rawjson.Value) ([]byte, []core.Fault) {
	u := unquoter{prober: prober{root: s.root, meter: newMeter(len(doc)/4, len(doc))}}
	var edits []rawjson.Edit
	if guarded(func() error { edits = u.walk(nil, doc, nil); return nil }) != nil || edits == nil {
		return doc, nil
	}
	return rawjson.Apply(doc, edits), u.faults
}

// Typed returns the JSON value for a parameter that was written as bare text. That is a
// string where the schema allows one, and otherwise what the text spells in JSON or in Python.
// The words null and None are null wherever the schema names that type.
func (s *Schema) Typed(param, text string) []byte {
	value := rawjson.String(text)
	if s.err != nil {
		return value
	}
	// Past a limit the text stays a string, and Check has the last word.
	_ = guarded(func() error {
		p := prober{root: s.root, meter: newMeter(0, 0)}
		allowed, word := p.allowed([]step{{key: param}}), strings.TrimSpace(text)
		switch {
		case (word == "null" || word == "None") && allowed&kindNull != 0 && allowed != kindAny:
			value = rawjson.Null
		case allowed != 0 && allowed&kindString == 0:
			if parsed, _ := parseStrictly(asJSON(text), maxDepth-1); parsed != nil {
				value = parsed
			}
		}
		return nil
	})
	return value
}

// asJSON returns the one value that text spells, in any syntax that arguments may have, or nil.
func asJSON(text string) []byte {
	result, err := args.Mend([]byte(`{"v":`+text+`}`), args.Options{})
	if object := rawjson.Value(result.Text); err == nil && object.Without("v").Blank() {
		return object.Get("v")
	}
	return nil
}

type unquoter struct {
	prober
	faults []core.Fault
}

// walk appends the edits for v, which stands at path.
func (u *unquoter) walk(edits []rawjson.Edit, v rawjson.Value, path []step) []rawjson.Edit {
	if len(path) > maxDepth {
		panic(limitError{errTooCostly})
	}
	u.meter.scan(len(v))
	switch {
	case v.IsString():
		if inner := u.unquote(v, path); inner != nil {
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

// unquote returns what is to replace the string v, or nil.
func (u *unquoter) unquote(v rawjson.Value, path []step) rawjson.Value {
	text, ok := rawjson.Parse(v.Bytes())
	if !ok || !text.Present() {
		return nil
	}
	allowed := u.allowed(path)
	if allowed&kindString != 0 {
		return nil
	}
	inner, kind := parseStrictly(text, maxDepth-len(path))
	switch {
	case kind&allowed == 0:
		return nil
	case kind&(kindObject|kindArray) == 0:
		u.note(core.ScalarAsString, path)
		return inner
	}
	u.note(core.StringifiedNested, path)
	return rawjson.Apply(inner, u.walk(nil, inner, path))
}

// note records the first fault of each kind.
func (u *unquoter) note(kind core.FaultKind, path []step) {
	if slices.ContainsFunc(u.faults, func(f core.Fault) bool { return f.Kind == kind }) {
		return
	}
	tokens := make([]string, len(path))
	for i, s := range path {
		tokens[i] = s.key
		if s.inArray {
			tokens[i] = strconv.Itoa(s.index)
		}
	}
	u.faults = append(u.faults, core.Fault{Kind: kind, Path: pointer(tokens), Mended: true})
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
