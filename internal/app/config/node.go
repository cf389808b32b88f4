package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A node is a value as it was given, from any source. Scalars stay text until
// the setting that they belong to reads them, so 007, "7" and no mean what the
// setting says and not what YAML would guess.
type node struct {
	kind    kind
	text    string
	items   []*node
	entries []entry
	unset   error // the text refers to a variable that is not set

	where string // a flag, a variable, or file:line
	from  *source
}

type kind int

const (
	kindEmpty kind = iota // a key with nothing after it, which counts as not given
	kindScalar
	kindList
	kindMap
)

type entry struct {
	key   *node
	value *node
}

// A source is what the values from one place have in common.
type source struct {
	dir string // relative paths start here
	*loader
}

// A placedError already says where the mistake is.
type placedError struct{ error }

func isPlaced(err error) bool { return errors.As(err, new(placedError)) }

func (n *node) errorf(format string, args ...any) error {
	return placedError{fmt.Errorf("%s: %w", n.where, fmt.Errorf(format, args...))}
}

// withText returns a scalar from the same place as n.
func (n *node) withText(text string) *node {
	return &node{kind: kindScalar, text: strings.TrimSpace(text), where: n.where, from: n.from}
}

// list returns the items of a list, or n alone. Scalars are cut up by split.
func (n *node) list(split func(string) []string) (items []*node) {
	whole := n.items
	if n.kind != kindList {
		whole = []*node{n}
	}
	for _, item := range whole {
		switch {
		case item.kind == kindScalar && split != nil:
			for _, part := range split(item.text) {
				if part := item.withText(part); part.text != "" {
					items = append(items, part)
				}
			}
		case item.kind != kindEmpty:
			items = append(items, item)
		}
	}
	return items
}

// find returns the first node at or under n that matches, or nil.
func (n *node) find(match func(*node) bool) *node {
	if match(n) {
		return n
	}
	below := slices.Clone(n.items)
	for _, e := range n.entries {
		below = append(below, e.key, e.value)
	}
	for _, child := range below {
		if found := child.find(match); found != nil {
			return found
		}
	}
	return nil
}

// byKey checks the keys of a mapping against fields, and returns the value given for each.
func (n *node) byKey(fields []field) (map[string]*node, error) {
	var keys []string
	for _, f := range fields {
		keys = append(keys, f.key)
	}
	if n.kind != kindMap && n.kind != kindEmpty {
		return nil, n.errorf("expected lines of the form \"key: value\", with keys such as %s", strings.Join(keys[1:4], ", "))
	}
	values, seen := map[string]*node{}, map[string]*node{}
	for _, e := range n.entries {
		i := slices.IndexFunc(keys, func(key string) bool { return fold(key) == fold(e.key.text) })
		if i < 0 {
			hint := cmp.Or(didYouMean(e.key.text, keys), "; the keys here are "+strings.Join(keys, ", "))
			return nil, e.key.errorf("unknown key %q%s", e.key.text, hint)
		}
		if first := seen[keys[i]]; first != nil {
			return nil, e.key.errorf("%s is given twice, first at %s; keep one", keys[i], first.where)
		}
		seen[keys[i]] = e.key
		if e.value.kind != kindEmpty {
			values[keys[i]] = e.value
		}
	}
	return values, nil
}

// decode sets fields from a mapping, and returns the values that it gave.
func (n *node) decode(fields []field) (map[string]*node, error) {
	values, err := n.byKey(fields)
	if err != nil {
		return nil, err
	}
	for _, f := range fields {
		if err := f.apply(values[f.key]); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// apply sets f from n, which may be nil.
func (f field) apply(n *node) error {
	if n == nil {
		return nil
	}
	if broken := n.find(func(n *node) bool { return n.unset != nil }); broken != nil {
		return broken.unset
	}
	err := f.set(n)
	switch {
	case err == nil || isPlaced(err):
		return err
	case n.where == "--"+f.flag() || n.where == f.variable():
		return n.errorf("%w", err)
	}
	return n.errorf("%s: %w", f.key, err)
}
