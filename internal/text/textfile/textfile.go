// Package textfile reads and writes the files that users name.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns the contents of a file, or of stdin if the name is "-". A byte
// order mark is removed, and UTF-16 that has one becomes UTF-8. Without a mark
// the bytes come back as they are. More than limit bytes is an error.
func Read(name string, stdin io.Reader, limit int) ([]byte, error) {
	source := stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		source = file
	}
	data, err := io.ReadAll(io.LimitReader(source, int64(limit)+1))
	if err != nil {
		return nil, err
	}
	if len(data) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %d bytes", name, limit)
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, err
}

// Write replaces a file atomically and durably. An existing file keeps its mode,
// and a link to it stays a link; a new one is private to the user.
func Write(name string, data []byte) error {
	if target, err := filepath.EvalSymlinks(name); err == nil {
		name = target
	}
	temp, err := os.CreateTemp(filepath.Dir(name), "."+filepath.Base(name)+".*")
	if err != nil {
		return fmt.Errorf("write %s: %w", name, err)
	}
	defer os.Remove(temp.Name())
	if old, statErr := os.Stat(name); statErr == nil {
		err = temp.Chmod(old.Mode().Perm())
	}
	_, writeErr := temp.Write(data)
	if err := errors.Join(err, writeErr, temp.Sync(), temp.Close()); err != nil {
		return fmt.Errorf("write %s: %w", name, err)
	}
	if err := os.Rename(temp.Name(), name); err != nil {
		return err
	}
	if dir, err := os.Open(filepath.Dir(name)); err == nil {
		_ = dir.Sync() // Windows cannot sync a directory
		dir.Close()
	}
	return nil
}
