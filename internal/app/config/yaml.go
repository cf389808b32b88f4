package config

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

const (
	maxFileBytes = 256 << 10
	maxValues    = 100_000 // after aliases are expanded
)

// A yamlReader turns the syntax tree of one file into nodes.
type yamlReader struct {
	name   string
	from   *source
	values int
}

func parseYAML(name string, data []byte, from *source) (*node, error) {
	r := &yamlReader{name: name, from: from}
	var documents []yaml.Node
	// The parser reads YAML 1.2, but refuses a file that says so.
	data = bytes.Replace(data, []byte("%YAML 1.2"), []byte("%YAML 1.1"), 1)
	err := yaml.Load(data, &documents, yaml.WithAllDocuments())
	if syntax, ok := errors.AsType[*yaml.LoadError](err); ok && syntax.Mark.Line > 0 {
		return nil, r.at(syntax.Mark.Line).errorf(
			"%s; look for tabs, no-break spaces, ``` lines, or a value with * or a colon that needs quotes", syntax.Message)
	} else if err != nil {
		return nil, fmt.Errorf("%s is not YAML in UTF-8: %w", name, err)
	}
	root := r.at(1)
	for _, document := range documents {
		body, err := r.read(document.Content[0])
		switch {
		case err != nil:
			return nil, err
		case root.kind == kindEmpty:
			root = body
		case body.kind != kindEmpty:
			return nil, body.errorf("a second YAML document starts here; remove the --- line above, or this part")
		}
	}
	return root, nil
}

func (r *yamlReader) at(line int) *node {
	return &node{where: fmt.Sprintf("%s:%d", r.name, line), from: r.from}
}

func (r *yamlReader) read(tree *yaml.Node) (*node, error) {
	n := r.at(tree.Line)
	r.values++
	switch {
	case r.values > maxValues:
		return nil, n.errorf("the file holds more than %d values", maxValues)
	case tree.Kind == yaml.AliasNode:
		return r.read(tree.Alias)
	case tree.Style&yaml.TaggedStyle != 0 && tree.Tag != "!!str":
		return nil, n.errorf("YAML tags are not supported; put quotes around a value that starts with !")
	case tree.Tag == "!!null":
		return n, nil
	case tree.Style == 0 && strings.IndexAny(tree.Value, "“”‘’\u00a0") == 0:
		return nil, n.errorf("YAML reads curly quotes and no-break spaces as letters; type straight quotes and plain spaces")
	case tree.Kind == yaml.ScalarNode:
		return n.expanded(tree.Value), nil
	}
	var children []*node
	for _, child := range tree.Content {
		child, err := r.read(child)
		if err != nil {
			return nil, err
		}
		children = append(children, child)
	}
	if tree.Kind == yaml.MappingNode {
		err := n.setEntries(children)
		r.values += len(n.entries) // merged entries are copies
		return n, err
	}
	n.kind, n.items = kindList, children
	return n, nil
}

// setEntries makes n a mapping of keys and values that alternate. YAML's merge
// key, <<, adds the entries of other mappings whose keys n does not have.
func (n *node) setEntries(children []*node) error {
	n.kind = kindMap
	var merged []*node
	given := map[string]bool{}
	for i := 0; i < len(children); i += 2 {
		if key, value := children[i], children[i+1]; key.text == "<<" {
			merged = append(merged, value.list(nil)...)
		} else {
			n.entries, given[fold(key.text)] = append(n.entries, entry{key, value}), true
		}
	}
	for _, other := range merged {
		if other.kind != kindMap {
			return other.errorf("<< takes a mapping, or a list of them")
		}
		for _, e := range other.entries {
			if !given[fold(e.key.text)] {
				n.entries, given[fold(e.key.text)] = append(n.entries, e), true
			}
		}
	}
	return nil
}

var reference = regexp.MustCompile(`\$\$\{|\$\{[^}]*\}`)

// expanded returns text as a value at n's place, with each ${NAME} replaced by that variable, and $${ by ${.
func (n *node) expanded(text string) *node {
	var unset error
	value := n.withText(reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$${" {
			return "${"
		}
		name := match[2 : len(match)-1]
		value := n.from.variable(name)
		if value == "" {
			unset = n.errorf("the variable %q is not set; export it, or write $${ for a plain ${", name)
		}
		return value
	}))
	if value.text == "" && unset == nil {
		return n
	}
	value.unset = unset
	return value
}
