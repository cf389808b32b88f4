package core

import (
	"bytes"
	"iter"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A Body is a request's body. It is the largest thing that an open turn keeps, and few
// turns need it again, so it can be packed away until one does. It is safe for
// concurrent use. A nil Body is empty.
type Body struct {
	size, start, end int // the JSON object is plain[start:end]
	outline          rawjson.Outline

	mu            sync.Mutex // guards the fields below, of which one is nil
	plain, packed []byte
}

// Bodies of other sizes are not packed: a smaller one is not worth it, and a larger one would hold up its stream.
const (
	MinPacked = 16 << 10
	maxPacked = 2 << 20
)

// NewBody returns the Body that came as text, which it keeps.
func NewBody(text []byte) *Body {
	const space = " \t\r\n"
	start := len(text) - len(bytes.TrimLeft(bytes.TrimPrefix(text, []byte("\ufeff")), space))
	return &Body{size: len(text), start: start, end: max(start, len(bytes.TrimRight(text, space))), plain: text}
}

// Len returns the length of Text.
func (b *Body) Len() int {
	if b == nil {
		return 0
	}
	return b.size
}

// Text returns the body as it came.
func (b *Body) Text() []byte {
	if b == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.packed != nil {
		plain, err := s2.Decode(nil, b.packed)
		if err != nil {
			panic(err) // these are our own bytes
		}
		b.plain, b.packed = plain, nil
	}
	return b.plain
}

// JSON returns Text without a byte order mark or surrounding space.
func (b *Body) JSON() []byte {
	if b == nil {
		return nil
	}
	return b.Text()[b.start:b.end]
}

// Validate reports whether JSON is one valid object. It is called before the Body is shared.
func (b *Body) Validate() (ok bool) {
	b.outline, ok = rawjson.ParseOutline(b.JSON())
	return ok
}

// Members yields the members of JSON, which must be valid. After Validate it need not read them to find their ends.
func (b *Body) Members() iter.Seq2[[]byte, rawjson.Value] { return b.outline.Members(b.JSON()) }

var packBuffers = sync.Pool{New: func() any { return new([]byte) }}

// Pack compresses the body if that frees a quarter of its memory, and reports whether it did.
func (b *Body) Pack() bool {
	if b.Len() < MinPacked || b.Len() > maxPacked {
		return false
	}
	text, buffer := b.Text(), packBuffers.Get().(*[]byte)
	defer packBuffers.Put(buffer)
	*buffer = s2.Encode((*buffer)[:cap(*buffer)], text)
	if len(*buffer) > b.Len()*3/4 {
		return false
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.plain, b.packed = nil, slices.Clone(*buffer)
	return true
}
