package schema

import (
	"encoding/json"
	"errors"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// kinds is a set of JSON types.
type kinds uint8

const (
	kindObject kinds = 1 << iota
	kindArray
	kindString
	kindInteger
	kindFraction
	kindBoolean
	kindNull

	kindNumber = kindInteger | kindFraction
	kindAny    = kindNull<<1 - 1
)

var kindNames = []struct {
	kinds kinds
	name  string
}{
	{kindObject, "object"}, {kindArray, "array"}, {kindString, "string"}, {kindNumber, "number"},
	{kindInteger, "integer"}, {kindFraction, "number"}, {kindBoolean, "boolean"}, {kindNull, "null"},
}

func kindNamed(name string) kinds {
	for _, entry := range kindNames {
		if entry.name == name {
			return entry.kinds
		}
	}
	return 0
}

func (k kinds) names() (names []string) {
	for _, entry := range kindNames {
		if k&entry.kinds == entry.kinds {
			names = append(names, entry.name)
			k &^= entry.kinds
		}
	}
	return names
}

func (k kinds) String() string { return strings.Join(k.names(), " or ") }

func kindOf(v any) kinds {
	switch v := v.(type) {
	case map[string]any:
		return kindObject
	case []any:
		return kindArray
	case string:
		return kindString
	case bool:
		return kindBoolean
	case json.Number:
		if strings.ContainsAny(string(v), ".eE") {
			if _, exponent := decimal(v); exponent[0] == '-' {
				return kindFraction
			}
		}
		return kindInteger
	}
	return kindNull
}

// maxDigits limits the length and the exponent of a number in arithmetic.
const maxDigits = 1000

var errVastNumber = errors.New("a number has more than 1,000 characters or an exponent beyond 1,000")

func splitExponent(n json.Number) (mantissa, exponent string) {
	if i := strings.IndexAny(string(n), "eE"); i >= 0 {
		return string(n[:i]), string(n[i+1:])
	}
	return string(n), "0"
}

// arithmeticSize returns about how many digits n has when it is written out,
// and whether that is within the limit.
func arithmeticSize(n json.Number) (int, bool) {
	_, written := splitExponent(n)
	exponent, err := strconv.Atoi(written)
	ok := err == nil && len(n) <= maxDigits && -maxDigits <= exponent && exponent <= maxDigits
	return len(n) + max(exponent, -exponent), ok
}

// decimal returns n as signed digits without outer zeros and a power of ten,
// so that equal numbers give equal results. Nothing is multiplied out.
func decimal(n json.Number) (digits, exponent string) {
	mantissa, written := splitExponent(n)
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(mantissa, "-"), ".")
	all := strings.TrimLeft(whole+fraction, "0")
	digits = strings.TrimRight(all, "0")
	if digits == "" {
		return "0", "0"
	}
	shift := int64(len(all) - len(digits) - len(fraction))
	if mantissa[0] == '-' {
		digits = "-" + digits
	}
	if small, err := strconv.ParseInt(written, 10, 32); err == nil {
		return digits, strconv.FormatInt(small+shift, 10)
	}
	if len(written) > maxDigits {
		panic(limitError{errVastNumber})
	}
	large, _ := new(big.Int).SetString(written, 10)
	return digits, large.Add(large, big.NewInt(shift)).String()
}

// appendIdentity appends bytes that are the same for two values exactly when
// JSON Schema calls them equal.
func appendIdentity(dst []byte, v any) []byte {
	switch v := v.(type) {
	case map[string]any:
		dst = append(dst, '{')
		for _, key := range slices.Sorted(maps.Keys(v)) {
			dst = appendIdentity(appendSized(dst, key), v[key])
		}
		return append(dst, '}')
	case []any:
		dst = append(dst, '[')
		for _, item := range v {
			dst = appendIdentity(dst, item)
		}
		return append(dst, ']')
	case string:
		return appendSized(dst, v)
	case json.Number:
		digits, exponent := decimal(v)
		return appendSized(appendSized(append(dst, '#'), digits), exponent)
	case bool:
		return strconv.AppendBool(dst, v)
	}
	return append(dst, 'n')
}

func appendSized(dst []byte, text string) []byte {
	return append(append(strconv.AppendInt(dst, int64(len(text)), 10), ':'), text...)
}
