//go:build unix

package sandbox_test

import (
	"context"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/need"
	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/sandbox/internal/contract"
)

// TestMain doubles as a worker, for a test to kill.
func TestMain(m *testing.M) {
	code := os.Getenv("SANDBOX_TEST_WORKER")
	if code == "" {
		os.Exit(m.Run())
	}
	box, err := sandbox.NewSubprocess(sandbox.SubprocessOptions{Unsafe: true, Limits: sandbox.Limits{Timeout: time.Hour}})
	if err == nil {
		_, err = box.Run(context.Background(), contract.Sh(code))
	}
	log.Fatal("the worker was not killed: ", err)
}

func subprocess(t *testing.T, limits sandbox.Limits) sandbox.Sandbox {
	// The interpreter itself, since a version manager's shim has needs of its own.
	python, err := exec.Command(need.Program(t, "python3"), "-c", "import sys; print(sys.executable, end='')").Output()
	require.NoError(t, err)
	box, err := sandbox.NewSubprocess(sandbox.SubprocessOptions{Unsafe: true, Limits: limits, Path: filepath.Dir(string(python)) + ":/usr/bin:/bin"})
	require.NoError(t, err)
	return box
}

func TestSubprocessContract(t *testing.T) { contract.Test(t, subprocess) }

func TestSubprocessMustBeCalledUnsafe(t *testing.T) {
	_, err := sandbox.NewSubprocess(sandbox.SubprocessOptions{})
	assert.ErrorContains(t, err, "unsafe: true")
}

func TestSubprocessWithoutTheInterpreter(t *testing.T) {
	dir := t.TempDir()
	box, err := sandbox.NewSubprocess(sandbox.SubprocessOptions{Unsafe: true, Path: dir})
	require.NoError(t, err)
	_, err = box.Run(t.Context(), contract.Python("1"))
	var failure *sandbox.Error
	require.ErrorAs(t, err, &failure)
	assert.EqualError(t, err, "python is not installed in the sandbox")
	assert.ErrorContains(t, failure.Cause(), dir)
}

func TestSubprocessLimitsProcessorTime(t *testing.T) {
	box := subprocess(t, sandbox.Limits{Timeout: contract.Patient, CPUs: 0.01})
	assert.Equal(t, sandbox.KilledCPU, contract.Run(t, box, contract.Sh("while :; do :; done")).Killed)
}

func TestSubprocessLimitsMemory(t *testing.T) {
	if runtime.GOOS != "linux" {
		need.Missing(t, "Linux")
	}
	hog := contract.Python("x = bytearray(100 << 20)")
	assert.Contains(t, contract.Run(t, subprocess(t, sandbox.Limits{MemoryMB: 64}), hog).Stderr, "MemoryError")
	assert.Equal(t, sandbox.Result{}, contract.Run(t, subprocess(t, sandbox.Limits{}), hog))
}

func TestSubprocessDoesNotWaitForAChildThatLeftItsGroup(t *testing.T) {
	got := contract.Run(t, subprocess(t, sandbox.Limits{}),
		contract.Python("import subprocess; print(subprocess.Popen(['sleep', '100'], start_new_session=True).pid)"))
	pid, err := strconv.Atoi(strings.TrimSpace(got.Stdout))
	require.NoError(t, err)
	assert.NoError(t, syscall.Kill(pid, syscall.SIGKILL), "it was still running")
}

func TestSubprocessLeavesNothing(t *testing.T) {
	for name, start := range map[string]func(t *testing.T, code string) (end func()){
		"timeout": func(t *testing.T, code string) func() {
			box := subprocess(t, sandbox.Limits{Timeout: 2 * time.Second})
			go func() { _, _ = box.Run(t.Context(), contract.Sh(code)) }()
			return func() {}
		},
		"cancel": func(t *testing.T, code string) func() {
			box := subprocess(t, sandbox.Limits{Timeout: time.Hour})
			ctx, cancel := context.WithCancel(t.Context())
			go func() { _, _ = box.Run(ctx, contract.Sh(code)) }()
			return cancel
		},
		"kill -9 of the worker": func(t *testing.T, code string) func() {
			worker := exec.CommandContext(t.Context(), os.Args[0])
			worker.Env = append(os.Environ(), "SANDBOX_TEST_WORKER="+code)
			require.NoError(t, worker.Start())
			return func() { _, _ = worker.Process.Kill(), worker.Wait() }
		},
	} {
		t.Run(name, func(t *testing.T) {
			// The pipe ends when the program and its child are both dead.
			fifo, tmp := filepath.Join(t.TempDir(), "fifo"), t.TempDir()
			require.NoError(t, syscall.Mkfifo(fifo, 0o600))
			t.Setenv("TMPDIR", tmp)
			end := start(t, "exec >'"+fifo+"'; sleep 100 & sleep 100")
			held, err := os.Open(fifo)
			require.NoError(t, err)
			defer held.Close()

			ended := time.Now()
			end()
			_, err = io.ReadAll(held)
			require.NoError(t, err)
			assert.Less(t, time.Since(ended), contract.Patient, "the sleeps must not have run out")
			assert.Eventually(t, func() bool {
				left, err := os.ReadDir(tmp)
				return err == nil && len(left) == 0
			}, contract.Patient, 10*time.Millisecond)
		})
	}
}
