//go:build unix

package docker

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	containertypes "github.com/docker/docker/api/types/container"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/dockertest"
	"github.com/toolloop/toolloop/sandbox/internal/contract"
)

func TestNothingIsLeftAfterATimeoutOrCancel(t *testing.T) {
	r := sharedRig(t, func(o *Options) { o.Limits.Timeout = 300 * time.Millisecond })
	assert.True(t, r.sh(t, "kill -STOP -1; sleep 777").TimedOut, "the clock is outside")
	for _, after := range []time.Duration{0, 5, 50, 250} {
		ctx, cancel := context.WithTimeout(t.Context(), after*time.Millisecond)
		require.ErrorIs(t, <-r.inBackground(ctx, "sleep 777"), context.DeadlineExceeded)
		cancel()
	}
	await(t, "they are gone", func() bool { return len(r.containers(t)) == 0 })
}

func TestCloseStopsRuns(t *testing.T) {
	r := sharedRig(t, nil)
	running := r.inBackground(t.Context(), "sleep 777")
	sleeping(t, r.on, r.engine.owner)
	require.NoError(t, r.Close())
	assert.Empty(t, r.containers(t))
	assert.ErrorContains(t, requireOutage(t, <-running), "shutting down")
	assert.ErrorContains(t, requireOutage(t, <-r.inBackground(t.Context(), "true")), "shutting down")
}

func TestAContainerKilledFromOutsideIsAnOutage(t *testing.T) {
	r := sharedRig(t, nil)
	running := r.inBackground(t.Context(), "sleep 777")
	r.on.Docker(t, "kill", sleeping(t, r.on, r.engine.owner))
	assert.ErrorContains(t, requireOutage(t, <-running).Cause(), "killed through the engine")
}

// startWorker returns once another process's sandbox runs a long program.
func startWorker(t *testing.T, on dockertest.Engine, timeout string) (worker *os.Process, owner, running string) {
	cmd := exec.Command(os.Args[0], "worker", on.Host, on.Image, timeout, "sleep 777")
	cmd.Stderr = os.Stderr
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_, _ = cmd.Process.Kill(), cmd.Wait()
		for _, id := range containersOf(t, on, owner) {
			_ = on.Command("rm", "-f", id).Run() // it may be going by itself
		}
	})
	_, err = fmt.Fscanln(out, &owner)
	require.NoError(t, err)
	return cmd.Process, owner, sleeping(t, on, owner)
}

func TestNothingIsLeftAfterKill9OfTheWorker(t *testing.T) {
	on := dockertest.Shared(t)
	worker, owner, _ := startWorker(t, on, "1h")
	await(t, "a warm container waits too", func() bool {
		return on.Docker(t, "ps", "--format", "x", "--filter", "label="+ownerLabel+"="+owner) == "x\nx"
	})
	require.NoError(t, worker.Kill())
	await(t, "both are gone", func() bool { return len(containersOf(t, on, owner)) == 0 })
}

func TestTheDeadlineInsideEndsTheRunOfAFrozenWorker(t *testing.T) {
	on := dockertest.Shared(t)
	worker, owner, running := startWorker(t, on, "5s")
	require.NoError(t, worker.Signal(syscall.SIGSTOP))
	require.Contains(t, containersOf(t, on, owner), running)
	await(t, "it is gone", func() bool { return on.Command("inspect", running).Run() != nil })
}

func TestTheEngineEndsAProgramThatDisarmedTheRunner(t *testing.T) {
	r := sharedRig(t, nil, func(e *engine) { e.lifetime = 3 * time.Second })
	c, err := r.engine.start(t.Context(), r.pools["sh"].image)
	require.NoError(t, err)
	require.NoError(t, c.Load(t.Context(), contract.Sh("kill -9 -1; echo disarmed; sleep 777")))
	_, err = c.Expect("disarmed")
	require.NoError(t, err)
	c.HangUp()
	killed, err := r.engine.causeOfDeath(t.Context(), c)
	require.NoError(t, err)
	assert.Equal(t, "timeout", killed)
}

func TestTheSweepSparesLiveWorkers(t *testing.T) {
	live, sweeper := sharedRig(t, func(o *Options) { o.Warm = 1 }), sharedRig(t, nil)
	warm := live.containers(t)
	const dead = "a worker that died"
	owner := dead + sweeper.engine.owner
	live.on.Docker(t, "create", "--label", ownerLabel+"="+owner, "--label", lifetimeLabel+"=0", live.on.Image, "true")

	require.NoError(t, sweeper.engine.sweep(t.Context()))
	assert.Empty(t, containersOf(t, live.on, owner))
	assert.Equal(t, warm, live.containers(t))
}

func TestAbandoned(t *testing.T) {
	for _, c := range []struct {
		state, lifetime string
		age             int64
		want            bool
	}{
		{"running", "900", 900, false},
		{"running", "900", 901, true},
		{"paused", "900", 901, true},
		{"created", "900", 60, false},
		{"created", "900", 91, true},
		{"running", "", 1e6, false},
		{"running", "-1", 1e6, false},
	} {
		summary := containertypes.Summary{State: c.state, Labels: map[string]string{lifetimeLabel: c.lifetime}}
		assert.Equal(t, c.want, abandoned(summary, time.Unix(c.age, 0)), c)
	}
}
