package launch

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// endWithParent tells the child if we are killed, since the user meant to end them both.
func endWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGTERM }

// markOf returns the number by which a keeper knows the processes of its run. Some of them hide
// or overwrite their environment, so they also inherit this as their limit on file locks.
// Linux has long ceased to apply that limit, but shows it to everyone.
func markOf(keeper int) uint64 { return 1<<30 + uint64(keeper) }

// markChildren marks the processes that this one starts until unmark is called.
func markChildren(keeper int) (unmark func()) {
	var old unix.Rlimit
	// If these fail, the environment still tells.
	_ = unix.Getrlimit(unix.RLIMIT_LOCKS, &old)
	_ = unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: markOf(keeper), Max: old.Max})
	return func() { _ = unix.Setrlimit(unix.RLIMIT_LOCKS, &old) }
}

// anyProcessHas reports whether a living process has a secret in its environment, or this keeper's mark.
func anyProcessHas(secret string) bool {
	mark := fmt.Sprintf(" %d ", markOf(os.Getpid()))
	processes, _ := filepath.Glob("/proc/[0-9]*") // the pattern is well formed
	for _, dir := range processes {
		has := func(file, text string) bool {
			content, _ := os.ReadFile(filepath.Join(dir, file)) // it may have ended, or be another user's
			return bytes.Contains(content, []byte(text))
		}
		if has("environ", secret) || has("limits", mark) && !has("status", "State:\tZ") {
			return true
		}
	}
	return false
}
