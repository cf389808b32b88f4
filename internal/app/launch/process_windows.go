package launch

import (
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

var caught = []os.Signal{os.Interrupt, syscall.SIGTERM}

// prepare forwards nothing, since the console sends its events to every process attached to it.
func prepare(*exec.Cmd) (forward func(os.Signal)) { return func(os.Signal) {} }

func mayWrite() bool { return true }

// detach keeps the console's events from a process.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
}

func markChildren(int) (unmark func()) { return func() {} }

// anyProcessHas says no, since Windows does not show the environments of other processes.
func anyProcessHas(string) bool { return false }
