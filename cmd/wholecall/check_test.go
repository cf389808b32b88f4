package main

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/text/encoding/unicode"
)

func TestCheck(t *testing.T) {
	runScripts(t, "check", map[string]func(*testscript.TestScript, bool, []string){
		"check":  checkExits,
		"resave": checkResave,
	})
}

// checkExits runs "check STATUS ARGS...": wholecall check must exit with STATUS.
func checkExits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := ts.Exec("wholecall", append([]string{"check"}, args[1:]...)...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// checkResave runs "resave FORM FROM TO", which writes a file as another program would.
func checkResave(ts *testscript.TestScript, _ bool, args []string) {
	text := ts.ReadFile(args[1])
	var err error
	switch args[0] {
	case "crlf":
		text = strings.ReplaceAll(text, "\n", "\r\n")
	case "bom":
		text = "\ufeff" + text
	case "utf16":
		text, err = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	case "utf16-unmarked":
		text, err = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(text)
	case "trimmed":
		text = strings.TrimSpace(text)
	default:
		ts.Fatalf("unknown form %s", args[0])
	}
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[2]), []byte(text), 0o600))
}
