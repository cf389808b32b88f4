package credential

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"slices"
)

// A model that repeats a key streams it a few characters at a time. The pieces stand under
// one name and index in successive frames, whatever the dialect. Frames may be damaged,
// so they are searched for members rather than parsed.

// minStart is how much of a secret gives it away. A stream may break off before its end.
const minStart = 16

// Overwrite puts asterisks over the secrets in the frames of one body, in place,
// and reports whether it found any.
func (s Secrets) Overwrite(frames ...[]byte) (found bool) {
	var b body
	for _, frame := range frames {
		if sealed(frame) {
			b.sealed = append(b.sealed, frame)
		}
		b.read(frame)
	}
	for _, lane := range b.lanes {
		found = s.overwrite(lane) || found
	}
	if found {
		for _, w := range slices.Backward(b.wrapped) {
			base64.StdEncoding.Encode(w.text, w.plain)
		}
	}
	for _, frame := range frames {
		found = s.overwrite([][]byte{frame}) || found
	}
	for _, frame := range b.sealed {
		reseal(frame)
	}
	return found
}

func reseal(frame []byte) {
	end := len(frame) - crc32.Size
	binary.BigEndian.PutUint32(frame[end:], crc32.ChecksumIEEE(frame[:end]))
}

// payload returns what lies between a sealed frame's headers and its checksum.
func payload(frame []byte) []byte {
	const prelude = 12 // the frame's length, the headers' length, and their own checksum
	end := len(frame) - crc32.Size
	if end < prelude {
		return nil
	}
	return frame[min(prelude+int(binary.BigEndian.Uint32(frame[4:])), end):end]
}

// sealed reports whether a frame ends in its checksum, as Bedrock's do.
func sealed(frame []byte) bool {
	end := len(frame) - crc32.Size
	return end > 0 && binary.BigEndian.Uint32(frame[end:]) == crc32.ChecksumIEEE(frame[:end])
}

// overwrite hides the secrets in the text that pieces make together.
func (s Secrets) overwrite(pieces [][]byte) (found bool) {
	text := pieces[0]
	if len(pieces) > 1 {
		text = slices.Concat(pieces...)
	}
	for _, secret := range s {
		found = blank(text, secret) || found
	}
	for i := 0; found && i < len(pieces); i++ {
		text = text[copy(pieces[i], text):]
	}
	return found
}

// A body holds slices of its frames.
type body struct {
	lanes   [][][]byte // each is the strings that may continue one another
	places  map[string]int
	wrapped []wrapped
	sealed  [][]byte
}

// A wrapped event is one that Bedrock sends in base64.
type wrapped struct{ text, plain []byte }

func (b *body) read(frame []byte) {
	const mostIndexes = 32 // bytes; a frame with more is a document, which splits nothing
	var indexes []byte
	members(frame, func(name, value []byte, isString bool) {
		if !isString && len(indexes) < mostIndexes && bytes.HasSuffix(name, []byte("ndex")) {
			indexes = append(append(indexes, ' '), value[:min(len(value), mostIndexes)]...)
		}
	})
	members(frame, func(name, value []byte, isString bool) {
		if !isString || len(value) == 0 {
			return
		}
		if string(name) == "bytes" {
			if plain, err := base64.StdEncoding.AppendDecode(nil, value); err == nil {
				b.wrapped = append(b.wrapped, wrapped{value, plain})
				b.read(plain)
				return
			}
		}
		b.add(string(name), value) // some servers number only a call's first piece
		if len(indexes) > 0 {
			b.add(string(name)+string(indexes), value)
		}
	})
}

func (b *body) add(lane string, piece []byte) {
	at, ok := b.places[lane]
	if !ok {
		if b.places == nil {
			b.places = map[string]int{}
		}
		at, b.lanes = len(b.lanes), append(b.lanes, nil)
		b.places[lane] = at
	}
	b.lanes[at] = append(b.lanes[at], piece)
}

// members visits each JSON member in text, with a string's contents as they are spelled or a number's digits.
func members(text []byte, visit func(name, value []byte, isString bool)) {
	for {
		before, after, ok := bytes.Cut(text, []byte(`":`))
		if !ok {
			return
		}
		name := before[bytes.LastIndexByte(before, '"')+1:]
		after = bytes.TrimLeft(after, " ")
		contents, isString := bytes.CutPrefix(after, []byte(`"`))
		end := len(contents) - len(bytes.TrimLeft(contents, "0123456789"))
		if isString {
			end = stringLength(contents)
		}
		visit(name, contents[:end], isString)
		text = contents[end:]
	}
}

// stringLength returns the length of a JSON string's contents, given what follows its opening quote.
func stringLength(text []byte) (n int) {
	for ; n < len(text) && text[n] != '"'; n++ {
		if text[n] == '\\' {
			n++
		}
	}
	return min(n, len(text))
}
