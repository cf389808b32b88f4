//go:build unix

package pgtest

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// dropPrivileges has root run cmd as nobody, since PostgreSQL refuses to run as root.
func dropPrivileges(t testing.TB, cmd *exec.Cmd) {
	const nobody = 65534
	if os.Geteuid() != 0 {
		return
	}
	if err := os.Chown(cmd.Dir, nobody, nobody); err != nil {
		t.Fatal(err)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
}
