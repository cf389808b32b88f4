package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

const maxDepth = 512

// A decoder builds the tree that the validator wants, in one pass.
type decoder struct {
	strict bool // refuse a key that is repeated with an unequal value

	values int // how many the last tree has
	depth  int // how deep it is

	limit  int
	input  bytes.Buffer
	tokens jsontext.Decoder
}

func (d *decoder) decode(raw []byte, depthLimit int) (any, error) {
	d.values, d.depth, d.limit = 0, 0, depthLimit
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
	depth++
	if depth > d.limit {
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
		key := rawjson.Value(name).Text()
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
		return rawjson.Value(raw).Text(), nil
	case 't', 'f':
		return raw[0] == 't', nil
	case 'n':
		return nil, nil
	}
	return json.Number(raw), nil
}
