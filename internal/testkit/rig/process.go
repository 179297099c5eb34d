package rig

import (
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Patience bounds every wait. It is long because it is no assertion about speed.
const Patience = 2 * time.Minute

// Process is a running program. It is killed when the test ends.
type Process struct {
	Stdout, Stderr Output

	cmd    *exec.Cmd
	exited chan struct{}
}

// Start runs a command, and keeps its output unless that is directed elsewhere.
func Start(tb testing.TB, cmd *exec.Cmd) *Process {
	tb.Helper()
	p := &Process{cmd: cmd, exited: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.Stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &p.Stderr
	}
	cmd.WaitDelay = time.Second // A child may hold the pipes open.
	require.NoError(tb, cmd.Start())
	go func() {
		_ = cmd.Wait() // Wait reports the exit code.
		close(p.exited)
	}()
	tb.Cleanup(func() {
		p.Kill()
		if tb.Failed() {
			stderr := p.Stderr.String()
			tb.Logf("stderr of %v:\n%s", cmd.Args, stderr[max(0, len(stderr)-4<<10):])
		}
	})
	return p
}

// Worker starts the worker program, and returns once it is polling.
func Worker(tb testing.TB, env []string, args ...string) *Process {
	tb.Helper()
	p := Start(tb, Command(tb, env, "worker", args...))
	p.Await(tb, "The worker is ready")
	return p
}

// Await returns once stderr holds the text, and fails if the program ends first.
func (p *Process) Await(tb testing.TB, text string) {
	tb.Helper()
	tick, deadline := time.Tick(10*time.Millisecond), time.After(Patience)
	for !strings.Contains(p.Stderr.String(), text) {
		select {
		case <-tick:
		case <-p.exited:
			require.Contains(tb, p.Stderr.String(), text, "the program has ended")
		case <-deadline:
			require.Contains(tb, p.Stderr.String(), text)
		}
	}
}

// Wait returns the exit code.
func (p *Process) Wait(tb testing.TB) int {
	tb.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		require.FailNow(tb, "the program has not ended", "%v", p.cmd.Args)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Exited reports whether the program has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Signal sends a signal, unless the program has ended.
func (p *Process) Signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// Kill is kill -9. It returns when the program has gone.
func (p *Process) Kill() {
	p.Signal(os.Kill)
	<-p.exited
}

// PID is the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Output is what a program has written so far.
type Output struct {
	mu      sync.Mutex
	written strings.Builder
}

func (o *Output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.written.Write(data)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.written.String()
}
