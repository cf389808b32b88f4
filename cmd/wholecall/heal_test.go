package main

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestHeal(t *testing.T) {
	runScripts(t, "heal", map[string]func(*testscript.TestScript, bool, []string){
		// heal STATUS ARGS... runs the command and requires that exit status.
		"heal": func(ts *testscript.TestScript, _ bool, args []string) {
			status := 0
			if exit, ok := errors.AsType[*exec.ExitError](ts.Exec("wholecall", append([]string{"heal"}, args[1:]...)...)); ok {
				status = exit.ExitCode()
			}
			if strconv.Itoa(status) != args[0] {
				ts.Fatalf("exit status %d, want %s", status, args[0])
			}
		},
		// resave FILE PREFIX NEWLINE writes a file again as an editor on Windows might; both are Go strings.
		"resave": func(ts *testscript.TestScript, _ bool, args []string) {
			prefix, err1 := strconv.Unquote(args[1])
			newline, err2 := strconv.Unquote(args[2])
			text := prefix + strings.ReplaceAll(ts.ReadFile(args[0]), "\n", newline)
			ts.Check(errors.Join(err1, err2, os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o600)))
		},
	})
}
