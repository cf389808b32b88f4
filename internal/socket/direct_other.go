//go:build !linux

package socket

// Elsewhere, reads and writes are net.TCPConn's own.
type direct struct{}

func (*conn) prepare() bool { return true }
