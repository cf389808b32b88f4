package journal_test

import (
	"bytes"
	"io"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/observe/journal"
	"github.com/wholecall/wholecall/interop/rig"
)

func testTerminal(t *testing.T, c command) {
	hostile := []byte("data: \x1b]0;title\a\xff\n")
	path := filepath.Join(t.TempDir(), "journal.db")
	j, err := journal.Open(t.Context(), path, journal.Options{})
	check(t, err)
	j.Observe(&wholecall.Report{ID: "turn", Start: time.Now(), Wire: &wholecall.Wire{Responses: []wholecall.Body{{Bytes: hostile}}}})
	check(t, j.Close())

	args := []string{"show", "turn", "--raw", "--journal", path}
	if piped := c.output(t, args...); !bytes.Equal(piped, hostile) {
		t.Errorf("a pipe got %q", piped)
	}
	terminal, screen := openTerminal(t)
	cmd := exec.Command(string(c), args...)
	cmd.Env, cmd.Stdout = rig.Env(t), terminal
	check(t, cmd.Run())
	check(t, terminal.Close())
	shown, _ := io.ReadAll(screen) // a terminal that has closed reads as an error
	if want := `data: \x1b]0;title\a\xff` + "\r\n"; string(shown) != want {
		t.Errorf("a terminal got %q", shown)
	}
}
