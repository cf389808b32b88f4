package rawjson

import (
	"fmt"
	"slices"
	"strconv"
)

// Null is the JSON null.
var Null = Value("null")

// String returns text as a JSON string.
func String[T ~string | ~[]byte](text T) Value {
	return AppendString(make([]byte, 0, len(text)+len(text)/8+2), []byte(text))
}

// Int returns n as a JSON number.
func Int(n int) Value { return strconv.AppendInt(nil, int64(n), 10) }

// Array returns an array of the values that are not absent.
func Array(values ...Value) Value {
	size := 2
	for _, v := range values {
		size += len(v) + 1
	}
	out := append(make(Value, 0, size), '[')
	for _, v := range values {
		if len(v) > 0 {
			out = append(separate(out), v...)
		}
	}
	return append(out, ']')
}

// Object returns an object from alternating keys and values. A value is a
// Value, a string, a []byte of text, an int, a bool or nil for null. A member
// whose Value is absent is left out.
func Object(pairs ...any) Value {
	out := append(make(Value, 0, 128), '{')
	for i := 0; i+1 < len(pairs); i += 2 {
		if value := valueOf(pairs[i+1]); len(value) > 0 {
			out = append(separate(out), valueOf(pairs[i])...)
			out = append(append(out, ':'), value...)
		}
	}
	return append(out, '}')
}

func valueOf(x any) Value {
	switch x := x.(type) {
	case Value:
		return x
	case string:
		return String(x)
	case []byte:
		return String(x)
	case int:
		return Int(x)
	case bool:
		return strconv.AppendBool(nil, x)
	case nil:
		return Null
	}
	panic(fmt.Sprintf("rawjson: cannot encode a %T", x))
}

// separate adds a comma to an object or array under construction, unless it is still empty.
func separate(open Value) Value {
	if len(open) > 1 {
		return append(open, ',')
	}
	return open
}

// Grow makes room for n more bytes. It doubles, where append would take many small steps and leave five times the garbage.
// Past a megabyte it leaves the step to append, since room that is never used then costs more than garbage.
func Grow(b []byte, n int) []byte {
	switch {
	case cap(b)-len(b) >= n:
		return b
	case len(b) > 1<<20:
		return slices.Grow(b, max(n, 1<<20))
	}
	return append(make([]byte, 0, len(b)+max(n, len(b), 1<<10)), b...)
}
