package rawjson

import (
	"bytes"
	"cmp"
	"slices"
)

// Edits return new values; none changes its receiver.

// With returns the object v with key set to value, which is given as for
// Object. An existing key keeps its place and a new one goes last. If v is no
// object, the result is an object of that one member. An absent value removes the key.
func (v Value) With(key string, value any) Value {
	encoded := valueOf(value)
	switch {
	case len(encoded) == 0:
		return v.Without(key)
	case !v.IsObject() || v.Blank():
		return Object(key, encoded)
	}
	if old := v.Get(key); old != nil {
		return Replace(v, old, encoded)
	}
	return slices.Concat(v[:len(v)-1], Value(","), String(key), Value(":"), encoded, Value("}"))
}

// WithPath is With for a key inside nested objects, which are made where missing.
func (v Value) WithPath(value any, key string, deeper ...string) Value {
	if len(deeper) == 0 {
		return v.With(key, value)
	}
	return v.With(key, v.Get(key).WithPath(value, deeper[0], deeper[1:]...))
}

// Without returns the object v without the given keys. Other values come back as they are.
func (v Value) Without(keys ...string) Value {
	if !v.IsObject() {
		return v
	}
	out, removed := append(make(Value, 0, len(v)), '{'), false
	for at := skipSpace(v, 1); v[at] == '"'; {
		key, value, next := v.member(at)
		if slices.ContainsFunc(keys, key.Is) {
			removed = true
		} else {
			out = append(separate(out), v[at:Offset(v, value)+len(value)]...)
		}
		at = next
	}
	if !removed {
		return v
	}
	return append(out, '}')
}

// Append returns the array v with more values at its end. If v is no array, it counts as empty.
func (v Value) Append(values ...Value) Value {
	more := Array(values...)
	switch {
	case !v.IsArray() || v.Blank():
		return more
	case more.Blank():
		return v
	}
	return slices.Concat(v[:len(v)-1], Value(","), more[1:])
}

// Offset returns where part starts in doc. It must be a slice of doc.
func Offset(doc, part []byte) int { return cap(doc) - cap(part) }

// Within reports whether part is a slice of doc, and not empty.
func Within(doc, part []byte) bool {
	at := Offset(doc, part)
	return len(part) > 0 && at >= 0 && at+len(part) <= len(doc) && &doc[at] == &part[0]
}

// Replace returns doc with old, a slice of it, replaced.
func Replace(doc, old, replacement []byte) Value {
	at := Offset(doc, old)
	return slices.Concat(doc[:at], replacement, doc[at+len(old):])
}

// An Edit replaces Old, a slice of some document, with New.
type Edit struct{ Old, New []byte }

// Apply returns doc with edits made, in one pass. They must not overlap.
func Apply(doc []byte, edits []Edit) Value {
	slices.SortStableFunc(edits, func(a, b Edit) int { return cmp.Compare(Offset(doc, a.Old), Offset(doc, b.Old)) })
	out, done := make(Value, 0, len(doc)), 0
	for _, e := range edits {
		at := Offset(doc, e.Old)
		out = append(append(out, doc[done:at]...), e.New...)
		done = at + len(e.Old)
	}
	return append(out, doc[done:]...)
}

// OneLine returns v without line breaks, which in valid JSON stand only between tokens.
func (v Value) OneLine() Value {
	if bytes.IndexByte(v, '\n') < 0 && bytes.IndexByte(v, '\r') < 0 {
		return v
	}
	return slices.DeleteFunc(slices.Clone(v), func(c byte) bool { return c == '\n' || c == '\r' })
}
