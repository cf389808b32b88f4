package wholecall_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func readFile(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func submatches(pattern, text string) (found []string) {
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, m[1])
	}
	return found
}

func TestEveryFaultIsDocumented(t *testing.T) {
	page, kinds := readFile(t, "docs/faults.md"), submatches(`FaultKind = "(.+)"`, readFile(t, "internal/event/fault.go"))
	if len(kinds) == 0 {
		t.Fatal("no fault kinds were found")
	}
	for _, kind := range kinds {
		if !strings.Contains(page, "`"+kind+"`") {
			t.Errorf("docs/faults.md lacks %s", kind)
		}
	}
}

func TestTheArchitecturePageMatchesTheImports(t *testing.T) {
	const module = "github.com/wholecall/wholecall"
	out, err := exec.Command("go", "list", "-deps", "-f", `{{if not .Standard}}{{.ImportPath}} {{join .Imports " "}}{{end}}`, ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, heavy := range []string{"sqlite", "pgx", "cobra", "opentelemetry", "prometheus", "yaml"} {
		if strings.Contains(string(out), heavy) {
			t.Errorf("the library imports %s", heavy)
		}
	}
	short := func(path string) string {
		name, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(path, module+"/"), "internal/"), "/")
		return strings.Replace(name, "github.com", ".", 1)
	}
	imports := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		if paths := strings.Fields(line); strings.HasPrefix(line, module) {
			for _, path := range paths[1:] {
				if from := short(paths[0]); strings.HasPrefix(path, module) && short(path) != from {
					imports[from] = append(imports[from], short(path))
				}
			}
		}
	}
	page := readFile(t, "docs/architecture.md")
	for name, got := range imports {
		row := submatches("(?m)^\\| `"+regexp.QuoteMeta(name)+"` \\|.*\\|(.*)\\|$", page)
		want := submatches("`(\\w+)`", strings.Join(row, " "))
		if got = slices.Compact(slices.Sorted(slices.Values(got))); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Errorf("%s imports %q, but the page says %q", name, got, want)
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages, _ := filepath.Glob("docs/*.md")
	for _, page := range append(pages, "README.md") {
		for _, link := range submatches(`\]\(([^):]+)\)`, readFile(t, page)) {
			file, anchor, _ := strings.Cut(link, "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.ContainsFunc(submatches(`(?m)^#+ (.+)$`, readFile(t, target)), func(heading string) bool {
				return strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading), ""), " ", "-") == anchor
			}) {
				t.Errorf("%s: no heading for %s", page, link)
			}
		}
	}
}
