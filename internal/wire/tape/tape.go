// Package tape records a stream's bytes in little memory.
//
// Whether a turn's bytes are wanted is known only when it ends, so every open
// stream keeps them. Its lines are nearly all alike, and each is stored as its
// difference from one of the two before it. Unlike a general compressor, that
// needs no tables for each stream and almost no time. It fails where lines differ
// at both ends, as with a counter or a checksum, so full blocks are compressed as well.
package tape

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
)

const (
	maxLine  = 1 << 10 // longer lines are stored as they are
	minBlock = 1 << 10
	maxBlock = 64 << 10

	// maxStored bounds a tape's memory. No model writes enough in one reply to reach it.
	maxStored = 8 << 20
)

// A Tape is a list of records: which earlier line, the lengths of the prefix and
// suffix shared with it, the length of the rest, and the rest. The zero value
// records nothing until Limit is set.
type Tape struct {
	Limit int // bytes past this many are dropped

	full    [][]byte // compressed blocks of records
	open    []byte   // the block that is being filled
	lines   recent
	length  int
	stored  int
	clipped bool
}

// recent holds the last two short lines, newest first.
type recent [2][]byte

func (r *recent) remember(line []byte) {
	if len(line) <= maxLine {
		r[0], r[1] = append(r[1][:0], line...), r[0]
	}
}

// Write records data.
func (t *Tape) Write(data []byte) {
	if room := t.Limit - t.length; len(data) > room {
		data, t.clipped = data[:room], true
	}
	for len(data) > 0 {
		if t.stored >= maxStored {
			t.Limit, t.clipped = t.length, true
			return
		}
		end := min(len(data), maxBlock/2)
		if i := bytes.IndexByte(data[:end], '\n'); i >= 0 {
			end = i + 1
		}
		for end < len(data) && (data[end] == '\n' || data[end] == '\r') {
			end++
		}
		t.record(data[:end])
		data, t.length = data[end:], t.length+end
	}
}

func (t *Tape) record(line []byte) {
	like, prefix := 0, sharedPrefix(line, t.lines[0])
	if prefix < len(line)/2 {
		if n := sharedPrefix(line, t.lines[1]); n > prefix {
			like, prefix = 1, n
		}
	}
	suffix := sharedSuffix(line[prefix:], t.lines[like])
	rest := line[prefix : len(line)-suffix]

	t.makeRoom(3*binary.MaxVarintLen32 + len(rest))
	t.open = binary.AppendUvarint(t.open, uint64(prefix<<1|like))
	t.open = binary.AppendUvarint(t.open, uint64(suffix))
	t.open = append(binary.AppendUvarint(t.open, uint64(len(rest))), rest...)
	t.lines.remember(line)
}

var packBuffers = sync.Pool{New: func() any { return new([]byte) }}

// makeRoom gives the open block space for n more bytes. It is used again once it is compressed, so it leaves little garbage.
func (t *Tape) makeRoom(n int) {
	if cap(t.open)-len(t.open) >= n {
		return
	}
	if len(t.open) > 0 {
		buffer := packBuffers.Get().(*[]byte)
		defer packBuffers.Put(buffer)
		*buffer = s2.Encode((*buffer)[:cap(*buffer)], t.open)
		block := slices.Clone(*buffer)
		t.full, t.open, t.stored = append(t.full, block), t.open[:0], t.stored+cap(block)
	}
	if size := max(n, min(max(t.stored/4, minBlock), maxBlock)); cap(t.open) < max(n, size/2) {
		t.open, t.stored = make([]byte, 0, size), t.stored+size-cap(t.open)
	}
}

// Bytes returns what was written, and whether a limit clipped it.
func (t *Tape) Bytes() (data []byte, clipped bool) {
	data = make([]byte, 0, t.length)
	var lines recent
	var block []byte
	for _, packed := range t.full {
		block, _ = s2.Decode(block[:cap(block)], packed) // these are our own bytes
		data = replay(data, block, &lines)
	}
	return replay(data, t.open, &lines), t.clipped
}

// replay appends the lines that a block has recorded.
func replay(data, block []byte, lines *recent) []byte {
	next := func() int {
		n, size := binary.Uvarint(block)
		block = block[size:]
		return int(n)
	}
	for len(block) > 0 {
		head, suffix, n := next(), next(), next()
		like, start := lines[head&1], len(data)
		data = append(append(append(data, like[:head>>1]...), block[:n]...), like[len(like)-suffix:]...)
		block = block[n:]
		lines.remember(data[start:])
	}
	return data
}

// Len returns how many bytes Bytes would.
func (t *Tape) Len() int { return t.length }

// Size returns the memory that the tape takes.
func (t *Tape) Size() int { return t.stored }

func sharedPrefix(a, b []byte) (n int) {
	for ; len(a) >= 8 && len(b) >= 8; a, b, n = a[8:], b[8:], n+8 {
		if diff := binary.LittleEndian.Uint64(a) ^ binary.LittleEndian.Uint64(b); diff != 0 {
			return n + bits.TrailingZeros64(diff)/8
		}
	}
	for i := 0; i < len(a) && i < len(b) && a[i] == b[i]; i++ {
		n++
	}
	return n
}

func sharedSuffix(a, b []byte) (n int) {
	for ; len(a) >= 8 && len(b) >= 8; a, b, n = a[:len(a)-8], b[:len(b)-8], n+8 {
		if diff := binary.LittleEndian.Uint64(a[len(a)-8:]) ^ binary.LittleEndian.Uint64(b[len(b)-8:]); diff != 0 {
			return n + bits.LeadingZeros64(diff)/8
		}
	}
	for i := 1; i <= len(a) && i <= len(b) && a[len(a)-i] == b[len(b)-i]; i++ {
		n++
	}
	return n
}
