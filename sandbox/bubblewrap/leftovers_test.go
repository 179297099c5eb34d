//go:build linux && (amd64 || arm64)

package bubblewrap

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/sandbox/internal/contract"
)

// newMarker returns a time for sleep, by which the test's own processes can be told from all others.
func newMarker() string { return fmt.Sprintf("300.%d", rand.Uint64()) }

func sleepers(marker string) (pids []int) {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		if command, _ := os.ReadFile(path); string(command) == "sleep\x00"+marker+"\x00" {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			pids = append(pids, pid)
		}
	}
	return pids
}

func awaitSleepers(t *testing.T, marker string, n int) {
	t.Helper()
	require.Eventually(t, func() bool { return len(sleepers(marker)) == n }, contract.Patient, 10*time.Millisecond)
}

// daemon leaves its session and its parent, and ignores what signals it can.
func daemon(marker string) string { return "trap '' HUP TERM; (setsid sleep " + marker + " &); " }

func parentOf(t *testing.T, pid int) int {
	parent, err := strconv.Atoi(valueOf(words(fmt.Sprint("/proc/", pid), "status"), "PPid:"))
	require.NoError(t, err)
	return parent
}

func runCgroups(box *Sandbox) (paths []string) {
	if box.launcher.cgroups != nil {
		paths, _ = filepath.Glob(filepath.Join(box.launcher.cgroups.dir, "run-*"))
	}
	return paths
}

func TestNoProcessOutlivesItsRun(t *testing.T) {
	box, marker := open(t, Options{}), newMarker()
	const started = "until grep -qa '^sleep' /proc/*/cmdline; do :; done; "
	for ending, killed := range map[string]string{"exit": "", "yes": sandbox.KilledOutput} {
		assert.Equal(t, killed, sh(t, box, daemon(marker)+started+ending).Killed)
		assert.Empty(t, sleepers(marker))
	}

	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		_, err := box.Run(ctx, contract.Sh(daemon(marker)+"sleep "+marker))
		done <- err
	}()
	awaitSleepers(t, marker, 2)
	cancel()
	require.ErrorIs(t, <-done, context.Canceled)
	assert.Empty(t, sleepers(marker))
	assert.Empty(t, runCgroups(box))
}

func TestACancelAtAnyMomentLeavesNothing(t *testing.T) {
	box, marker := open(t, Options{}), newMarker()
	descriptors := func() int {
		entries, _ := os.ReadDir("/proc/self/fd")
		return len(entries)
	}
	before := descriptors()
	for i := range 40 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i)*300*time.Microsecond)
		_, err := box.Run(ctx, contract.Sh("sleep "+marker))
		cancel()
		require.ErrorIs(t, err, context.DeadlineExceeded)
	}
	awaitSleepers(t, marker, 0)
	assert.Empty(t, runCgroups(box))
	assert.LessOrEqual(t, descriptors(), before)
}

func TestKill9OfTheWorkerLeavesNoProcess(t *testing.T) {
	box := open(t, Options{})
	// killWorker returns a daemon's marker, and the sandbox's process 1 and bwrap.
	killWorker := func(dropped ...string) (marker string, above []int) {
		marker = newMarker()
		worker := exec.CommandContext(t.Context(), "/proc/self/exe", dropped...)
		worker.Env, worker.Stderr = append(os.Environ(), workerVariable+"="+daemon(marker)+"exec sleep "+marker), os.Stderr
		require.NoError(t, worker.Start())
		awaitSleepers(t, marker, 2)
		for pid := parentOf(t, sleepers(marker)[0]); pid != worker.Process.Pid; pid = parentOf(t, pid) {
			above = append(above, pid)
		}
		require.NoError(t, worker.Process.Kill())
		require.Error(t, worker.Wait())
		return marker, above
	}

	marker, above := killWorker()
	awaitSleepers(t, marker, 0)
	for _, pid := range above {
		assert.Eventually(t, func() bool { return len(words(fmt.Sprint("/proc/", pid), "cmdline")) == 0 }, contract.Patient, 10*time.Millisecond)
	}

	marker, above = killWorker("--die-with-parent")
	assert.Never(t, func() bool { return len(sleepers(marker)) < 2 }, 300*time.Millisecond, 50*time.Millisecond, "without the defence")
	if box.launcher.cgroups == nil {
		require.NoError(t, syscall.Kill(above[len(above)-2], syscall.SIGKILL))
	} else {
		assert.NotEmpty(t, runCgroups(box))
		assert.Empty(t, runCgroups(open(t, Options{})), "the next worker sweeps them, with all that they hold")
	}
	awaitSleepers(t, marker, 0)
}
