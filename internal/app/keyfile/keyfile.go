// Package keyfile reads other programs' configuration files, and changes one key of
// such a file while leaving its comments, order and spacing as they are.
//
// The name gives the format: TOML, a .env file, or else JSON with comments.
package keyfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/wholecall/wholecall/internal/text/textfile"
)

// maxBytes leaves room for the agents that keep their history among their settings.
const maxBytes = 64 << 20

// A Tree is what a file holds. The nil Tree is empty.
type Tree map[string]any

// Get follows a key down, and returns nil if it leads nowhere.
func (t Tree) Get(key ...string) any {
	var value any = map[string]any(t)
	for _, name := range key {
		table, _ := value.(map[string]any)
		value = table[name]
	}
	return value
}

// Text returns the string at a key, or "".
func (t Tree) Text(key ...string) string {
	text, _ := t.Get(key...).(string)
	return text
}

// Table returns the Tree at a key, or nil.
func (t Tree) Table(key ...string) Tree {
	table, _ := t.Get(key...).(map[string]any)
	return table
}

// Merge lays another Tree over t, table by table.
func (t Tree) Merge(over Tree) {
	for name, value := range over {
		if below, above := t.Table(name), over.Table(name); below != nil && above != nil {
			below.Merge(above)
		} else {
			t[name] = value
		}
	}
}

type format interface {
	parse(text []byte) (Tree, error)
	set(text []byte, key []string, value string) ([]byte, error)
	remove(text []byte, key []string) ([]byte, error)
}

func formatOf(name string) format {
	switch filepath.Ext(name) {
	case ".toml":
		return tomlFormat{}
	case ".env":
		return envFormat{}
	}
	return jsonFormat{}
}

// Text returns a file's text, which is empty if there is no such file.
func Text(name string) ([]byte, error) {
	text, err := textfile.Read(name, nil, maxBytes)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	return text, err
}

// Read returns what the files hold, each laid over those before it. They need not exist.
func Read(names ...string) (Tree, error) {
	all := Tree{}
	for _, name := range names {
		text, err := Text(name)
		if err != nil {
			return nil, err
		}
		tree, err := Parse(name, text)
		if err != nil {
			return nil, err
		}
		all.Merge(tree)
	}
	return all, nil
}

// Parse returns what the text of the named file holds.
func Parse(name string, text []byte) (Tree, error) {
	tree, err := formatOf(name).parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if tree == nil {
		tree = Tree{}
	}
	return tree, nil
}

// Set returns the text of the named file with a key set to a string.
func Set(name string, text []byte, key []string, value string) ([]byte, error) {
	edited, err := formatOf(name).set(text, key, value)
	return verify(name, edited, err, key, value)
}

// Remove returns the text of the named file without a key.
func Remove(name string, text []byte, key []string) ([]byte, error) {
	edited, err := formatOf(name).remove(text, key)
	return verify(name, edited, err, key, nil)
}

// verify reads an edit back, so that a form of file that was not foreseen is refused and not damaged.
func verify(name string, edited []byte, err error, key []string, want any) ([]byte, error) {
	var tree Tree
	if err == nil {
		tree, err = formatOf(name).parse(edited)
	}
	if err == nil && tree.Get(key...) != want {
		err = errors.New("it is written in a form that wholecall cannot edit")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: cannot change %s: %w", name, strings.Join(key, "."), err)
	}
	return edited, nil
}

// newline returns the line ending that a text uses.
func newline(text []byte) string {
	if bytes.Contains(text, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}

func splice(text []byte, start, end int, with string) []byte {
	return []byte(string(text[:start]) + with + string(text[end:]))
}

// lineEnd returns the offset just after the line that holds an offset.
func lineEnd(text []byte, at int) int {
	n := bytes.IndexAny(text[at:], "\r\n")
	switch {
	case n < 0:
		return len(text)
	case bytes.HasPrefix(text[at+n:], []byte("\r\n")):
		return at + n + 2
	}
	return at + n + 1
}

// insertLine adds a line at an offset that is the start of a line, or the end of the text.
func insertLine(text []byte, at int, line string) []byte {
	if at > 0 && text[at-1] != '\n' {
		line = newline(text) + line
	}
	return splice(text, at, at, line+newline(text))
}

// removeLine takes out the line that holds text[start:end].
func removeLine(text []byte, start, end int) []byte {
	return splice(text, bytes.LastIndexAny(text[:start], "\r\n")+1, lineEnd(text, end), "")
}
