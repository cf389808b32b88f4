package socket

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"unsafe"
)

// Go tells its scheduler of every system call in case it blocks, and on an idle
// process that wakes the monitor thread, which costs more than the call. Between
// two tokens a proxy is idle. Its sockets never block, so small reads and writes
// go to the kernel directly, and still wait in Go's poller when they must.

// maxDirect leaves large transfers to the usual path. They come with long
// computations, which the monitor thread should be awake to preempt.
const maxDirect = 4 << 10

type direct struct {
	raw         syscall.RawConn
	read, write transfer
}

// A transfer is one direction of a connection.
type transfer struct {
	call uintptr
	try  func(fd uintptr) bool // bound once, so that a transfer allocates nothing

	mu    sync.Mutex // guards the fields below
	data  []byte
	n     int
	errno syscall.Errno
}

func (c *conn) prepare() bool {
	var err error
	c.raw, err = c.SyscallConn()
	c.read.call, c.read.try = syscall.SYS_READ, c.read.attempt
	c.write.call, c.write.try = syscall.SYS_WRITE, c.write.attempt
	return err == nil
}

// attempt makes the system call, and reports false if the socket is not ready.
func (t *transfer) attempt(fd uintptr) bool {
	for {
		n, _, errno := syscall.RawSyscall(t.call, fd, uintptr(unsafe.Pointer(&t.data[0])), uintptr(len(t.data)))
		if errno != syscall.EINTR {
			t.n, t.errno = max(int(n), 0), errno
			return errno != syscall.EAGAIN
		}
	}
}

func (c *conn) Read(p []byte) (int, error) {
	if len(p) == 0 || len(p) > maxDirect {
		return c.TCPConn.Read(p)
	}
	t := &c.read
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = p
	err := c.raw.Read(t.try)
	switch t.data = nil; {
	case err != nil || t.errno != 0:
		return 0, c.failure("read", err, t.errno)
	case t.n == 0:
		return 0, io.EOF
	}
	return t.n, nil
}

func (c *conn) Write(p []byte) (written int, err error) {
	t := &c.write
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(p) > maxDirect {
		return c.TCPConn.Write(p)
	}
	for written < len(p) {
		t.data = p[written:]
		err = c.raw.Write(t.try)
		if t.data = nil; err != nil || t.errno != 0 {
			return written, c.failure("write", err, t.errno)
		}
		written += t.n
	}
	return written, nil
}

// failure returns the error that net.TCPConn would have, since net/http looks into it.
func (c *conn) failure(op string, err error, errno syscall.Errno) error {
	if polled, ok := errors.AsType[*net.OpError](err); ok {
		err = polled.Err
	} else if err == nil {
		err = os.NewSyscallError(op, errno)
	}
	return &net.OpError{Op: op, Net: "tcp", Source: c.LocalAddr(), Addr: c.RemoteAddr(), Err: err}
}
