package heal

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/wholecall/wholecall/internal/text/termtext"
)

// Text returns the report for a terminal.
func (r *Report) Text() string {
	var b strings.Builder
	for _, c := range r.Changes {
		line := fmt.Sprintf("line %d, message %d: %s", c.Line, c.Message, c.Kind)
		if c.Message == 0 {
			line = fmt.Sprintf("line %d: %s", c.Line, c.Kind)
		}
		if call := strings.TrimSpace(c.Tool + " " + c.CallID); call != "" {
			line += " (" + call + ")"
		}
		if c.Detail != "" {
			line += ": " + c.Detail
		}
		fmt.Fprintln(&b, termtext.Line(line))
	}
	messages := english.Plural(r.Messages, "message", "")
	if len(r.Dialects) == 1 {
		messages = english.Plural(r.Messages, cmp.Or(r.Agent, r.Dialects[0])+" message", "")
	}
	switch {
	case r.RemovedMessages > 0:
		fmt.Fprintf(&b, "rolled back: moved %s to %s\n", english.Plural(r.RemovedMessages, "message", ""), termtext.Line(r.RemovedFile))
	case len(r.Changes) > 0:
		fmt.Fprintf(&b, "healed: %s to %s\n", english.Plural(len(r.Changes), "change", ""), messages)
	default:
		fmt.Fprintf(&b, "healthy: %s\n", messages)
	}
	if r.BackupFile != "" {
		fmt.Fprintf(&b, "the old file is kept as %s\n", termtext.Line(r.BackupFile))
	}
	return b.String()
}

// SaveRemoved writes what a rollback removed to a new file beside the named one, and notes its name.
func (r *Result) SaveRemoved(beside string) (err error) {
	extension := filepath.Ext(beside)
	r.RemovedFile, err = saveNew(strings.TrimSuffix(beside, extension)+".removed", extension, r.Removed)
	return err
}

// SaveBackup writes a file's old contents to a new file beside it, and notes its name.
func (r *Result) SaveBackup(file string, data []byte) (err error) {
	r.BackupFile, err = saveNew(file+".bak", "", data)
	return err
}

// saveNew writes a private file that replaces none, and returns its name.
func saveNew(stem, extension string, data []byte) (string, error) {
	name := stem + extension
	for n := 2; ; n++ {
		out, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if errors.Is(err, fs.ErrExist) {
			name = fmt.Sprintf("%s-%d%s", stem, n, extension)
			continue
		} else if err != nil {
			return "", err
		}
		_, err = out.Write(data)
		if err := errors.Join(err, out.Sync(), out.Close()); err != nil {
			return "", errors.Join(err, os.Remove(name))
		}
		return name, nil
	}
}
