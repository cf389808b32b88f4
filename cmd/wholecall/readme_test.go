package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// scriptLines returns a pattern for the lines that run a command's arguments in a script.
// There, a variable stands for each id and upstream, and a server gets a free port.
func scriptLines(arguments string) *regexp.Regexp {
	arguments, file, redirected := strings.Cut(strings.TrimSpace(arguments), " > ")
	words := regexp.MustCompile(`\bID\b|https?://\S+`).ReplaceAllLiteralString(regexp.QuoteMeta(arguments), `\$\w+`)
	pattern := `(?m)^(! )?(exec wholecall|start \w+) ` + words + `( --listen \S+)?$`
	if redirected {
		pattern += `\ncp stdout ` + regexp.QuoteMeta(file) + `$`
	}
	return regexp.MustCompile(pattern)
}

func readAll(t *testing.T, patterns ...string) (text string) {
	t.Helper()
	for _, pattern := range patterns {
		files, _ := filepath.Glob(pattern) // the patterns are well formed
		if len(files) == 0 {
			t.Fatalf("no file matches %s", pattern)
		}
		for _, file := range files {
			data, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			text += strings.ReplaceAll(string(data), "\r\n", "\n")
		}
	}
	return text
}

// TestReadme runs scripts that must hold every wholecall command of the manual.
// Package e2e accounts for its other commands and its snippets.
func TestReadme(t *testing.T) {
	manual, scripts := readAll(t, "../../README.md", "../../docs/*.md"), readAll(t, "testdata/readme/*.txtar")
	scripts = strings.ReplaceAll(scripts, "$WORK/", "") // start does not run in the script's folder
	blocks := strings.Join(regexp.MustCompile("(?ms)^```sh\n.*?^```$").FindAllString(manual, -1), "\n")
	commands := regexp.MustCompile(`(?m)^(?:go run \./cmd/)?wholecall ([^#&\n]+)`).FindAllStringSubmatch(blocks, -1)
	if len(commands) == 0 {
		t.Fatal("the manual has no commands")
	}
	for _, command := range commands {
		if !scriptLines(command[1]).MatchString(scripts) {
			t.Errorf("no script runs %q", command[0])
		}
	}

	started := &mockProcesses{}
	runScripts(t, "readme", map[string]func(*testscript.TestScript, bool, []string){
		"start": started.start, "interrupt": started.interrupt, "loop": mockToolLoop,
		"turnid": func(ts *testscript.TestScript, _ bool, _ []string) {
			ts.Setenv("ID", regexp.MustCompile(`\b[a-z]{16}\b`).FindString(ts.ReadFile("stdout")))
		},
	})
}
