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

// readmeMock cuts the first call, and not the second.
const readmeMock = "mock --fault cut-stream --rate 0.5"

// TestReadmeSession types each command of the README's session, and looks for the
// output that it shows. There, "..." stands for what is left out.
func TestReadmeSession(t *testing.T) {
	gemini, binary := installed(t, geminiCLI.path), rig.Binary(t)
	readme, err := os.ReadFile(filepath.Join(rig.Root(), "README.md"))
	if err != nil {
		t.Fatal(err)
	}
	session := regexp.MustCompile("(?s)`wholecall " + readmeMock + "`.*?```console\n\\$ (.*?)\n\\$ (.*?)```").FindSubmatch(readme)
	if session == nil {
		t.Fatal("the README has no session with that mock")
	}
	bin := t.TempDir()
	for name, program := range map[string]string{"gemini": gemini, "wholecall": binary} {
		if err := os.Symlink(program, filepath.Join(bin, name)); err != nil {
			t.Fatal(err)
		}
	}

	prompt := string(session[1])
	for step := range strings.SplitSeq(string(session[2]), "\n$ ") {
		command, shown, _ := strings.Cut(step, "\n")
		screen := typeIn(t, bin, prompt+"\n"+command)
		for _, piece := range regexp.MustCompile(`\n|\.\.\.`).Split(shown, -1) {
			_, rest, found := strings.Cut(screen, strings.TrimSpace(piece))
			if !found {
				t.Fatalf("%s\ndoes not go on with %q, but with:\n%s", command, piece, screen)
			}
			screen = rest
		}
	}
}

// typeIn runs a script with a fresh mock, HOME and folder, and returns what it put on the screen.
func typeIn(t *testing.T, bin, script string) string {
	address, home := rig.FreeAddr(t), t.TempDir()
	rig.Serve(t, exec.Command(filepath.Join(bin, "wholecall"), strings.Fields(readmeMock+" --listen "+address)...), address)
	save(t, filepath.Join(home, ".gemini", "settings.json"),
		`{"privacy": {"usageStatisticsEnabled": false}, "security": {"auth": {"selectedType": "gemini-api-key"}}}`)

	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-c", script)
	cmd.Dir, cmd.WaitDelay = t.TempDir(), time.Second
	cmd.Env = rig.Env(t, append(offline(t), "HOME="+home, "PATH="+bin+":"+os.Getenv("PATH"), "GEMINI_API_KEY=dummy",
		"GEMINI_CLI_TRUST_WORKSPACE=true", "GOOGLE_GEMINI_BASE_URL=http://"+address)...)
	screen, _ := cmd.CombinedOutput() // the session shows a failure too
	return string(screen)
}
