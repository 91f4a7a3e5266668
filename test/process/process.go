// Package process runs child programs for tests, the demo and the benchmark, and makes sure that none outlives its parent.
package process

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// stopGrace is how long Stop waits between asking and killing.
const stopGrace = 10 * time.Second

// Command is a program to run.
type Command struct {
	Path string // looked up on PATH if it has no slash
	Args []string
	Env  []string // KEY=value, added to this process's environment
	Dir  string

	// OnlyEnv withholds this process's environment, as a container's runtime does.
	OnlyEnv bool
}

// Process is a started child, in a process group of its own.
type Process struct {
	name     string
	cmd      *exec.Cmd
	output   output
	lifeline io.Closer
	done     chan struct{}
	err      error
}

// Start starts the command and captures its output. The child, with all that it
// starts, is killed when this process ends, however it ends.
func Start(c Command) (*Process, error) {
	// The guard leads the group and kills it once its input closes. Unlike Linux's
	// parent-death signal, that reaches grandchildren and works on macOS.
	guard := exec.Command("/bin/sh", "-c", "read -r _; kill -KILL 0")
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := guard.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := guard.Start(); err != nil {
		return nil, err
	}
	endGroup := func() {
		lifeline.Close()
		_ = guard.Wait() // it always dies of its own signal
	}

	p := &Process{name: filepath.Base(c.Path), cmd: exec.Command(c.Path, c.Args...), lifeline: lifeline, done: make(chan struct{})}
	p.cmd.Dir = c.Dir
	p.cmd.Env = append([]string{}, c.Env...)
	if !c.OnlyEnv {
		p.cmd.Env = append(os.Environ(), c.Env...)
	}
	p.cmd.Stdout, p.cmd.Stderr = &p.output, &p.output
	p.cmd.WaitDelay = time.Second // a grandchild may keep the output open
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: guard.Process.Pid}
	if err := p.cmd.Start(); err != nil {
		endGroup()
		return nil, err
	}
	go func() {
		p.err = p.cmd.Wait()
		endGroup()
		close(p.done)
	}()
	return p, nil
}

// StartFor starts the command for the length of a test, and logs the end of its output if the test fails.
func StartFor(t testing.TB, c Command) *Process {
	t.Helper()
	p, err := Start(c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		p.Stop()
		if t.Failed() {
			t.Logf("output of %s:\n%s", p.name, p.Tail())
		}
	})
	return p
}

// PID is the child's process ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed once the child has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Running reports whether the child has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// Wait waits for the child to end, and returns nil if it exited with 0.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Signal sends a signal to the child alone.
func (p *Process) Signal(signal os.Signal) error { return p.cmd.Process.Signal(signal) }

// Stop asks the child to end, and kills it if it hasn't within ten seconds. It may be called again.
func (p *Process) Stop() { p.StopWithin(stopGrace) }

// StopWithin sends SIGTERM, kills the child if it outlasts the grace period, and reports whether it ended by itself.
func (p *Process) StopWithin(grace time.Duration) bool {
	_ = p.Signal(syscall.SIGTERM) // fails only if it has ended
	select {
	case <-p.done:
		return true
	case <-time.After(grace):
		p.Kill()
		return false
	}
}

// Kill ends the child and all that it started, with no warning, and waits for that.
func (p *Process) Kill() {
	p.lifeline.Close()
	<-p.done
}

// Await polls ready until it returns nil. It gives up, with the child's output, when the child or the context ends.
func (p *Process) Await(ctx context.Context, ready func() error) error {
	for {
		err := ready()
		if err == nil {
			return nil
		}
		select {
		case <-p.done:
			return fmt.Errorf("%s ended (%s) before it was ready: %w\n%s", p.name, p.cmd.ProcessState, err, p.Tail())
		case <-ctx.Done():
			return fmt.Errorf("%s isn't ready (%w): %w\n%s", p.name, ctx.Err(), err, p.Tail())
		case <-time.After(100 * time.Millisecond):
		}
	}
}
