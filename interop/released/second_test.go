package released

import (
	"archive/zip"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/interop/rig"
)

// The programs are in a module of their own, as a user's would be, with the requirements of this one.
func TestTheGuideAndExamplesStillRun(t *testing.T) {
	programs, err := zip.OpenReader("testdata/second/programs.zip")
	if err != nil {
		t.Fatal(err)
	}
	defer programs.Close()
	module := t.TempDir()
	if err := os.CopyFS(module, programs); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		write(t, filepath.Join(module, name), read(t, filepath.Join("..", name)))
	}
	for _, arguments := range [][]string{
		{"mod", "edit", "-module=example.com/released", "-replace=github.com/wholecall/wholecall=" + rig.Root()},
		{"test", "-vet=off", "./..."},
	} {
		cmd := exec.Command("go", arguments...)
		cmd.Dir = module
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("go %s: %v\n%s", arguments[0], err, out)
		}
	}
}

func write(t *testing.T, path string, data []byte) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestAReportStillPlays(t *testing.T) {
	f, addr := newFolder(t, "second"), rig.FreeAddr(t)
	rig.Serve(t, f.command("mock --report report.md --listen "+addr), addr)
	for _, want := range []string{`"path":"xxxxxxxxx`, `"path":"xxxxxxxxx-xxxx.xxx"}`} {
		reply, err := client.Request{Dialect: "chat", Stream: true}.Do(t.Context(), nil, "http://"+addr)
		if err != nil || len(reply.Calls) != 1 || !strings.HasSuffix(reply.Calls[0].Args, want) {
			t.Errorf("want a call that ends in %s; got %+v, %v", want, reply, err)
		}
	}
}

func TestASetupCanStillBeUndone(t *testing.T) {
	f, home := newFolder(t, "second"), t.TempDir()
	f.env = append(f.env, "HOME="+home)
	for _, file := range txtar.Parse(read(t, "testdata/second/setup.txtar")).Files {
		write(t, filepath.Join(home, file.Name), bytes.ReplaceAll(file.Data, []byte("$HOME"), []byte(home)))
	}
	settings := filepath.Join(home, ".codex", "config.toml")
	original := read(t, settings+".before-wholecall")

	f.run(t, "setup codex --undo")
	f.run(t, "setup gemini --undo")
	if now := read(t, settings); !bytes.Equal(now, original) {
		t.Errorf("Codex was left with:\n%s", now)
	}
	for _, pattern := range []string{".codex/*.before-wholecall", ".gemini/*", ".local/state/wholecall/setup-*"} {
		if left, _ := filepath.Glob(filepath.Join(home, pattern)); len(left) > 0 {
			t.Errorf("%q were left behind", left)
		}
	}
}
