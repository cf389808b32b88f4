// Package tape records a stream's bytes in little memory.
//
// Whether a turn's bytes are wanted is known only when it ends, so every open
// stream keeps them. Its lines are nearly all alike, and each is stored as its
// difference from one of the two before it. Unlike a general compressor, that
// needs no tables for each stream and almost no time.
package tape

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

const (
	maxLine  = 1 << 10 // longer lines are stored as they are
	minBlock = 1 << 10
	maxBlock = 64 << 10
)

// A Tape is a list of records: which earlier line, the lengths of the prefix and
// suffix shared with it, the length of the rest, and the rest. The zero value
// records nothing until Limit is set.
type Tape struct {
	Limit int // bytes past this many are dropped

	blocks  [][]byte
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
	t.length += len(data)
	for len(data) > 0 {
		end := bytes.IndexByte(data, '\n') + 1
		if end == 0 {
			end = len(data)
		}
		for end < len(data) && (data[end] == '\n' || data[end] == '\r') {
			end++
		}
		t.record(data[:end])
		data = data[end:]
	}
}

func (t *Tape) record(line []byte) {
	like, prefix := 0, sharedPrefix(line, t.lines[0])
	if n := sharedPrefix(line, t.lines[1]); n > prefix {
		like, prefix = 1, n
	}
	suffix := sharedSuffix(line[prefix:], t.lines[like])
	rest := line[prefix : len(line)-suffix]

	block := t.room(3*binary.MaxVarintLen32 + len(rest))
	*block = binary.AppendUvarint(*block, uint64(prefix<<1|like))
	*block = binary.AppendUvarint(*block, uint64(suffix))
	*block = append(binary.AppendUvarint(*block, uint64(len(rest))), rest...)
	t.lines.remember(line)
}

// room returns a block with space for n more bytes. Blocks never grow, so they leave no garbage.
func (t *Tape) room(n int) *[]byte {
	if last := len(t.blocks) - 1; last < 0 || cap(t.blocks[last])-len(t.blocks[last]) < n {
		size := max(n, min(max(t.stored/4, minBlock), maxBlock))
		t.blocks, t.stored = append(t.blocks, make([]byte, 0, size)), t.stored+size
	}
	return &t.blocks[len(t.blocks)-1]
}

// Bytes returns what was written, and whether the limit clipped it.
func (t *Tape) Bytes() (data []byte, clipped bool) {
	data = make([]byte, 0, t.length)
	var lines recent
	for _, block := range t.blocks {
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
	}
	return data, t.clipped
}

// Size returns the memory that the tape takes.
func (t *Tape) Size() int { return t.stored }

func sharedPrefix(a, b []byte) (n int) {
	for end := min(len(a), len(b)); n < end; n++ {
		for ; n+8 < end; n += 8 {
			if diff := binary.LittleEndian.Uint64(a[n:]) ^ binary.LittleEndian.Uint64(b[n:]); diff != 0 {
				return n + bits.TrailingZeros64(diff)/8
			}
		}
		if a[n] != b[n] {
			break
		}
	}
	return n
}

func sharedSuffix(a, b []byte) (n int) {
	for end := min(len(a), len(b)); n < end && a[len(a)-1-n] == b[len(b)-1-n]; {
		n++
	}
	return n
}
