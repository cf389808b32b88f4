package server

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"syscall"

	"github.com/wholecall/wholecall"
)

// windowsAddrInUse is WSAEADDRINUSE, which the syscall package does not name.
const windowsAddrInUse = syscall.Errno(10048)

func listen(address *net.TCPAddr) (net.Listener, error) {
	listener, err := net.ListenTCP("tcp", address)
	if err == nil {
		return listener, nil
	}
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		err = call.Err
	}
	if errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, windowsAddrInUse) {
		return nil, fmt.Errorf("cannot listen on %s: address already in use; stop the program that has the port, or pick another with --listen", address)
	}
	return nil, fmt.Errorf("cannot listen on %s: %w; pick another address with --listen", address, err)
}

// checkLoops refuses an upstream that is this server, where one request would multiply without end.
func checkLoops(routes []wholecall.Route, own *net.TCPAddr) error {
	for _, route := range routes {
		for _, upstream := range route.Upstreams {
			ip := net.ParseIP(upstream.URL.Hostname())
			if upstream.URL.Hostname() == "localhost" {
				ip = net.IPv4(127, 0, 0, 1)
			}
			sameHost := ip.Equal(own.IP) || own.IP.IsUnspecified() && ip.IsLoopback()
			if sameHost && upstream.URL.Port() == strconv.Itoa(own.Port) {
				return fmt.Errorf("the upstream %s is this proxy's own address; give the provider's, or another --listen", upstream.URL.Host)
			}
		}
	}
	return nil
}
