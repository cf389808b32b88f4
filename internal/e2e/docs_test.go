package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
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
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func submatches(pattern, text string) (found []string) {
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, m[1])
	}
	return found
}

// readFiles joins the files that match any of the patterns.
func readFiles(t *testing.T, patterns ...string) (text string) {
	t.Helper()
	for _, name := range filesMatching(t, patterns...) {
		text += readFile(t, name)
	}
	return text
}

func filesMatching(t *testing.T, patterns ...string) (names []string) {
	t.Helper()
	for _, pattern := range patterns {
		found, err := fs.Glob(os.DirFS(root), pattern)
		if len(found) == 0 {
			t.Fatalf("no file matches %s: %v", pattern, err)
		}
		names = append(names, found...)
	}
	return names
}

var manual = []string{"README.md", "CHANGELOG.md", "docs/*.md"}

func TestEveryFaultIsDocumented(t *testing.T) {
	page := readFile(t, "docs/faults.md")
	for _, kind := range slices.Concat(
		stringConstants(t, "internal/core/fault*.go", ""),
		stringConstants(t, "internal/core/history/kinds.go", ""),
		stringConstants(t, "args/args.go", "rule"),
	) {
		if !strings.Contains(page, "`"+kind+"`") {
			t.Errorf("docs/faults.md lacks %s", kind)
		}
	}
}

func TestEveryLeakFormatIsDocumented(t *testing.T) {
	listed := submatches(`(?m)^([\w-]+) `, readFile(t, "docs/faults.md"))
	formats := submatches(`\{name: "(.+?)"`, readFile(t, "internal/engine/leak/formats.go"))
	if len(formats) == 0 {
		t.Fatal("no formats were found")
	}
	for _, format := range formats {
		if !slices.Contains(listed, format) {
			t.Errorf("docs/faults.md lacks %s", format)
		}
	}
}

// unindented lets a snippet match the code that it was taken from, at any depth.
func unindented(code string) string {
	return "\n" + regexp.MustCompile(`(?m)^[ \t]+`).ReplaceAllString(code, "")
}

// TestEverySnippetIsRun holds each code block of the manual against the test that runs it.
func TestEverySnippetIsRun(t *testing.T) {
	tested := map[string]string{
		"go":     readFiles(t, "interop/guide/*_test.go", "interop/conversation/*_test.go", "*/example_test.go"),
		"python": readFiles(t, "interop/python/*.py"),
	}
	clientTests, releaseTests := readFiles(t, "interop/agents/*_test.go"), readFiles(t, "interop/release/*_test.go")
	parts := regexp.MustCompile("(?ms)^## ([^\n]+)$|^```(\\w*)\n(.*?)^```$")

	for _, page := range filesMatching(t, manual...) {
		heading := "" // until its first block
		for _, part := range parts.FindAllStringSubmatch(readFile(t, page), -1) {
			language, code, isRun := part[2], part[3], false
			switch language {
			case "text": // output, or a picture
				isRun = true
			case "go", "python":
				isRun = strings.Contains(unindented(tested[language]), unindented(code))
			case "js", "json", "toml": // interop/agents takes these from the page, by their heading
				isRun = page == "docs/clients.md" && heading != "" && strings.Contains(clientTests, strconv.Quote(heading))
			case "console": // and types in the README's session
				isRun = page == "README.md" && strings.Count(readFile(t, page), "```console") == 1
			case "yaml": // package config loads these
				isRun = page == "docs/configuration.md"
			case "sh":
				isRun = page == "docs/performance.md" || commandsAreRun(code, releaseTests) // benchmarks are run by hand
			}
			heading = part[1]
			if heading == "" && !isRun {
				t.Errorf("%s: no test runs\n%s", page, part[0])
			}
		}
	}
}

// commandsAreRun reports whether each line is a wholecall command, which cmd/wholecall's
// TestReadme runs, the command that runs this test, or one whose words are in tests.
func commandsAreRun(lines, tests string) bool {
	for line := range strings.Lines(lines) {
		command, _, _ := strings.Cut(line, "#")
		command = strings.TrimSpace(command)
		isOurs := strings.HasPrefix(strings.TrimPrefix(command, "go run ./cmd/"), "wholecall ")
		if !isOurs && command != "go test ./..." && !asArguments(command).MatchString(tests) && !strings.Contains(tests, strconv.Quote(command)) {
			return false
		}
	}
	return true
}

// asArguments matches a command as Go code runs it, where a variable may hold the program.
func asArguments(command string) *regexp.Regexp {
	return regexp.MustCompile(`\b` + strings.ReplaceAll(regexp.QuoteMeta(command), " ", `"?, "`) + `"\)`)
}

func TestLinksLeadSomewhere(t *testing.T) {
	codeBlocks := regexp.MustCompile("(?ms)^```.*?^```$")
	for _, page := range filesMatching(t, manual...) {
		for _, link := range submatches(`\]\(([^):]+)\)`, codeBlocks.ReplaceAllString(readFile(t, page), "")) {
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
