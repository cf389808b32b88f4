package keyfile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

type tomlFormat struct{}

func (tomlFormat) parse(text []byte) (Tree, error) {
	var tree map[string]any
	err := toml.Unmarshal(text, &tree)
	if placed, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := placed.Position()
		return nil, fmt.Errorf("line %d, column %d: %s", line, column, strings.TrimPrefix(err.Error(), "toml: "))
	}
	return tree, err
}

// A tomlPlace is where a key is, or where it belongs.
type tomlPlace struct {
	value *unstable.Range // of the key's string, if it has one
	line  int             // the offset at which to add it
	depth int             // how much of the key the table at that offset gives
}

func findTOML(text []byte, key []string) (tomlPlace, error) {
	var place tomlPlace
	var parser unstable.Parser
	var table []string
	parser.Reset(text)
	for parser.NextExpression() {
		node := parser.Expression()
		if node.Kind == unstable.KeyValue {
			place.match(node, table, key)
			continue
		}
		var end int
		table, end = tomlKey(node)
		if len(table) > place.depth && len(table) < len(key) && slices.Equal(table, key[:len(table)]) {
			place.line, place.depth = lineEnd(text, end), len(table)
		}
	}
	return place, parser.Error()
}

// match looks for key in a key and value that stand in a table.
func (p *tomlPlace) match(pair *unstable.Node, table, key []string) {
	name, _ := tomlKey(pair)
	name = slices.Concat(table, name)
	switch value := pair.Value(); {
	case value.Kind == unstable.String && slices.Equal(name, key):
		p.value = new(value.Raw)
	case value.Kind == unstable.InlineTable:
		for members := value.Children(); members.Next(); {
			p.match(members.Node(), name, key)
		}
	}
}

func tomlKey(node *unstable.Node) (key []string, end int) {
	for parts := node.Key(); parts.Next(); {
		part := parts.Node()
		key, end = append(key, string(part.Data)), int(part.Raw.Offset+part.Raw.Length)
	}
	return key, end
}

var bareKey = regexp.MustCompile(`^[\w-]+$`)

func (tomlFormat) set(text []byte, key []string, value string) ([]byte, error) {
	place, err := findTOML(text, key)
	if err != nil {
		return nil, err
	}
	if at := place.value; at != nil {
		return splice(text, int(at.Offset), int(at.Offset+at.Length), strconv.Quote(value)), nil
	}
	parts := slices.Clone(key[place.depth:])
	for i, part := range parts {
		if !bareKey.MatchString(part) {
			parts[i] = strconv.Quote(part)
		}
	}
	if place.line == 0 && strings.HasPrefix(string(text), "#:schema") { // editors look for it on the first line
		place.line = lineEnd(text, 0)
	}
	return insertLine(text, place.line, strings.Join(parts, ".")+" = "+strconv.Quote(value)), nil
}

func (tomlFormat) remove(text []byte, key []string) ([]byte, error) {
	place, err := findTOML(text, key)
	if err != nil || place.value == nil {
		return text, err
	}
	return removeLine(text, int(place.value.Offset), int(place.value.Offset+place.value.Length)), nil
}
