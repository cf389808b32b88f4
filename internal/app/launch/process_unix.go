//go:build unix

package launch

import (
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

var caught = []os.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2}

// prepare arranges for each signal to reach the child once; many agents take a second Ctrl-C to mean "quit".
//
// On a terminal the child shares our process group, so that it can read the
// keyboard and Ctrl-Z stops us both. The terminal then sends it Ctrl-C itself.
// Elsewhere it gets a group of its own, which only we send to.
func prepare(cmd *exec.Cmd) (forward func(os.Signal)) {
	_, onTerminal := inForeground()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: !onTerminal}
	endWithParent(cmd.SysProcAttr)
	return func(s os.Signal) {
		target := -cmd.Process.Pid
		if onTerminal {
			target = cmd.Process.Pid
		}
		if foreground, _ := inForeground(); foreground && (s == syscall.SIGINT || s == syscall.SIGQUIT) {
			return
		}
		// Sending fails only if the child has just ended.
		_ = syscall.Kill(target, s.(syscall.Signal))
		if s != syscall.SIGUSR1 && s != syscall.SIGUSR2 {
			_ = syscall.Kill(target, syscall.SIGCONT) // a stopped process acts on no signal until it runs
		}
	}
}

func inForeground() (foreground, onTerminal bool) {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false, false
	}
	defer terminal.Close()
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp(), true
}

// mayWrite reports whether this is the job that the terminal shows.
func mayWrite() bool {
	foreground, _ := inForeground()
	return foreground
}

// detach keeps the terminal's signals from a process.
func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }
