package docker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/docker/docker/api/types/events"
	"github.com/docker/docker/api/types/filters"

	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/sandbox/internal/runner"
)

// exitPodmanTimeout is the exit code that Podman reports at its own deadline.
const exitPodmanTimeout = "-1"

// supervise follows a started program to its end, or ends it.
func (e *engine) supervise(ctx context.Context, c *container) (sandbox.Result, error) {
	return c.Supervise(ctx, runner.Host{
		Kill:         func(ctx context.Context) error { return e.client.ContainerKill(ctx, c.name, "KILL") },
		CauseOfDeath: func(ctx context.Context) (string, error) { return e.causeOfDeath(ctx, c) },
	})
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
			case events.ActionDestroy, events.ActionRemove: // Docker's word, and Podman's
				return causeOfExit(exitCode)
			}
		}
	}
}

func causeOfExit(code string) (killed string, err error) {
	switch code {
	case fmt.Sprint(runner.ExitExpired), exitPodmanTimeout:
		return sandbox.KilledTimeout, nil
	case fmt.Sprint(runner.ExitKilled):
		// Under cgroup v2 the event can be missing. A program cannot kill process 1.
		return sandbox.KilledOOM, nil
	case "", "255":
		return "", errors.New("the engine lost track of it")
	}
	return sandbox.KilledCrash, nil
}
