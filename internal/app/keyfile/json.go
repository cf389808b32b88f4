package keyfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// jsonFormat is JSON with comments and trailing commas.
type jsonFormat struct{}

// parseJSON returns the syntax of a file, and its object. A blank file is an empty object.
func parseJSON(text []byte) (hujson.Value, *hujson.Object, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte("{}\n")
	}
	// hujson wants a line ending after a last comment.
	doc, err := hujson.Parse(append(slices.Clone(text), '\n'))
	if err != nil {
		return doc, nil, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	doc.AfterExtra = doc.AfterExtra[:len(doc.AfterExtra)-1]
	object, ok := doc.Value.(*hujson.Object)
	if !ok {
		return doc, nil, errors.New("it holds no JSON object")
	}
	return doc, object, nil
}

func (jsonFormat) parse(text []byte) (tree Tree, err error) {
	doc, _, err := parseJSON(text)
	if err != nil {
		return nil, err
	}
	doc.AfterExtra = nil
	doc.Standardize()
	err = json.Unmarshal(doc.Pack(), &tree)
	return tree, err
}

// member returns the index of the member that counts, which is the last of its name, or -1.
func member(object *hujson.Object, name string) int {
	for i, m := range slices.Backward(object.Members) {
		if m.Name.Value.(hujson.Literal).String() == name {
			return i
		}
	}
	return -1
}

func (jsonFormat) set(text []byte, key []string, value string) ([]byte, error) {
	doc, object, err := parseJSON(text)
	if err != nil {
		return nil, err
	}
	step := "  "
	if len(object.Members) > 0 {
		first := object.Members[0].Name.BeforeExtra
		step = cmp.Or(string(first[len(bytes.TrimRight(first, " \t")):]), step)
	}
	for depth, name := range key {
		if member(object, name) < 0 {
			addMember(object, name, newline(text)+strings.Repeat(step, depth), step)
		}
		slot := &object.Members[member(object, name)].Value
		inner, isObject := slot.Value.(*hujson.Object)
		switch {
		case depth == len(key)-1:
			slot.Value = hujson.String(value)
		case !isObject:
			return nil, fmt.Errorf("%s is not an object", name)
		}
		object = inner
	}
	return doc.Pack(), nil
}

// addMember adds an empty object at the end. margin starts a line at the level of the closing brace.
func addMember(object *hujson.Object, name, margin, step string) {
	added := hujson.ObjectMember{
		// Comments before the brace stay with the member that they followed.
		Name:  hujson.Value{BeforeExtra: hujson.Extra(strings.TrimRight(string(object.AfterExtra), " \t\r\n") + margin + step), Value: hujson.String(name)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: &hujson.Object{}},
	}
	if n := len(object.Members); n > 0 && object.Members[n-1].Value.AfterExtra != nil {
		added.Value.AfterExtra = hujson.Extra{} // which is how hujson keeps a trailing comma
	}
	object.Members, object.AfterExtra = append(object.Members, added), hujson.Extra(margin)
}

func (jsonFormat) remove(text []byte, key []string) ([]byte, error) {
	doc, object, err := parseJSON(text)
	if err != nil {
		return nil, err
	}
	removeMember(object, key)
	return doc.Pack(), nil
}

// removeMember also removes the objects that are left with nothing in them.
func removeMember(object *hujson.Object, key []string) {
	i := member(object, key[0])
	if i < 0 {
		return
	}
	gone := object.Members[i]
	if len(key) > 1 {
		inner, ok := gone.Value.Value.(*hujson.Object)
		if !ok {
			return
		}
		removeMember(inner, key[1:])
		if len(inner.Members) > 0 || len(bytes.TrimSpace(inner.AfterExtra)) > 0 {
			return
		}
	}
	object.Members = slices.Delete(object.Members, i, i+1)
	next := &object.AfterExtra
	if i < len(object.Members) {
		next = &object.Members[i].Name.BeforeExtra
	} else if i > 0 && gone.Value.AfterExtra != nil && object.Members[i-1].Value.AfterExtra == nil {
		object.Members[i-1].Value.AfterExtra = hujson.Extra{} // the trailing comma
	}
	comments := bytes.TrimRight(gone.Name.BeforeExtra, " \t\r\n")
	if !bytes.Contains(*next, []byte("\n")) && len(comments) > 0 {
		comments = gone.Name.BeforeExtra
	}
	*next = slices.Concat(comments, *next)
}
