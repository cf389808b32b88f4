package gemini

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A tree gathers the arguments that Vertex streams as partialArgs: scalar values, each with
// its JSON path. Keys keep the order in which they first came, and numbers their spelling.
type tree struct {
	root        node
	size        int // roughly the bytes that it takes
	openStrings int // how many strings are to be continued
}

// A node's shape is the first byte of its JSON for objects, arrays and strings, scalar for the rest, and 0 while unknown.
type node struct {
	shape    byte
	key      string
	value    []byte // a string's text, or a scalar's JSON
	open     bool
	children []*node
	byKey    map[string]*node
}

const (
	scalar   = 's'
	nodeSize = 256
	maxDepth = 4096 // only guards the stack; the policy's limit on nesting applies to the finished text
)

// add takes in one entry of partialArgs.
func (t *tree) add(piece rawjson.Value) error {
	var path, text, literal rawjson.Value
	continues := false
	for key, v := range piece.Members() {
		switch string(key) {
		case "jsonPath", "json_path":
			path = v
		case "stringValue", "string_value":
			text = v
		case "numberValue", "number_value", "boolValue", "bool_value":
			literal = v.Or(literal)
		case "nullValue", "null_value":
			literal = literal.Or(rawjson.Null)
		case "willContinue", "will_continue":
			continues = v.True()
		default:
			if v.Present() && (bytes.HasSuffix(key, []byte("Value")) || bytes.HasSuffix(key, []byte("_value"))) {
				return fmt.Errorf("%.40q is no known kind of value", key)
			}
		}
	}
	n, err := t.find(path.Bytes())
	switch {
	case err != nil:
	case text.Present() && (!text.IsString() || literal.Present()):
		err = errors.New("has no single value")
	case text.Present() || literal == nil: // the piece that ends a string may have no value
		err = t.addText(n, text.Bytes(), continues)
	default:
		err = t.setScalar(n, literal)
	}
	if err != nil {
		return fmt.Errorf("%.80q %w", path.Bytes(), err)
	}
	return nil
}

var errConflict = errors.New("conflicts with an earlier piece")

// addText extends a string. After its last piece, more text could be a replay as well as a continuation.
func (t *tree) addText(n *node, text []byte, continues bool) error {
	switch {
	case n.open:
		t.openStrings--
	case n.shape == '"' && len(text) == 0:
		return nil
	case n.shape != 0:
		return errConflict
	}
	n.shape, n.open, n.value = '"', continues, rawjson.Join(n.value, text)
	if continues {
		t.openStrings++
	}
	t.size += len(text)
	return nil
}

func (t *tree) setScalar(n *node, literal rawjson.Value) error {
	if literal.IsString() { // proto JSON allows a number in quotes
		literal, _ = rawjson.Parse(literal.Bytes())
	}
	switch {
	case literal == nil || literal.IsString() || literal.IsObject() || literal.IsArray():
		return errors.New("has a value of the wrong kind")
	case n.shape == 0:
		n.shape, n.value = scalar, bytes.Clone(literal)
		t.size += len(literal)
	case n.shape != scalar || !bytes.Equal(n.value, literal):
		return errConflict
	}
	return nil
}

// find returns the node at a path, and makes those that are missing.
func (t *tree) find(path []byte) (*node, error) {
	rest, ok := bytes.CutPrefix(path, []byte("$"))
	if !ok || len(rest) == 0 {
		return nil, errPath
	}
	if t.root.shape == 0 {
		t.root.shape = '{'
	}
	n := &t.root
	for depth := 0; len(rest) > 0; depth++ {
		if depth == maxDepth {
			return nil, errors.New("is too deep")
		}
		s, err := readStep(&rest)
		if err == nil {
			n, err = t.child(n, s)
		}
		if err != nil {
			return nil, err
		}
	}
	return n, nil
}

func (t *tree) child(n *node, s step) (*node, error) {
	if n.shape != 0 && n.shape != s.shape {
		return nil, errConflict
	}
	n.shape = s.shape
	switch {
	case s.shape == '{' && n.byKey[s.key] != nil:
		return n.byKey[s.key], nil
	case s.shape == '[' && s.index < len(n.children):
		return n.children[s.index], nil
	case s.shape == '[' && s.index > len(n.children):
		return nil, errors.New("skips an element")
	}
	child := &node{key: s.key}
	n.children = append(n.children, child)
	if s.shape == '{' {
		if n.byKey == nil {
			n.byKey = map[string]*node{}
		}
		n.byKey[s.key] = child
	}
	t.size += nodeSize + len(s.key)
	return child, nil
}

// text returns the arguments as JSON.
func (t *tree) text() []byte {
	if t.root.shape == 0 {
		return rawjson.Object()
	}
	return t.root.appendTo(nil)
}

// prefix cuts from text what closes it, so that unfinished arguments do not look whole.
func (t *tree) prefix(text []byte) []byte {
	text = bytes.TrimRight(text, "]}")
	if t.openStrings > 0 {
		return bytes.TrimSuffix(text, []byte(`"`))
	}
	return text
}

func (n *node) appendTo(dst []byte) []byte {
	switch n.shape {
	case '"':
		return rawjson.AppendString(dst, n.value)
	case scalar, 0:
		return append(dst, n.value...)
	}
	dst = append(dst, n.shape)
	for i, child := range n.children {
		if i > 0 {
			dst = append(dst, ',')
		}
		if n.shape == '{' {
			dst = append(rawjson.AppendString(dst, []byte(child.key)), ':')
		}
		dst = child.appendTo(dst)
	}
	if n.shape == '{' {
		return append(dst, '}')
	}
	return append(dst, ']')
}

// A step is one segment of a path: a key of an object, or an index of an array.
type step struct {
	shape byte
	key   string
	index int
}

var errPath = errors.New("is no path to an argument")

// readStep takes the next segment off a path: .key, [0], ['key'] or ["key"] (RFC 9535).
func readStep(path *[]byte) (step, error) {
	rest := *path
	switch {
	case len(rest) < 2:
	case rest[0] == '.':
		end := bytes.IndexAny(rest[1:], ".[") + 1
		if end == 0 {
			end = len(rest)
		}
		*path = rest[end:]
		if end > 1 {
			return step{shape: '{', key: string(rest[1:end])}, nil
		}
	case rest[0] == '[' && (rest[1] == '\'' || rest[1] == '"'):
		return readQuotedKey(path)
	case rest[0] == '[':
		digits, after, closed := bytes.Cut(rest[1:], []byte("]"))
		if index, err := strconv.Atoi(string(digits)); closed && err == nil && index >= 0 {
			*path = after
			return step{shape: '[', index: index}, nil
		}
	}
	return step{}, errPath
}

// readQuotedKey respells a key as a JSON string, whose escapes are the same but for the quotes.
func readQuotedKey(path *[]byte) (step, error) {
	quote, rest := (*path)[1], (*path)[2:]
	literal := []byte{'"'}
	for ; len(rest) > 1 && rest[0] != quote; rest = rest[1:] {
		switch {
		case rest[0] == '\\' && rest[1] == '\'':
			rest = rest[1:]
		case rest[0] == '\\':
			literal, rest = append(literal, '\\'), rest[1:]
		case rest[0] == '"':
			literal = append(literal, '\\')
		}
		literal = append(literal, rest[0])
	}
	key, ok := rawjson.Parse(append(literal, '"'))
	if !ok || len(rest) < 2 || rest[1] != ']' {
		return step{}, errPath
	}
	*path = rest[2:]
	return step{shape: '{', key: key.Text()}, nil
}
