package composetest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/rig"
)

// daemon is a server's process. Unlike a [rig.Process], it may outlive the test that started it.
type daemon struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

// startDaemon returns once the program has logged that it is ready. Until then,
// whatever answers on its port may be a stranger.
func startDaemon(tb testing.TB, cmd *exec.Cmd, ready string) *daemon {
	tb.Helper()
	log, err := os.Create(filepath.Join(cmd.Dir, filepath.Base(cmd.Path)+".log"))
	require.NoError(tb, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	dieWithTest(cmd)
	require.NoError(tb, cmd.Start())
	d := &daemon{cmd, make(chan struct{})}
	go func() {
		_ = cmd.Wait() // The log says more.
		close(d.exited)
	}()
	for tick, deadline := time.Tick(50*time.Millisecond), time.After(rig.Patience); ; {
		select {
		case <-tick:
			if logged, _ := os.ReadFile(log.Name()); strings.Contains(string(logged), ready) {
				return d
			}
			continue
		case <-d.exited:
		case <-deadline:
		}
		d.end(os.Kill)
		logged, _ := os.ReadFile(log.Name())
		tb.Fatalf("%s did not start:\n%s", cmd, logged[max(0, len(logged)-4<<10):])
	}
}

// end returns when the process has gone. It does nothing if there is none.
func (d *daemon) end(signal os.Signal) {
	if d != nil {
		_ = d.cmd.Process.Signal(signal) // It may have gone already.
		<-d.exited
	}
}
