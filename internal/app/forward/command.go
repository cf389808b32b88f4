package forward

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
)

// commandOf returns the command line of the process at the other end of a local connection.
// It needs Linux's /proc, and returns "" without it.
func commandOf(conn net.Conn) string {
	socket := socketOf(conn)
	if socket == "" {
		return ""
	}
	files, _ := filepath.Glob("/proc/[0-9]*/fd/*") // the pattern is well formed
	for _, file := range files {
		if target, _ := os.Readlink(file); target == socket {
			command, _ := os.ReadFile(filepath.Join(file, "..", "..", "cmdline")) // it may have ended
			return string(command)
		}
	}
	return ""
}

// socketOf returns the name that the other end of a connection has among its owner's open files.
func socketOf(conn net.Conn) string {
	port := func(address net.Addr) string { return fmt.Sprintf(":%04X", address.(*net.TCPAddr).Port) }
	theirs, ours := port(conn.RemoteAddr()), port(conn.LocalAddr())
	for _, name := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		table, _ := os.ReadFile(name)
		for line := range strings.Lines(string(table)) {
			const local, remote, inode = 1, 2, 9
			if row := strings.Fields(line); len(row) > inode && strings.HasSuffix(row[local], theirs) && strings.HasSuffix(row[remote], ours) {
				return "socket:[" + row[inode] + "]"
			}
		}
	}
	return ""
}
