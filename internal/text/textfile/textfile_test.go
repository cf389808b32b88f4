package textfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRead(t *testing.T) {
	for saved, want := range map[string]string{
		"{é":                    "{é",
		"\ufeff{é":              "{é",
		"\xff\xfe{\x00\xe9\x00": "{é",
		"\x00\x00\xe9":          "\x00\x00\xe9",
	} {
		if got, err := Read("-", strings.NewReader(saved), 6); err != nil || string(got) != want {
			t.Errorf("Read(%q) = %q, %v; want %q", saved, got, err, want)
		}
	}
	if _, err := Read("-", strings.NewReader("1234567"), 6); err == nil || !strings.Contains(err.Error(), "limit of 6") {
		t.Errorf("past the limit: %v", err)
	}
}

func TestWriteKeepsModeAndLink(t *testing.T) {
	dir := t.TempDir()
	file, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
	if err := os.WriteFile(file, []byte("old"), 0o640); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(file, link); err != nil {
		t.Skip("no symbolic links here:", err)
	}
	if err := Write(link, []byte("new")); err != nil {
		t.Fatal(err)
	}
	data, _ := os.ReadFile(file)
	info, _ := os.Stat(file)
	entries, _ := os.ReadDir(dir)
	if string(data) != "new" || info.Mode().Perm() != 0o640 || len(entries) != 2 {
		t.Errorf("file holds %q with mode %v, among %d entries", data, info.Mode(), len(entries))
	}
}
