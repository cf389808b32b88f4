//go:build unix && !linux

package launch

import "syscall"

// endWithParent does nothing, since only Linux can tell a child that its parent was killed.
func endWithParent(*syscall.SysProcAttr) {}
