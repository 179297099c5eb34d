//go:build unix

package mcp

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// running counts a zombie as ended: a container may have nothing to reap orphans.
func running(pid int) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return syscall.Kill(pid, 0) == nil && !strings.Contains(string(stat), ") Z ")
}

func (r *rig) awaitProcesses(n int) []int {
	r.until("all processes started", func() bool { return len(r.pids()) == n })
	for _, pid := range r.pids() {
		require.True(r.t, running(pid))
	}
	return r.pids()
}

func (r *rig) awaitEnded(pids ...int) {
	for _, pid := range pids {
		r.until("the process ended", func() bool { return !running(pid) })
	}
}

func TestCloseEndsTheChildAndItsChildren(t *testing.T) {
	t.Parallel()
	for _, role := range []string{"parent", "stubborn"} {
		r := stdioRig(t, role)
		c := r.connect()
		pids := append(r.awaitProcesses(2), c.session.child.tree.watchdog.Process.Pid)
		require.NoError(t, c.Close())
		r.awaitEnded(pids...)
	}
}

func TestChildrenDoNotOutliveAKilledWorker(t *testing.T) {
	t.Parallel()
	r := stdioRig(t, "worker")
	worker := exec.Command(r.server.Command[0], r.server.Command[1:]...)
	require.NoError(t, worker.Start())
	r.await("ready")
	pids := r.awaitProcesses(3)
	require.NoError(t, worker.Process.Kill())
	require.Error(t, worker.Wait())
	r.awaitEnded(pids...)
}

func TestDeathIsSeenThoughAGrandchildHoldsThePipe(t *testing.T) {
	r := stdioRig(t, "parent")
	c := r.connect()
	pids := r.awaitProcesses(2)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	_, err := run(ctx, c, "s_crash", `{}`)
	requireFault(t, err)
	require.NoError(t, ctx.Err())
	r.awaitEnded(pids...)
}

func TestHungChildIsReplaced(t *testing.T) {
	t.Parallel()
	r := stdioRig(t, "server")
	c := r.connect()
	hung := r.pids()[0]
	require.NoError(t, syscall.Kill(hung, syscall.SIGSTOP))

	// More than a pipe holds, so the write itself blocks.
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := c.session.call(ctx, &sdk.CallToolParams{Name: strings.Repeat("x", 1<<20)})
	require.ErrorIs(t, err, context.DeadlineExceeded)

	ctx, cancel = context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	_, err = run(ctx, c, "s_say_back", `{}`)
	requireTold(t, err, "did not run")
	r.awaitEnded(hung)
	mustRun(t, c, "s_say_back", `{}`)
	assert.Equal(t, 1, r.count("say.back"))
}

func TestBusyChildIsNotReplaced(t *testing.T) {
	t.Parallel()
	r := stdioRig(t, "server")
	c := r.connect()
	startWaiting(t.Context(), r, c)
	require.NoError(t, syscall.Kill(r.pids()[0], syscall.SIGSTOP))
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	assert.NoError(t, c.session.probe(ctx))
	require.NoError(t, syscall.Kill(r.pids()[0], syscall.SIGCONT))
}
