package launch

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
)

// The statuses that shells give a command that did not start.
const (
	cannotExecute = 126
	notFound      = 127
)

// run runs cmd to its end, passing signals on to it, and returns its status as a
// shell would. The error says why it did not start.
func run(cmd *exec.Cmd) (status int, err error) {
	// Linux ties the parent-death signal to the thread that started the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	signals := make(chan os.Signal, 8)
	for _, s := range caught {
		if !signal.Ignored(s) { // under nohup, the child must go on ignoring it
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)

	forward := prepare(cmd)
	if err := cmd.Start(); errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return notFound, err
	} else if err != nil {
		return cannotExecute, err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case s := <-signals:
			forward(s)
		case err := <-ended:
			if cmd.ProcessState == nil {
				return cannotExecute, err
			}
			if wait, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
				return 128 + int(wait.Signal()), nil
			}
			return cmd.ProcessState.ExitCode(), nil
		}
	}
}
