//go:build unix && !linux

package textfile

import "os/exec"

// copyACL copies the whole file with cp, since macOS offers access lists only to programs in C.
func copyACL(from, to string) error { return exec.Command("/bin/cp", "-p", "--", from, to).Run() }
