//go:build linux && (amd64 || arm64)

package bubblewrap

import (
	"context"
	"flag"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/need"
	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/sandbox/internal/contract"
)

const (
	// cgroupVariable, if set, makes it a failure that no cgroup is delegated.
	cgroupVariable = "TOOLLOOP_TEST_CGROUP"
	// workerVariable holds a script, and makes the test binary a worker that runs it.
	workerVariable = "BUBBLEWRAP_TEST_WORKER"
)

func TestMain(m *testing.M) {
	code := os.Getenv(workerVariable)
	if code == "" {
		os.Exit(m.Run())
	}
	box, err := New(context.Background(), Options{Limits: sandbox.Limits{Timeout: time.Hour}})
	if err == nil {
		box.launcher.isolation = without(box.launcher.isolation, os.Args[1:]...)
		_, err = box.Run(context.Background(), contract.Sh(code))
	}
	log.Fatal("the worker was not killed: ", err)
}

func open(tb testing.TB, o Options) *Sandbox {
	tb.Helper()
	need.Bubblewrap(tb)
	if o.Limits.Timeout == 0 {
		o.Limits.Timeout = contract.Patient
	}
	box, err := New(tb.Context(), o)
	require.NoError(tb, err)
	if os.Getenv(cgroupVariable) != "" {
		require.NotNil(tb, box.launcher.cgroups, "%s is set: %s", cgroupVariable, box.Warnings())
	}
	return box
}

func limited(tb testing.TB, l sandbox.Limits) *Sandbox { return open(tb, Options{Limits: l}) }

// weaken returns a copy of a sandbox that lacks a defence, to show what that defence stops.
func weaken(box *Sandbox, change func(*launcher)) *Sandbox {
	weak, l := *box, *box.launcher
	change(&l)
	weak.launcher = &l
	return &weak
}

func without(options []string, unwanted ...string) []string {
	return slices.DeleteFunc(slices.Clone(options), func(option string) bool { return slices.Contains(unwanted, option) })
}

func dropping(options ...string) func(*launcher) {
	return func(l *launcher) { l.isolation = without(l.isolation, options...) }
}

func mounting(options ...string) func(*launcher) {
	return func(l *launcher) { l.view.mounts = slices.Concat(l.view.mounts, options) }
}

func noFilter(l *launcher) { l.filter = assemble(verdict(allow)) }

func noCgroup(l *launcher) { l.cgroups = nil }

// eachWay runs a test with per-process limits, and again with a cgroup if one is delegated.
func eachWay(t *testing.T, test func(t *testing.T, open func(sandbox.Limits) *Sandbox)) {
	t.Run("per process", func(t *testing.T) {
		test(t, func(l sandbox.Limits) *Sandbox { return weaken(limited(t, l), noCgroup) })
	})
	if open(t, Options{}).launcher.cgroups != nil {
		t.Run("cgroup", func(t *testing.T) { test(t, func(l sandbox.Limits) *Sandbox { return limited(t, l) }) })
	}
}

func sh(t *testing.T, box *Sandbox, code string) sandbox.Result {
	t.Helper()
	return contract.Run(t, box, contract.Sh(code))
}

func python(t *testing.T, box *Sandbox, code string) sandbox.Result {
	t.Helper()
	return contract.Run(t, box, contract.Python(code))
}

// publicDir is a temporary folder that every user can read. It is not under
// /tmp, which a sandbox replaces.
func publicDir(t *testing.T) string {
	dir, err := os.MkdirTemp("/var/tmp", "bubblewrap-test-")
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	require.NoError(t, os.Chmod(dir, 0o755))
	return dir
}

func write(t *testing.T, path, content string, mode os.FileMode) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(content), mode))
}

// TestAsAnOrdinaryUser runs all the others again, if they are running as root.
func TestAsAnOrdinaryUser(t *testing.T) {
	box := open(t, Options{})
	if os.Geteuid() != 0 {
		require.Nil(t, box.launcher.user, "these tests are an ordinary user's already")
		return
	}
	const user = 54321
	self, err := os.ReadFile("/proc/self/exe")
	require.NoError(t, err)
	binary := filepath.Join(publicDir(t), "bubblewrap.test")
	write(t, binary, string(self), 0o755)

	cmd := exec.CommandContext(t.Context(), binary, "-test.v", "-test.timeout="+flag.Lookup("test.timeout").Value.String())
	cmd.Dir, cmd.Env = "/", append(os.Environ(), "HOME=/", "TMPDIR=/tmp", "GOCOVERDIR=")
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
	if box.launcher.cgroups != nil {
		cmd.SysProcAttr.UseCgroupFD, cmd.SysProcAttr.CgroupFD = true, delegate(t, box.launcher.cgroups, user)
	}
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Contains(t, string(output), "--- PASS: TestContract ")
	t.Logf("%d tests passed as user %d", strings.Count(string(output), "--- PASS"), user)
}

// delegate gives a user a cgroup, as the kernel's documentation says to, and returns its descriptor.
func delegate(t *testing.T, from *cgroups, user int) int {
	path := filepath.Join(from.dir, "ordinary-user")
	require.NoError(t, os.Mkdir(path, 0o755))
	for _, name := range []string{".", "cgroup.procs", "cgroup.threads", "cgroup.subtree_control"} {
		require.NoError(t, os.Chown(filepath.Join(path, name), user, user))
	}
	dir, err := os.Open(path)
	require.NoError(t, err)
	t.Cleanup(func() {
		dir.Close()
		removeCgroup(filepath.Join(path, ownLeaf))
		removeCgroup(path)
	})
	return int(dir.Fd())
}
