package responses

import (
	"bytes"
	"hash/maphash"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A digest tells whether a later view of a long call says what its deltas did, without
// unescaping a copy of it. Its seed is random, so no upstream can aim at a collision.
type digest struct {
	hash   maphash.Hash
	length int
}

func (d *digest) add(text []byte) {
	_, _ = d.hash.Write(text) // it never fails
	d.length += len(text)
}

// matches reports whether v is a long string of the text that was added. A false may be mistaken, and costs only the copy.
func (d *digest) matches(v rawjson.Value) bool {
	if d.length < core.MaxPiece || !v.IsString() {
		return false
	}
	var stated digest
	stated.hash.SetSeed(d.hash.Seed())
	var quoted rawjson.Value
	var text []byte
	for rest := []byte(v[1 : len(v)-1]); len(rest) > 0; {
		n := wholeEscapes(rest, core.MaxPiece)
		quoted = append(append(append(quoted[:0], '"'), rest[:n]...), '"')
		text, rest = quoted.AppendText(text[:0]), rest[n:]
		stated.add(text)
	}
	return stated.length == d.length && stated.hash.Sum64() == d.hash.Sum64()
}

// wholeEscapes returns a length near size at which the inside of a JSON string can be cut. Two halves of a character stay together.
func wholeEscapes(inner []byte, size int) (n int) {
	size = min(size, len(inner))
	for n < size {
		i := bytes.IndexByte(inner[n:size], '\\')
		if i < 0 {
			return size
		}
		n += i + escapeLength(inner[n+i:])
	}
	return n
}

func escapeLength(text []byte) int {
	const short, long = len(`\n`), len(`\u0000`)
	switch {
	case text[1] != 'u':
		return short
	case text[2]|0x20 == 'd' && bytes.IndexByte([]byte("89abAB"), text[3]) >= 0 && bytes.HasPrefix(text[long:], []byte(`\u`)):
		return 2 * long
	}
	return long
}
