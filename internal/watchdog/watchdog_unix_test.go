//go:build unix

package watchdog_test

import (
	"fmt"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/watchdog"
)

func watched(t *testing.T) (w *watchdog.Watchdog, child *exec.Cmd, folder string) {
	folder, child = t.TempDir(), exec.CommandContext(t.Context(), "sleep", "100")
	child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, child.Start())
	w, err := watchdog.Start(folder)
	require.NoError(t, err)
	_, err = fmt.Fprintln(w.Pipe, child.Process.Pid)
	require.NoError(t, err)
	return w, child, folder
}

func TestItCleansUpWhenItsPipeCloses(t *testing.T) {
	w, child, folder := watched(t)
	require.NoError(t, w.Pipe.Close()) // as this process's death would
	require.EqualError(t, child.Wait(), "signal: terminated")
	_, err := w.Process.Wait()
	require.NoError(t, err)
	assert.NoDirExists(t, folder)
}

func TestStopLeavesAllAlone(t *testing.T) {
	w, child, folder := watched(t)
	w.Stop()
	require.NoError(t, child.Process.Kill())
	assert.EqualError(t, child.Wait(), "signal: killed")
	assert.DirExists(t, folder)
}
