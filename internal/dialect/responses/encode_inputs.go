package responses

import (
	"bytes"
	"crypto/rand"
	"iter"
	"slices"
	"strconv"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// inputs keeps each call's input once. The wire states it four times, inside objects that are edited several
// times over, so those hold a short stand-in. That is replaced as they are written or, for a long input, by Expand.
// Without them, a call of 10 MB takes over three times the memory.
type inputs struct {
	mark   []byte // the start of every stand-in, which no upstream can guess
	values []input
}

// An input is the inside of a JSON string.
type input struct {
	escaped []byte
	shared  bool // it is left to Expand
}

// longInput is the least length at which a stream's views share their bytes.
const longInput = 256 << 10

// add keeps a call's input, and returns it with its stand-in.
func (in *inputs) add(text []byte, streams bool) (input, rawjson.Value) {
	value := rawjson.String(text)
	whole := input{value[1 : len(value)-1], streams && len(text) >= longInput}
	return whole, in.standIn(whole)
}

func (in *inputs) standIn(value input) rawjson.Value {
	if in.mark == nil {
		in.mark = []byte(rand.Text())
	}
	in.values = append(in.values, value)
	return rawjson.String(strconv.AppendInt(slices.Clip(in.mark), int64(len(in.values)-1), 10))
}

// pieces yields stand-ins for the parts of an input, which are split between characters.
func (in *inputs) pieces(whole input) iter.Seq[rawjson.Value] {
	return func(yield func(rawjson.Value) bool) {
		for piece := range rawjson.EscapedPieces(whole.escaped, core.MaxPiece) {
			if !yield(in.standIn(input{piece, whole.shared})) {
				return
			}
		}
	}
}

// cut splits text around its first stand-in, and returns what that stands for, or nil if there is none.
func (in *inputs) cut(text []byte) (before []byte, value *input, after []byte) {
	before, rest, found := bytes.Cut(text, in.mark)
	if in.mark == nil || !found {
		return text, nil, nil
	}
	digits := bytes.IndexByte(rest, '"')
	return before, &in.values[rawjson.Value(rest[:digits]).IntOr(0)], rest[digits:]
}

// fill appends text with the stand-ins of short inputs replaced.
func (in *inputs) fill(dst, text []byte) []byte {
	for {
		before, value, after := in.cut(text)
		switch {
		case value == nil:
			return append(dst, text...)
		case value.shared:
			dst = append(dst, text[:len(text)-len(after)]...)
		default:
			dst = append(append(dst, before...), value.escaped...)
		}
		text = after
	}
}

// Expand implements [core.StandInWriter].
func (s *encoder) Expand(out []byte) (pieces [][]byte) {
	in := &s.inputs
	if !slices.ContainsFunc(in.values, func(v input) bool { return v.shared }) {
		return [][]byte{out}
	}
	for {
		before, value, after := in.cut(out)
		if value == nil {
			return append(pieces, out)
		}
		pieces, out = append(pieces, before, value.escaped), after
	}
}
