package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/wholecall/wholecall"

// layers lists the groups of packages. Imports point to later layers only.
var layers = [][]string{
	{"cmd"}, {"app"}, {"offline"}, {"observe"}, {".", "conversation"}, {"engine", "dialect"}, {"core"}, {"wire", "args", "policy"}, {"text"},
}

func groupOf(path string) string {
	if path == module {
		return "."
	}
	group, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(path, module+"/"), "internal/"), "/")
	return group
}

func layerOf(group string) int {
	return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, group) })
}

// mayImport reports whether one group may import another.
func mayImport(from, to string) bool {
	switch {
	case from == to, from == "e2e", from == "examples":
		return true
	case from == "testkit": // it must be able to catch the others' mistakes
		return false
	case from == "wholecalltest":
		return to == "testkit"
	case to == "testkit", to == "wholecalltest":
		return from == "cmd" || from == "app"
	}
	return layerOf(from) >= 0 && layerOf(from) < layerOf(to)
}

func goList(t *testing.T, arguments ...string) string {
	t.Helper()
	out, err := exec.Command("go", append([]string{"list"}, arguments...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(out)
}

func TestImportsPointOneWay(t *testing.T) {
	for line := range strings.Lines(goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, root+"/...")) {
		paths := strings.Fields(line)
		for _, path := range paths[1:] {
			if strings.HasPrefix(path, module) && !mayImport(groupOf(paths[0]), groupOf(path)) {
				t.Errorf("%s imports %s", paths[0], path)
			}
		}
	}
}

func TestTheLibraryImportsNothingHeavy(t *testing.T) {
	imported := goList(t, "-deps", module)
	for _, heavy := range []string{"sqlite", "pgx", "cobra", "opentelemetry", "prometheus", "yaml"} {
		if strings.Contains(imported, heavy) {
			t.Errorf("the library imports %s", heavy)
		}
	}
}
