package process

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"syscall"
	"testing"
)

// The range lies below the ports that Linux and macOS give to outgoing connections and to listeners on port 0.
const (
	firstPort = 12000
	portCount = 20000
)

// FreePort returns a loopback TCP port that no other caller, in any process, gets while this process lives.
// So a server can be stopped and started on it again.
func FreePort() (int, error) {
	for range 1000 {
		port := firstPort + rand.IntN(portCount)
		if reserve(port) && unused(port) {
			return port, nil
		}
	}
	return 0, errors.New("no free port on 127.0.0.1")
}

// Port is FreePort for a test.
func Port(t testing.TB) int {
	t.Helper()
	port, err := FreePort()
	if err != nil {
		t.Fatal(err)
	}
	return port
}

// Address is the loopback address with the given port.
func Address(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

// unused reports whether the TCP port can be bound.
func unused(port int) bool {
	// A child forked meanwhile would keep the socket open until it runs its program.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	socket, ok := bind(syscall.SOCK_STREAM, port)
	if ok {
		syscall.Close(socket)
	}
	return ok
}

// reserve binds the UDP port of the same number and never closes it: a lock that the kernel releases with this process.
func reserve(port int) bool {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	_, ok := bind(syscall.SOCK_DGRAM, port)
	return ok
}

func bind(kind, port int) (socket int, ok bool) {
	socket, err := syscall.Socket(syscall.AF_INET, kind, 0)
	if err != nil {
		return 0, false
	}
	syscall.CloseOnExec(socket)
	if syscall.Bind(socket, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}) != nil {
		syscall.Close(socket)
		return 0, false
	}
	return socket, true
}
