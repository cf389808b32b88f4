package config

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

const (
	maxFileBytes = 256 << 10
	maxDepth     = 32
	maxKeys      = 5000    // the parser takes quadratic time over the keys of one mapping
	maxValues    = 100_000 // after aliases are expanded
)

// A yamlReader turns the syntax tree of one file into nodes.
type yamlReader struct {
	name    string
	from    *source
	anchors map[string]anchor
	values  int
}

type anchor struct {
	*node
	values int
}

func parseYAML(name string, data []byte, from *source) (*node, error) {
	r := &yamlReader{name: name, from: from, anchors: map[string]anchor{}}
	if !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return nil, fmt.Errorf("%s is not UTF-8 text; save it as UTF-8", name)
	}
	tokens := lexer.Tokenize(normalize(string(data)))
	if err := r.checkShape(tokens); err != nil {
		return nil, err
	}
	// Duplicates are found later, where two spellings of a key are known to be one.
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		return nil, r.at(syntax.GetToken()).errorf("%s%s", syntax.GetMessage(), syntaxHint(syntax.GetToken()))
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	for _, doc := range file.Docs {
		if doc.Body != nil && doc.Body.Type() != ast.DirectiveType {
			return r.read(doc.Body)
		}
	}
	return &node{where: name, from: from}, nil
}

var layoutSpace = regexp.MustCompile(`(?m)^[ \x{a0}-]+|:\x{a0}`)

// normalize ends lines in LF, since the lexer miscounts others, and makes plain
// the no-break spaces of pasted text, which would not count as indentation.
func normalize(text string) string {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	return layoutSpace.ReplaceAllStringFunc(text, func(spaces string) string { return strings.ReplaceAll(spaces, "\u00a0", " ") })
}

// checkShape refuses what the parser would drop, or take too long over.
func (r *yamlReader) checkShape(tokens token.Tokens) error {
	depth, keys, opened, started, ended := 0, 0, false, false, false
	directive := 0 // the line of the latest
	for _, t := range tokens {
		switch t.Type {
		case token.CommentType:
			continue
		case token.DirectiveType:
			directive = t.Position.Line
		case token.DocumentHeaderType, token.DocumentEndType:
			if opened && !started {
				return r.at(t).errorf("an empty YAML document ends here; remove this line")
			}
			opened, ended = true, started
			continue
		case token.SequenceStartType, token.MappingStartType:
			depth++
		case token.SequenceEndType, token.MappingEndType:
			depth--
		case token.MappingValueType, token.MappingKeyType:
			keys++
		}
		switch {
		case ended:
			return r.at(t).errorf("a second YAML document starts here; remove the --- line above, or this part")
		case keys > maxKeys:
			return r.at(t).errorf("the file holds more than %d keys", maxKeys)
		case depth > maxDepth || t.Type == token.SequenceEntryType && t.Position.Column > 8*maxDepth:
			return r.at(t).errorf("values are nested more than %d deep", maxDepth)
		}
		started = started || t.Position.Line != directive
	}
	return nil
}

func syntaxHint(t *token.Token) string {
	switch text := strings.TrimSpace(t.Origin); {
	case strings.Contains(t.Origin, "\t"):
		return "; indent with spaces, not tabs"
	case strings.HasPrefix(text, "`"):
		return "; remove any ``` lines around the settings"
	case strings.HasPrefix(text, "//"):
		return "; a comment starts with #"
	}
	return "; check the indentation, and put quotes around a value that has * or \": \" in it"
}

func (r *yamlReader) at(t *token.Token) *node {
	return &node{where: fmt.Sprintf("%s:%d", r.name, t.Position.Line), from: r.from}
}

func (r *yamlReader) read(tree ast.Node) (*node, error) {
	n := r.at(tree.GetToken())
	r.values++
	if r.values > maxValues {
		return nil, n.errorf("the file holds more than %d values", maxValues)
	}
	switch tree := tree.(type) {
	case *ast.NullNode:
		return n, nil
	case *ast.MappingNode:
		return n, r.readMapping(n, tree.Values)
	case *ast.SequenceNode:
		n.kind = kindList
		for _, value := range tree.Values {
			item, err := r.read(value)
			if err != nil {
				return nil, err
			}
			n.items = append(n.items, item)
		}
		return n, nil
	case *ast.AnchorNode:
		before := r.values
		value, err := r.read(tree.Value)
		r.anchors[tree.Name.GetToken().Value] = anchor{value, r.values - before}
		return value, err
	case *ast.AliasNode:
		name := tree.Value.GetToken().Value
		target, ok := r.anchors[name]
		if !ok {
			return nil, n.errorf("YAML reads a leading * as an alias; for a glob, write it in quotes: '*%s'", name)
		}
		r.values += target.values
		return target.node, nil
	case *ast.TagNode:
		if tree.Start.Value != "!!str" {
			return nil, n.errorf("YAML tags such as %q are not supported; put quotes around a value that starts with !", tree.Start.Value)
		}
		return r.read(tree.Value)
	case *ast.LiteralNode:
		return r.scalar(n, tree.Value.Value), nil
	case ast.ScalarNode:
		if t := tree.GetToken(); t.Type == token.StringType && strings.IndexAny(t.Value, "“”‘’") == 0 {
			return nil, n.errorf("YAML does not take curly quotes for quotes; use straight ones")
		}
		return r.scalar(n, tree.GetToken().Value), nil
	}
	return nil, n.errorf("expected a value, a list or \"key: value\"")
}

func (r *yamlReader) readMapping(n *node, pairs []*ast.MappingValueNode) error {
	n.kind = kindMap
	var merged []entry
	for _, pair := range pairs {
		key, err := r.read(pair.Key)
		if err != nil {
			return err
		}
		value, err := r.read(pair.Value)
		if err != nil {
			return err
		}
		if !pair.Key.IsMergeKey() {
			n.entries = append(n.entries, entry{key, value})
			continue
		}
		for _, other := range value.list(nil) {
			if other.kind != kindMap {
				return key.errorf("<< takes a mapping, or a list of them")
			}
			merged = append(merged, other.entries...)
		}
	}
	given := map[string]bool{}
	for _, e := range n.entries {
		given[fold(e.key.text)] = true
	}
	for _, e := range merged {
		if !given[fold(e.key.text)] {
			given[fold(e.key.text)] = true
			n.entries = append(n.entries, e)
		}
	}
	return nil
}

var reference = regexp.MustCompile(`\$\$\{|\$\{[^}]*\}`)

// scalar replaces each ${NAME} in text by that variable, and $${ by ${.
func (r *yamlReader) scalar(n *node, text string) *node {
	var unset error
	value := n.withText(reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$${" {
			return "${"
		}
		name := match[2 : len(match)-1]
		value := r.from.variable(name)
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
