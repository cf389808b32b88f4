package args

import (
	"bytes"
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"strconv"
)

// Equal reports whether a and b are the same JSON value, of any type. Key
// order, spacing and the spelling of strings and numbers do not count; numbers
// are compared exactly. It is false if either is not JSON or repeats a key with
// unequal values.
func Equal(a, b []byte) bool {
	v := newValues()
	x, ok := v.parse(a)
	if !ok {
		return false
	}
	y, ok := v.parse(b)
	return ok && x == y
}

// same is Equal for text that is known to be JSON, and often identical.
func same(a, b []byte) bool { return bytes.Equal(a, b) || Equal(a, b) }

// An id stands for a JSON value: within one values, equal values have equal ids.
type id uint32

// values numbers each distinct value it is shown. A container is described by
// its children's ids, so no byte is compared again at each level of nesting.
type values struct {
	ids map[string]id
	// forms holds, by id, a type byte and then: a string's decoded bytes, a
	// number's canonical spelling, a literal, an array's element ids, or an
	// object's key and value ids in the order of the key ids.
	forms []string
	buf   []byte
}

// The type bytes of forms.
const (
	formString  = 's'
	formNumber  = 'n'
	formLiteral = 'l'
	formArray   = 'a'
	formObject  = 'o'
)

// A container holds the finished children of an open object or array.
type container struct {
	items   []id
	members map[id]id // nil in an array
	key     id        // the last key read, and where
	keyAt   int
}

func newValues() *values { return &values{ids: map[string]id{}} }

// parse returns the id of text if that is exactly one JSON value.
func (v *values) parse(text []byte) (id, bool) {
	s := newScanner(text, math.MaxInt)
	value, _ := v.read(&s)
	return value, s.done && s.loose.State == Whole && skipSpace(text, s.pos) == len(text)
}

// read runs s to its end, and returns the value's id or else the containers
// left open. A key repeated with unequal values becomes the scanner's fault.
func (v *values) read(s *scanner) (value id, open []container) {
	for s.next() && s.loose.State == Whole {
		switch s.tok.kind {
		case kindOpen:
			open = append(open, container{})
			if s.top().object {
				open[len(open)-1].members = map[id]id{}
			}
			continue
		case kindKey:
			c := &open[len(open)-1]
			c.key, c.keyAt = v.scalar(kindString, s.raw()), s.tok.start
			continue
		case kindClose:
			value, open = v.container(open[len(open)-1]), open[:len(open)-1]
		default:
			value = v.scalar(s.tok.kind, s.raw())
		}
		if len(open) > 0 && !open[len(open)-1].add(value) {
			s.fail(open[len(open)-1].keyAt, "a key is repeated with a different value")
		}
	}
	return value, open
}

func (c *container) add(value id) bool {
	if c.members == nil {
		c.items = append(c.items, value)
		return true
	}
	earlier, repeated := c.members[c.key]
	c.members[c.key] = value
	return !repeated || earlier == value
}

func (v *values) scalar(k kind, raw []byte) id {
	switch k {
	case kindString:
		v.buf = appendUnescaped(append(v.buf[:0], formString), unquoted(raw))
	case kindNumber:
		v.buf = appendCanonicalNumber(append(v.buf[:0], formNumber), raw)
	default:
		v.buf = append(append(v.buf[:0], formLiteral), raw...)
	}
	return v.intern()
}

func (v *values) container(c container) id {
	v.buf = append(v.buf[:0], formArray)
	if c.members != nil {
		v.buf[0] = formObject
		for _, key := range slices.Sorted(maps.Keys(c.members)) {
			c.items = append(c.items, key, c.members[key])
		}
	}
	for _, item := range c.items {
		v.buf = binary.LittleEndian.AppendUint32(v.buf, uint32(item))
	}
	return v.intern()
}

// children undoes container. It reports false for a scalar.
func (v *values) children(value id) (c container, ok bool) {
	form := v.forms[value]
	if form[0] != formArray && form[0] != formObject {
		return c, false
	}
	for packed := range slices.Chunk([]byte(form[1:]), 4) {
		c.items = append(c.items, id(binary.LittleEndian.Uint32(packed)))
	}
	if form[0] == formArray {
		return c, true
	}
	members := map[id]id{}
	for pair := range slices.Chunk(c.items, 2) {
		members[pair[0]] = pair[1]
	}
	return container{members: members}, true
}

// intern returns the id of the form in v.buf.
func (v *values) intern() id {
	value, ok := v.ids[string(v.buf)]
	if !ok {
		form := string(v.buf)
		value = id(len(v.forms))
		v.ids[form], v.forms = value, append(v.forms, form)
	}
	return value
}

// appendCanonicalNumber spells a number as its significant digits and a power
// of ten.
func appendCanonicalNumber(dst, raw []byte) []byte {
	var exponent []byte
	if e := bytes.IndexAny(raw, "eE"); e >= 0 {
		raw, exponent = raw[:e], raw[e+1:]
	}
	raw, negative := bytes.CutPrefix(raw, []byte("-"))
	integer, fraction, _ := bytes.Cut(raw, []byte("."))
	digits := bytes.TrimLeft(slices.Concat(integer, fraction), "0")
	significant := bytes.TrimRight(digits, "0")
	if len(significant) == 0 {
		return append(dst, '0')
	}
	if negative {
		dst = append(dst, '-')
	}
	dst = append(append(dst, significant...), 'e')
	return appendSum(dst, exponent, int64(len(digits)-len(significant)-len(fraction)))
}

// appendSum appends a written exponent plus shift. The exponent may have a
// million digits, which math/big would take quadratic time to parse.
func appendSum(dst, exponent []byte, shift int64) []byte {
	negative := bytes.HasPrefix(exponent, []byte("-"))
	digits := bytes.TrimLeft(exponent, "+-0")
	if len(digits) <= 18 {
		var n int64
		for _, c := range digits {
			n = n*10 + int64(c-'0')
		}
		if negative {
			n = -n
		}
		return strconv.AppendInt(dst, n+shift, 10)
	}
	// No text is long enough for shift to change the sign of this exponent.
	if negative {
		dst, shift = append(dst, '-'), -shift
	}
	sum := append([]byte{'0'}, digits...)
	for i := len(sum) - 1; shift != 0; i-- {
		shift += int64(sum[i] - '0')
		digit := (shift%10 + 10) % 10
		sum[i], shift = '0'+byte(digit), (shift-digit)/10
	}
	return append(dst, bytes.TrimLeft(sum, "0")...)
}
