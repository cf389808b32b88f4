package journal_test

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// limitFileSize makes a process's writes beyond an offset fail, as on a full disk, until lift is called.
func limitFileSize(t *testing.T, pid int, bytes uint64) (lift func()) {
	var before unix.Rlimit
	check(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, nil, &before))
	check(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: before.Max}, nil))
	return func() { check(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &before, nil)) }
}

// openTerminal returns a new terminal, and the screen on which its output can be read.
func openTerminal(t *testing.T) (terminal, screen *os.File) {
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	check(t, err)
	t.Cleanup(func() { screen.Close() })
	check(t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	n, err := unix.IoctlGetUint32(int(screen.Fd()), unix.TIOCGPTN)
	check(t, err)
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", n), os.O_RDWR|unix.O_NOCTTY, 0)
	check(t, err)
	return terminal, screen
}
