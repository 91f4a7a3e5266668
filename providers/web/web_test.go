package web_test

import (
	"net"
	"net/url"
	"os"
	"syscall"
	"testing"

	"example.com/queue-metrics-adapter/providers/web"
)

func TestAFailureNamesItsOperationOnce(t *testing.T) {
	for want, cause := range map[string]*net.OpError{
		"read: connection reset by peer":    {Op: "read", Err: os.NewSyscallError("read", syscall.ECONNRESET)},
		"write: broken pipe":                {Op: "write", Err: os.NewSyscallError("write", syscall.EPIPE)},
		"dial: connect: connection refused": {Op: "dial", Err: os.NewSyscallError("connect", syscall.ECONNREFUSED)},
	} {
		if got := web.Failure("it", &url.Error{Op: "Get", Err: cause}).What; got != "it can't be reached ("+want+")" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
