package agents

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/wholecall/wholecall/interop/rig"
)

// TestReadmeSession types the commands of the README's session, on a free port, and looks
// for the lines that it shows among the output. There, "..." stands for what is left out.
func TestReadmeSession(t *testing.T) {
	gemini, binary := installed(t, geminiCLI.path), rig.Binary(t)
	readme, err := os.ReadFile(filepath.Join(rig.Root(), "README.md"))
	if err != nil {
		t.Fatal(err)
	}
	session := regexp.MustCompile("(?s)```console\n\\$ wholecall (mock .*?) > \\S+ &\n(.*?)```").FindStringSubmatch(string(readme))
	if session == nil {
		t.Fatal("the README has no session that starts the mock")
	}
	address := rig.FreeAddr(t)
	rig.Serve(t, exec.Command(binary, strings.Fields(session[1]+" --listen "+address)...), address)
	bin := t.TempDir()
	for name, program := range map[string]string{"gemini": gemini, "wholecall": binary} {
		if err := os.Symlink(program, filepath.Join(bin, name)); err != nil {
			t.Fatal(err)
		}
	}

	var script, shown string
	for line := range strings.Lines(strings.ReplaceAll(session[2], "127.0.0.1:8788", address)) {
		if command, typed := strings.CutPrefix(line, "$ "); typed {
			script += command
		} else {
			shown += line
		}
	}
	screen := typeIn(t, bin, script)
	for _, piece := range regexp.MustCompile(`\n|\.\.\.`).Split(shown, -1) {
		_, rest, found := strings.Cut(screen, strings.TrimSpace(piece))
		if !found {
			t.Fatalf("the session does not go on with %q, but with:\n%s", piece, screen)
		}
		screen = rest
	}
}

// typeIn runs a script with a fresh HOME and folder, and returns what it put on the screen.
func typeIn(t *testing.T, bin, script string) string {
	home := t.TempDir()
	save(t, filepath.Join(home, ".gemini", "settings.json"), geminiCLI.files[".gemini/settings.json"]) // which turns telemetry off

	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-c", script)
	cmd.Dir, cmd.WaitDelay = t.TempDir(), time.Second
	cmd.Env = rig.Env(t, append(offline(t), "HOME="+home, "PATH="+bin+":"+os.Getenv("PATH"))...)
	screen, _ := cmd.CombinedOutput() // the session shows a failure too
	return string(screen)
}
