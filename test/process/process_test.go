package process_test

import (
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/queue-metrics-adapter/test/process"
)

func shell(script string) process.Command {
	return process.Command{Path: "sh", Args: []string{"-c", script}}
}

func TestAwaitReportsAnEarlyExitWithTheOutput(t *testing.T) {
	p := process.StartFor(t, shell("echo out; echo err >&2; exit 3"))
	err := p.Await(t.Context(), func() error { return errors.New("refused") })
	if want := "sh ended (exit status 3) before it was ready: refused\nout\nerr\n"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestAChildThatIgnoresTheSignalIsKilled(t *testing.T) {
	p := process.StartFor(t, shell("trap '' TERM; echo deaf; sleep 600"))
	for !strings.Contains(p.Output(), "deaf") {
		time.Sleep(10 * time.Millisecond)
	}
	if p.StopWithin(50*time.Millisecond) || p.Running() {
		t.Error("the child wasn't killed")
	}
}

// The test runs itself as the parent. The grandchild holds a pipe open, so the pipe ends when it does.
func TestGrandchildrenEndWithAKilledParent(t *testing.T) {
	if os.Getenv("PIPE") != "" {
		_ = process.StartFor(t, shell(`sleep 600 >"$PIPE" & wait`)).Wait()
		return
	}
	path := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	parent := process.StartFor(t, process.Command{Path: os.Args[0], Args: []string{"-test.run", t.Name()}, Env: []string{"PIPE=" + path}})
	pipe, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	if err := parent.Signal(syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	_ = pipe.SetReadDeadline(time.Now().Add(time.Minute)) // unsupported on macOS, where the test's own timeout serves
	if _, err := io.ReadAll(pipe); err != nil {
		t.Errorf("the grandchild lives on: %v", err)
	}
}

func TestAPortIsHandedOutOnce(t *testing.T) {
	seen := map[int]bool{}
	for range 500 { // enough that unreserved random picks would repeat
		port := process.Port(t)
		if seen[port] {
			t.Fatalf("got port %d twice", port)
		}
		seen[port] = true
		listener, err := net.Listen("tcp", process.Address(port))
		if err != nil {
			t.Fatal(err)
		}
		listener.Close()
	}
}
