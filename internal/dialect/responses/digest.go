package responses

import (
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
	for text := range v.TextPieces() {
		stated.add(text)
	}
	return stated.length == d.length && stated.hash.Sum64() == d.hash.Sum64()
}
