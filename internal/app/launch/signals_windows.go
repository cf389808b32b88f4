package launch

import (
	"os"
	"os/exec"
	"syscall"
)

var caught = []os.Signal{os.Interrupt, syscall.SIGTERM}

// prepare forwards nothing, since the console sends its events to every process attached to it.
func prepare(*exec.Cmd) (forward func(os.Signal)) { return func(os.Signal) {} }
