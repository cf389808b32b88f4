//go:build unix && !linux

package launch

import (
	"bytes"
	"os/exec"
	"syscall"
)

// endWithParent does nothing, since only Linux can tell a child that its parent was killed.
func endWithParent(*syscall.SysProcAttr) {}

func markChildren(int) (unmark func()) { return func() {} }

// anyProcessHas reports whether a process of this user has a text in its environment.
func anyProcessHas(text string) bool {
	list, _ := exec.Command("/bin/ps", "xeww").Output() // without it, none is known
	return bytes.Contains(list, []byte(text))
}
