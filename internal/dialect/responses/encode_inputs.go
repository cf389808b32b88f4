package responses

import (
	"bytes"
	"crypto/rand"
	"slices"
	"strconv"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// inputs keeps each call's input once. The wire states it four times, inside objects that are edited
// several times over, so those hold a short stand-in, which is replaced as they are written.
type inputs struct {
	mark   []byte          // the start of every stand-in, which no upstream can guess
	values []rawjson.Value // as JSON strings
	piece  rawjson.Value   // the delta that is being written
}

// pieceNumber is the number of the stand-in for inputs.piece.
const pieceNumber = -1

// add keeps an input and returns its stand-in, and dst with room for all its views.
func (in *inputs) add(dst, text []byte, streams bool) ([]byte, rawjson.Value) {
	if in.mark == nil {
		in.mark = []byte(`"` + rand.Text())
	}
	value := rawjson.String(text)
	in.values = append(in.values, value)
	room := len(value) + 2<<10
	if streams {
		room = 4*room + room/64 // the deltas have frames too
	}
	return slices.Grow(dst, room), in.standIn(len(in.values) - 1)
}

func (in *inputs) standIn(number int) rawjson.Value {
	return append(strconv.AppendInt(slices.Clip(in.mark), int64(number), 10), '"')
}

// expand appends text with its stand-ins replaced.
func (in *inputs) expand(dst, text []byte) []byte {
	for in.mark != nil {
		before, rest, found := bytes.Cut(text, in.mark)
		if !found {
			break
		}
		digits, after, _ := bytes.Cut(rest, []byte(`"`))
		value := in.piece
		if number := rawjson.Value(digits).IntOr(pieceNumber); number != pieceNumber {
			value = in.values[number]
		}
		dst, text = append(append(dst, before...), value...), after
	}
	return append(dst, text...)
}
