package main

import (
	"io"
	"net/http"
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestDemo(t *testing.T) {
	started := &mockProcesses{}
	runScripts(t, "demo", map[string]func(*testscript.TestScript, bool, []string){
		"start": started.start, "interrupt": started.interrupt, "get": getDemoPage, "emptydir": requireEmptyDemoDir,
	})
}

// get URL makes the body stdout.
func getDemoPage(ts *testscript.TestScript, _ bool, args []string) {
	response, err := http.Get(args[0])
	ts.Check(err)
	defer response.Body.Close()
	_, err = io.Copy(ts.Stdout(), response.Body)
	ts.Check(err)
}

// [!] emptydir DIR requires that DIR has no entries.
func requireEmptyDemoDir(ts *testscript.TestScript, negated bool, args []string) {
	entries, err := os.ReadDir(args[0])
	ts.Check(err)
	if (len(entries) == 0) == negated {
		ts.Fatalf("%s holds %v", args[0], entries)
	}
}
