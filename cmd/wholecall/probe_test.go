package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestProbeAndReport(t *testing.T) {
	started := &mockProcesses{}
	for _, dir := range []string{"probe", "report"} {
		runScripts(t, dir, map[string]func(*testscript.TestScript, bool, []string){
			"start": started.start, "interrupt": started.interrupt, "loop": mockToolLoop, "record": recordTurn,
		})
	}
}
