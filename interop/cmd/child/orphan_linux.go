package child

import "syscall"

// dieWithParent keeps a server from outliving a command that was killed.
func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
