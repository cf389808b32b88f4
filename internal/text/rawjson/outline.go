package rawjson

import (
	"bytes"
	"iter"

	"github.com/go-json-experiment/json/jsontext"
)

// An Outline has the places of an object's keys and values, in turn. Finding them
// while the object is validated saves a second pass over a long one.
type Outline []span

type span struct{ from, to int }

// maxOutlined bounds an Outline, which could otherwise outweigh an object of tiny members.
const maxOutlined = 256

// ParseOutline reports whether text, which has no surrounding space, is one valid object.
// The Outline is nil if the object has very many members, or none.
func ParseOutline(text []byte) (o Outline, ok bool) {
	if !Value(text).IsObject() {
		return nil, false
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), lenient...) // it reads a Buffer in place
	_, _ = decoder.ReadToken()                                        // the brace is there
	for decoder.PeekKind() != '}' {
		if len(o) == maxOutlined {
			_, ok = Parse(text)
			return nil, ok
		}
		v, err := decoder.ReadValue()
		if err != nil {
			return nil, false
		}
		end := int(decoder.InputOffset())
		o = append(o, span{end - len(v), end})
	}
	_, err := decoder.ReadToken()
	return o, err == nil && int(decoder.InputOffset()) == len(text)
}

// Members is Value.Members for the object that o outlines.
func (o Outline) Members(object Value) iter.Seq2[[]byte, Value] {
	if o == nil {
		return object.Members()
	}
	return func(yield func([]byte, Value) bool) {
		for i := 0; i < len(o); i += 2 {
			if !yield(object[o[i].from:o[i].to].Bytes(), object[o[i+1].from:o[i+1].to]) {
				return
			}
		}
	}
}
