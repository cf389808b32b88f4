package setup

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/app/agent"
	"github.com/wholecall/wholecall/internal/app/keyfile"
	"github.com/wholecall/wholecall/internal/text/textfile"
)

// A record is what a set-up changed, so that undoing it does not depend on the environment.
type record struct {
	Proxy  string  `json:"proxy"`
	Advice string  `json:"advice"`
	Files  []*file `json:"files"`
}

// A file is one of the user's, and our changes to it.
type file struct {
	Name     string          `json:"name"`
	Existed  bool            `json:"existed"`
	Digest   string          `json:"digest"` // of its text as we left it
	Settings []agent.Setting `json:"settings"`

	// Backup is the copy of a file that existed. It may hold keys, so it is kept beside the record.
	Backup string `json:"backup,omitempty"`

	before keyfile.Tree
	text   []byte
}

func digest(text []byte) string { return fmt.Sprintf("%x", sha256.Sum256(text)) }

// readRecord returns nil if there is none.
func readRecord(name string) (*record, error) {
	text, err := keyfile.Text(name)
	if err != nil || len(text) == 0 {
		return nil, err
	}
	var r record
	if err := json.Unmarshal(text, &r); err != nil {
		return nil, fmt.Errorf("%s, the record of an earlier set-up, is damaged: %w", name, err)
	}
	for _, f := range r.Files {
		if f.Existed && f.Backup == "" { // the first release kept it beside the file
			f.Backup = f.Name + ".before-wholecall"
		}
	}
	return &r, nil
}

// add makes a change in memory. The settings of one file must come together.
func (r *record) add(setting agent.Setting) (err error) {
	if len(r.Files) == 0 || r.Files[len(r.Files)-1].Name != setting.File {
		f, err := openFile(setting.File)
		if err != nil {
			return err
		}
		r.Files = append(r.Files, f)
	}
	f := r.Files[len(r.Files)-1]
	f.text, err = keyfile.Set(f.Name, f.text, setting.Key, setting.Value)
	f.Digest, f.Settings = digest(f.text), append(f.Settings, setting)
	return err
}

func openFile(name string) (*file, error) {
	text, err := keyfile.Text(name)
	if err != nil {
		return nil, err
	}
	_, missing := os.Stat(name)
	f := &file{Name: name, Existed: missing == nil, text: text}
	f.before, err = keyfile.Parse(name, text)
	return f, err
}

// write saves the backups and the record before any file, so that a failure half-way can be undone.
func (r *record) write(name string) error {
	if err := r.prepare(name); err != nil {
		return errors.Join(err, r.forget(name))
	}
	for _, f := range r.Files {
		if err := write(f.Name, f.text); err != nil {
			return fmt.Errorf("%w; run setup with --undo to put back what was changed", err)
		}
	}
	return nil
}

func (r *record) prepare(name string) error {
	for _, f := range r.Files {
		if !f.Existed {
			continue
		}
		f.Backup = strings.TrimSuffix(name, ".json") + "-" + filepath.Base(f.Name) + ".backup"
		if err := copyFile(f.Name, f.Backup); err != nil {
			return err
		}
	}
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return write(name, text)
}

// forget removes the backups and the record.
func (r *record) forget(name string) error {
	errs := []error{remove(name)}
	for _, f := range r.Files {
		if f.Backup != "" {
			errs = append(errs, remove(f.Backup))
		}
	}
	return errors.Join(errs...)
}

// holds reports whether the file still has our settings.
func (f *file) holds() bool {
	now, err := keyfile.Read(f.Name)
	return err == nil && !slices.ContainsFunc(f.Settings, func(s agent.Setting) bool { return now.Text(s.Key...) != s.Value })
}

func (f *file) putBack() error {
	if !f.Existed {
		return remove(f.Name)
	}
	return copyFile(f.Backup, f.Name)
}

// lostBackup reports whether a backup was made, and has been removed since.
func (f *file) lostBackup() bool {
	_, err := os.Stat(f.Backup)
	return f.Existed && errors.Is(err, fs.ErrNotExist)
}

func (f *file) readBackup() (keyfile.Tree, error) {
	text, err := keyfile.Text(f.Backup)
	if err != nil {
		return nil, err
	}
	return keyfile.Parse(f.Name, text)
}

func copyFile(from, to string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return write(to, data)
}

func write(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	return textfile.Write(name, data)
}

func remove(name string) error {
	if err := os.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
