package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestReadme runs a script that must hold every wholecall command of the README.
// The README's go commands are run by .ci/run and interop/release.
func TestReadme(t *testing.T) {
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	script, err := os.ReadFile("testdata/readme/readme.txtar")
	if err != nil {
		t.Fatal(err)
	}
	commands := regexp.MustCompile(`(?m)^(?:go run \./cmd/)?wholecall ([^#\n]+)`).FindAllStringSubmatch(string(readme), -1)
	if len(commands) == 0 {
		t.Fatal("the README has no commands")
	}
	for _, command := range commands {
		words := regexp.QuoteMeta(strings.ReplaceAll(strings.TrimSpace(command[1]), " ID", " $ID"))
		if !regexp.MustCompile(`(?m)^(! )?(exec wholecall|start \w+) ` + words + `( --listen \S+)?$`).Match(script) {
			t.Errorf("the script does not run %q", command[0])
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
