package journal

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func sizeOnDisk(path string) (bytes int64) {
	for _, suffix := range []string{"", "-wal", "-shm"} {
		if info, err := os.Stat(path + suffix); err == nil {
			bytes += info.Size()
		}
	}
	return bytes
}

func TestFilesArePrivateWhateverTheirName(t *testing.T) {
	name := "é #1 100%41 &mode=memory"
	if runtime.GOOS != "windows" {
		name += "?x=:"
	}
	dir := filepath.Join(t.TempDir(), name)
	path := filepath.Join(dir, name)
	write(t, open(t, path, Options{}), cleanTurn("a"))
	for file, want := range map[string]os.FileMode{dir: 0o700, path: 0o600, path + "-wal": 0o600, path + "-shm": 0o600} {
		if got := must(os.Stat(file))(t).Mode().Perm(); got != want && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %o", file, got)
		}
	}
}

func TestReadingCreatesNothing(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "journal.db")
	if _, err := OpenReader(t.Context(), path); !errors.Is(err, ErrNoJournal) || len(must(os.ReadDir(dir))(t)) > 0 {
		t.Fatalf("a missing journal: %v", err)
	}
	j := open(t, path, Options{})
	j.Observe(cleanTurn("a"))
	check(t, j.Close())
	before := must(os.ReadFile(path))(t)

	r := must(OpenReader(t.Context(), path))(t)
	must(r.Get(t.Context(), "a"))(t)
	check(t, r.Close())
	if files := must(os.ReadDir(dir))(t); len(files) != 1 || !bytes.Equal(before, must(os.ReadFile(path))(t)) {
		t.Errorf("reading changed the file, or left %v", files)
	}
}

func TestForeignFilesAreLeftAlone(t *testing.T) {
	for _, content := range []string{"x", "notes\n", strings.Repeat("more notes\n", 999), ""} {
		path := tempFile(t)
		check(t, os.WriteFile(path, []byte(content), 0o644))
		if content == "" {
			_, db := bypass(t, path)
			must(db.Exec(`CREATE TABLE recipes (name TEXT)`))(t)
		}
		before, mode := must(os.ReadFile(path))(t), must(os.Stat(path))(t).Mode()
		_, openErr := Open(t.Context(), path, Options{})
		_, readErr := OpenReader(t.Context(), path)
		if !errors.Is(openErr, errForeign) || !errors.Is(readErr, errForeign) {
			t.Errorf("%.10q: %v; %v", content, openErr, readErr)
		}
		if !bytes.Equal(before, must(os.ReadFile(path))(t)) || must(os.Stat(path))(t).Mode() != mode {
			t.Errorf("%.10q was changed", content)
		}
	}
	if _, err := Open(t.Context(), t.TempDir(), Options{}); err == nil || !strings.Contains(err.Error(), "folder") {
		t.Errorf("a folder: %v", err)
	}
}

func TestStateDirectory(t *testing.T) {
	home := t.TempDir()
	for name, value := range map[string]string{"HOME": home, "USERPROFILE": home, "LocalAppData": "local", "XDG_STATE_HOME": "relative"} {
		t.Setenv(name, value)
	}
	for system, want := range map[string]string{
		"linux": filepath.Join(home, ".local", "state"), "darwin": filepath.Join(home, "Library", "Application Support"), "windows": "local",
	} {
		if got := must(stateDir(system))(t); got != want {
			t.Errorf("on %s: %s", system, got)
		}
	}
	t.Setenv("XDG_STATE_HOME", home)
	if got := must(DefaultPath())(t); got != filepath.Join(home, "wholecall", "journal.db") {
		t.Errorf("with XDG_STATE_HOME: %s", got)
	}
}

func TestPasswordsAreNeverShown(t *testing.T) {
	for target, refused := range map[string]bool{
		"postgres://u:hunter2@h/db": false, "postgres://h/db?password=hunter2": false, "postgres://h/db?%70assword=hunter2": false,
		"postgres://h/db?sslpassword=a@hunter2": false, "postgres://u:a@hunter2@h/db": false,

		"POSTGRESQL://u:hunter2@h/db?sslmode=bad": true, "postgres://u:1/hunter2@h/db": true, "postgres://u:1?hunter2@h/db": true,
		"postgres://u:1#hunter2@h/db": true, "postgres://u:hunter2%zz@h/db": true, "postgres://u:hunter2 @h/db": true,
		"postgres://u:hunter2": true, "postgres:/u:hunter2@h/db": true, "postgress://u:hunter2@h/db": true,
		"postgres://h/db&password=hunter2": true, "host=h password='a hunter2'": true,
	} {
		b, err := newBackend(target) // which does not connect
		shown := fmt.Sprint(Redact(target), err)
		if p, ok := b.(*postgres); ok && err == nil {
			shown += p.config.Host + p.config.User + p.config.Database // the driver quotes these
		}
		if (err != nil) != refused || strings.Contains(shown, "hunter2") {
			t.Errorf("%s: %s", target, shown)
		}
	}
	for target, want := range map[string]string{
		"postgres://u:p@h:5432/db?sslmode=require": "postgres://u:xxxxx@h:5432/db", "postgres://u@h/db": "postgres://u@h/db", `C:/a@b?.db`: `C:/a@b?.db`,
	} {
		if got := Redact(target); got != want {
			t.Errorf("Redact(%q) = %q", target, got)
		}
	}
}

func FuzzRedact(f *testing.F) {
	f.Add("a/b", "?c@")
	f.Fuzz(func(t *testing.T, before, after string) {
		password := before + "hunter2" + after
		for _, target := range []string{"postgres://u:" + password + "@h/db", "postgres://u@h/db?password=" + password} {
			if got := Redact(target); strings.Contains(got, "hunter2") {
				t.Errorf("Redact(%q) = %q", target, got)
			}
		}
	})
}
