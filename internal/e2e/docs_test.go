package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// root is the module's folder.
const root = "../.."

func readFile(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(root, name))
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
	page, kinds := readFile(t, "docs/faults.md"), submatches(`FaultKind = "(.+)"`, readFile(t, "internal/core/fault.go"))
	if len(kinds) == 0 {
		t.Fatal("no fault kinds were found")
	}
	for _, kind := range kinds {
		if !strings.Contains(page, "`"+kind+"`") {
			t.Errorf("docs/faults.md lacks %s", kind)
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages, _ := fs.Glob(os.DirFS(root), "docs/*.md")
	for _, page := range append(pages, "README.md") {
		for _, link := range submatches(`\]\(([^):]+)\)`, readFile(t, page)) {
			file, anchor, _ := strings.Cut(link, "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if _, err := os.Stat(filepath.Join(root, target)); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.ContainsFunc(submatches(`(?m)^#+ (.+)$`, readFile(t, target)), func(heading string) bool {
				return strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading), ""), " ", "-") == anchor
			}) {
				t.Errorf("%s: no heading for %s", page, link)
			}
		}
	}
}
