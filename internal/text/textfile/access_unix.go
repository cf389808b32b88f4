//go:build unix

package textfile

import (
	"io/fs"
	"os"
	"syscall"
)

// copyAccess gives a new file the owner, group, mode and access control list of the named one.
func copyAccess(name string, old fs.FileInfo, to *os.File) error {
	owner := old.Sys().(*syscall.Stat_t)
	if err := to.Chown(int(owner.Uid), int(owner.Gid)); err != nil {
		return err
	}
	if err := copyACL(name, to.Name()); err != nil {
		return err
	}
	return to.Chmod(old.Mode())
}
