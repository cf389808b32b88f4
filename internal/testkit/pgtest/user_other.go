//go:build !unix

package pgtest

import (
	"os/exec"
	"testing"
)

func dropPrivileges(t testing.TB, _ *exec.Cmd) {
	t.Skip("needs a Unix system to start and stop PostgreSQL")
}
