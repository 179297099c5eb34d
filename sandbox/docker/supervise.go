package docker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/docker/docker/api/types/events"
	"github.com/docker/docker/api/types/filters"

	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/sandbox/internal/capture"
	"github.com/toolloop/toolloop/sandbox/internal/transfer"
)

const (
	exitKilled  = 128 + 9
	exitExpired = "124" // runner.sh's exit code at its own deadline
)

// supervise follows a started program to its end, or ends it.
func (e *engine) supervise(ctx context.Context, c *container) (sandbox.Result, error) {
	defer context.AfterFunc(ctx, c.hangUp)()
	stdout := capture.New(e.options.Limits.OutputBytes)
	var (
		said    report
		readErr error
		done    = make(chan struct{})
	)
	go func() {
		defer close(done)
		if _, readErr = io.Copy(stdout, &section{r: c.stdout, mark: c.mark}); readErr == nil {
			said, readErr = readReport(c.stdout)
		}
		// The engine may send stderr's end after the first of the files.
		if readErr != nil || !said.hasOutputs {
			<-c.stderrDone
		}
	}()

	result := sandbox.Result{ExitCode: exitKilled}
	select {
	case <-done:
	case <-stdout.Full():
	case <-c.stderr.Full():
	case <-time.After(c.timeout):
		result.Killed = sandbox.KilledTimeout
	}
	if stdout.Overflowed() || c.stderr.Overflowed() {
		result.Killed = sandbox.KilledOutput
	}
	var left transfer.Outcome
	if c.files.Wanted() != "" {
		left.Problem = transfer.Stopped
	}
	switch {
	case result.Killed != "":
		if c.files.Wanted() != "" && c.stop(done) && readErr == nil {
			left = c.files.Discard(c.collect(said, stopTime))
		}
		e.kill(ctx, c, done)
	case readErr == nil:
		result.ExitCode, left = said.exitCode, c.files.Keep(c.collect(said, transferTime(c.maxArchive)))
		if said.oom {
			result.Killed = sandbox.KilledOOM
		}
	default:
		var err error
		if result.Killed, err = e.causeOfDeath(ctx, c); err != nil {
			return sandbox.Result{}, fmt.Errorf("the container gave no result: %w", errors.Join(readErr, err))
		}
	}
	result.Changed, result.Removed, result.OutputError = left.Changed, left.Removed, left.Problem
	for _, saved := range left.Outputs {
		result.Outputs = append(result.Outputs, sandbox.Output(saved))
	}

	var cutStdout, cutStderr bool
	result.Stdout, cutStdout = stdout.Text()
	result.Stderr, cutStderr = c.stderr.Text()
	result.Truncated = cutStdout || cutStderr
	result.TimedOut = result.Killed == sandbox.KilledTimeout
	return result, ctx.Err()
}

// stop asks the runner to end the program, so that it can tell which files were
// written. It reports whether the runner answered in time.
func (c *container) stop(answered <-chan struct{}) bool {
	_, _ = io.WriteString(c.conn, "stop\n") // a failure shows as no answer
	select {
	case <-answered:
		return true
	case <-time.After(stopTime):
		return false
	}
}

// kill ends the container, and waits for the output that was on its way.
func (e *engine) kill(ctx context.Context, c *container, read <-chan struct{}) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	go func() {
		// If this fails, the hang-up and the removal that follow end it.
		_ = e.client.ContainerKill(ctx, c.name, "KILL")
	}()
	select {
	case <-read:
	case <-ctx.Done():
	}
	c.hangUp()
	<-read
}

// causeOfDeath explains a container that ended without a report, as one does
// when the kernel kills all of gVisor for memory. The container may be gone
// already, but the engine remembers its latest events.
func (e *engine) causeOfDeath(ctx context.Context, c *container) (killed string, err error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	messages, errs := e.client.Events(ctx, events.ListOptions{Since: "1", Filters: filters.NewArgs(filters.Arg("container", c.name))})
	var exitCode string
	for {
		select {
		case err := <-errs:
			return "", err
		case m := <-messages:
			switch m.Action {
			case events.ActionOOM:
				return sandbox.KilledOOM, nil
			case events.ActionKill:
				return "", errors.New("it was killed through the engine")
			case events.ActionDie:
				exitCode = m.Actor.Attributes["exitCode"]
			case events.ActionDestroy:
				return causeOfExit(exitCode)
			}
		}
	}
}

func causeOfExit(code string) (killed string, err error) {
	switch code {
	case exitExpired:
		return sandbox.KilledTimeout, nil
	case fmt.Sprint(exitKilled):
		// Under cgroup v2 the event can be missing. A program cannot kill process 1.
		return sandbox.KilledOOM, nil
	case "", "255":
		return "", errors.New("the engine lost track of it")
	}
	return sandbox.KilledCrash, nil
}
