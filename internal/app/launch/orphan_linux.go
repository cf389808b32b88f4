package launch

import "syscall"

// endWithParent tells the child if we are killed, since its proxy has then gone.
func endWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGTERM }
