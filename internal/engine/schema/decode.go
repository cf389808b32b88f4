package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

const maxDepth = 512

// A decoder builds the tree that the validator wants, in one pass. The tree's
// strings lie in the decoder's buffer, which saves copying a large file's text
// to the heap for every call, so a tree is valid only until the next decode.
type decoder struct {
	strict bool // refuse a key that is repeated with an unequal value

	values int // how many the last tree has
	depth  int // how deep it is

	limit  int
	text   []byte
	input  bytes.Buffer
	tokens jsontext.Decoder
}

func (d *decoder) decode(raw []byte, depthLimit int) (any, error) {
	d.values, d.depth, d.limit = 0, 0, depthLimit
	d.text = slices.Grow(d.text[:0], len(raw))
	d.input = *bytes.NewBuffer(raw)
	d.tokens.Reset(&d.input, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	defer func() { // let go of raw
		d.input = bytes.Buffer{}
		d.tokens.Reset(&d.input)
	}()
	v, err := d.value(0)
	if err != nil {
		return nil, err
	}
	if _, err := d.tokens.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errors.New("text follows the JSON value")
	}
	return v, nil
}

func (d *decoder) value(depth int) (any, error) {
	d.values++
	kind := d.tokens.PeekKind()
	if kind != '{' && kind != '[' {
		return d.scalar()
	}
	if depth++; depth > d.limit {
		return nil, fmt.Errorf("JSON is nested deeper than %d", d.limit)
	}
	d.depth = max(d.depth, depth)
	if _, err := d.tokens.ReadToken(); err != nil {
		return nil, err
	}
	if kind == '{' {
		return d.object(depth)
	}
	list := []any{}
	for d.tokens.PeekKind() != ']' {
		item, err := d.value(depth)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	_, err := d.tokens.ReadToken()
	return list, err
}

func (d *decoder) object(depth int) (any, error) {
	members := map[string]any{}
	for d.tokens.PeekKind() != '}' {
		name, err := d.tokens.ReadValue()
		if err != nil {
			return nil, err
		}
		key := d.keep(rawjson.Value(name).AppendText(d.text))
		v, err := d.value(depth)
		if err != nil {
			return nil, err
		}
		if d.strict {
			if old, ok := members[key]; ok && !bytes.Equal(appendIdentity(nil, old), appendIdentity(nil, v)) {
				return nil, errors.New("a key is repeated with another value")
			}
		}
		members[key] = v
	}
	_, err := d.tokens.ReadToken()
	return members, err
}

func (d *decoder) scalar() (any, error) {
	raw, err := d.tokens.ReadValue()
	if err != nil {
		return nil, err
	}
	switch raw[0] {
	case '"':
		return d.keep(rawjson.Value(raw).AppendText(d.text)), nil
	case 't', 'f':
		return raw[0] == 't', nil
	case 'n':
		return nil, nil
	}
	return json.Number(d.keep(append(d.text, raw...))), nil
}

// keep takes the buffer with more text appended, and returns that text.
func (d *decoder) keep(grown []byte) string {
	added := grown[len(d.text):]
	d.text = grown
	return unsafe.String(unsafe.SliceData(added), len(added))
}
