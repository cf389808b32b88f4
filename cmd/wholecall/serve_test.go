package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestServe(t *testing.T) {
	started := &mockProcesses{}
	runScripts(t, "serve", map[string]func(*testscript.TestScript, bool, []string){
		"start": started.start, "interrupt": started.interrupt, "loop": mockToolLoop,
	})
}

func TestRun(t *testing.T) { runScripts(t, "run", nil) }

func TestConfigAndVersion(t *testing.T) { runScripts(t, "config", nil) }
