package e2e

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/internal/core/history"
)

// stringConstants returns the values of the string constants, in the files that match pattern, whose names have a prefix.
func stringConstants(t *testing.T, pattern, prefix string) (values []string) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join("..", "..", pattern))
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			spec, ok := node.(*ast.ValueSpec)
			if !ok || len(spec.Values) != 1 || !strings.HasPrefix(spec.Names[0].Name, prefix) {
				continue
			}
			if literal, ok := spec.Values[0].(*ast.BasicLit); ok && literal.Kind == token.STRING {
				value, _ := strconv.Unquote(literal.Value)
				values = append(values, value)
			}
		}
	}
	if len(values) == 0 {
		t.Fatalf("%s has no constants", pattern)
	}
	return values
}

func TestEveryFaultKindHasAPublicConstant(t *testing.T) {
	kinds := slices.Concat(
		stringConstants(t, "internal/core/fault*.go", ""),
		stringConstants(t, "args/*.go", "rule"),
		stringConstants(t, "internal/core/history/kinds.go", ""),
	)
	public := stringConstants(t, "fault.go", "Fault")
	for _, kind := range kinds {
		if !slices.Contains(public, kind) && kind != history.Broken { // that names a cure, and its changes have kinds of their own
			t.Errorf("fault.go lacks a constant for %s", kind)
		}
	}
	for _, kind := range public {
		if !slices.Contains(kinds, kind) {
			t.Errorf("fault.go has a constant for %s, which is no kind of fault", kind)
		}
	}
}
