//go:build unix

package sandbox

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/toolloop/toolloop/internal/watchdog"
	"github.com/toolloop/toolloop/sandbox/internal/capture"
)

// drainTime is how long a process that left the group may hold the pipes open.
const drainTime = 500 * time.Millisecond

func (s *Subprocess) execute(ctx context.Context, dir string, argv, env []string) (Result, error) {
	guard, err := watchdog.Start(dir)
	if err != nil {
		return Result{}, err
	}
	defer guard.Stop()

	cmd := exec.Command("/bin/sh", append([]string{"-c", s.launcher(), "sh"}, argv...)...)
	cmd.Dir = dir
	cmd.Env = append([]string{"PATH=" + s.path}, env...)
	cmd.ExtraFiles = []*os.File{guard.Pipe}
	// A session of its own also keeps the program away from our terminal.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}

	stdout, stderr := capture.New(s.limits.OutputBytes), capture.New(s.limits.OutputBytes)
	stdoutPipe, drainStdout, err := pipeTo(stdout)
	if err != nil {
		return Result{}, err
	}
	defer drainStdout()
	stderrPipe, drainStderr, err := pipeTo(stderr)
	if err != nil {
		return Result{}, err
	}
	defer drainStderr()
	cmd.Stdout, cmd.Stderr = stdoutPipe, stderrPipe
	if err := cmd.Start(); err != nil {
		return Result{}, err
	}

	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait(); close(exited) }()
	var result Result
	select {
	case err = <-exited:
	case <-ctx.Done():
	case <-stdout.Full():
	case <-stderr.Full():
	case <-time.After(s.limits.Timeout):
		result.Killed, result.TimedOut = KilledTimeout, true
	}
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // fails when all have exited
	<-exited
	if cmd.ProcessState == nil {
		return Result{}, err
	}
	drainStdout()
	drainStderr()

	result.ExitCode = cmd.ProcessState.ExitCode()
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		result.ExitCode = 128 + int(status.Signal())
		if status.Signal() == syscall.SIGXCPU {
			result.Killed = KilledCPU
		}
	}
	// Also when the program beat the kill, so that the outcome is no matter of luck.
	if result.Killed == "" && (stdout.Overflowed() || stderr.Overflowed()) {
		result.Killed, result.ExitCode = KilledOutput, 128+int(syscall.SIGKILL)
	}
	var cutStdout, cutStderr bool
	result.Stdout, cutStdout = stdout.Text()
	result.Stderr, cutStderr = stderr.Text()
	result.Truncated = cutStdout || cutStderr
	return result, nil
}

// launcher is a script that names its group to the watchdog, applies the limits,
// which Go cannot set for a child alone, and becomes the program. Setting a limit
// fails only when a lower one is already in force.
func (s *Subprocess) launcher() string {
	seconds := int(math.Ceil(s.limits.Timeout.Seconds()*s.limits.CPUs)) + 1
	limits := fmt.Sprintf("ulimit -c 0; ulimit -t %d; ulimit -S -t %d; ulimit -f %d; ulimit -n %d;",
		seconds+1, seconds, s.limits.FileSizeMB*2048, s.limits.OpenFiles)
	if runtime.GOOS == "linux" {
		// Data, not address space, of which libraries reserve far more than they use.
		limits += fmt.Sprintf(" ulimit -d %d;", s.limits.MemoryMB*1024)
	}
	return `echo $$ >&3; { ` + limits + ` } 2>/dev/null; unset PWD OLDPWD; exec "$@" 3>&-`
}

// pipeTo returns a pipe that feeds dst, and a function that waits for its end.
func pipeTo(dst io.Writer) (pipe *os.File, drain func(), err error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		_, _ = io.Copy(dst, r) // ends with the pipe or the deadline
	}()
	return w, sync.OnceFunc(func() {
		w.Close()
		_ = r.SetReadDeadline(time.Now().Add(drainTime))
		<-copied
		r.Close()
	}), nil
}
