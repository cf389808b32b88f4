package textfile

import (
	"strings"

	"golang.org/x/sys/unix"
)

const (
	aclAttribute = "system.posix_acl_access"
	maxAttribute = 64 << 10 // Linux allows no longer value, and no longer list of names
)

// copyACL copies all extended attributes, since Linux keeps access lists and security labels among them.
func copyACL(from, to string) error {
	_ = unix.Removexattr(to, aclAttribute) // a new file may have inherited one from its folder
	names, value := make([]byte, maxAttribute), make([]byte, maxAttribute)
	size, err := unix.Listxattr(from, names)
	if err == unix.ENOTSUP {
		return nil
	} else if err != nil {
		return err
	}
	for name := range strings.FieldsFuncSeq(string(names[:size]), func(r rune) bool { return r == 0 }) {
		size, err := unix.Getxattr(from, name, value)
		if err != nil {
			return err
		}
		if err := unix.Setxattr(to, name, value[:size], 0); err != nil {
			return err
		}
	}
	return nil
}
