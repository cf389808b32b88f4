// Package socket makes TCP connections cheaper for streams of small events.
package socket

import (
	"io"
	"net"
	"sync"
)

// Wrap returns a connection that behaves like c. One that is not TCP comes back as it is.
func Wrap(c net.Conn) net.Conn {
	tcp, ok := c.(*net.TCPConn)
	if !ok {
		return c
	}
	wrapped := &conn{TCPConn: tcp}
	if !wrapped.prepare() {
		return c
	}
	return wrapped
}

// Listener returns l with each connection wrapped.
func Listener(l net.Listener) net.Listener { return listener{l} }

type listener struct{ net.Listener }

func (l listener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	return Wrap(c), err
}

type conn struct {
	*net.TCPConn
	direct
}

var copyBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// ReadFrom sends a body through a pooled buffer, where net.TCPConn would allocate one for each.
func (c *conn) ReadFrom(body io.Reader) (int64, error) {
	buffer := copyBuffers.Get().(*[64 << 10]byte)
	defer copyBuffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{c.TCPConn}, body, buffer[:])
}
