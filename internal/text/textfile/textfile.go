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

// Write replaces a file atomically and durably. An existing file keeps its owner, group,
// mode and access control list, and a link to it stays a link. A new file is private to the user.
//
// Only a privileged user can give a file away, so another user's file is overwritten in place.
func Write(name string, data []byte) error {
	if target, err := filepath.EvalSymlinks(name); err == nil {
		name = target
	}
	temp, err := os.CreateTemp(filepath.Dir(name), "."+filepath.Base(name)+".*")
	if err != nil {
		return fmt.Errorf("write %s: %w", name, err)
	}
	inPlace := false
	if old, err := os.Stat(name); err == nil {
		inPlace = copyAccess(name, old, temp) != nil
	}
	if err := fill(temp, data); err != nil {
		return errors.Join(fmt.Errorf("write %s: %w", name, err), os.Remove(temp.Name()))
	}
	if inPlace {
		return overwrite(name, data, temp.Name())
	}
	if err := os.Rename(temp.Name(), name); err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	if dir, err := os.Open(filepath.Dir(name)); err == nil {
		_ = dir.Sync() // Windows cannot sync a directory
		dir.Close()
	}
	return nil
}

// overwrite writes into the file itself. The spare file holds the same data, and stays if that breaks off.
func overwrite(name string, data []byte, spare string) error {
	file, err := os.OpenFile(name, os.O_WRONLY, 0)
	if err == nil {
		if err := fill(file, data); err != nil {
			return fmt.Errorf("write %s, whose new contents are kept in %s: %w", name, spare, err)
		}
	}
	return errors.Join(err, os.Remove(spare))
}

// fill makes data the whole of a file, and closes it.
func fill(file *os.File, data []byte) error {
	_, err := file.Write(data)
	return errors.Join(err, file.Truncate(int64(len(data))), file.Sync(), file.Close())
}
