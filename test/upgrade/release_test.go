package upgrade

import (
	_ "embed"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/need"
	"github.com/toolloop/toolloop/internal/testkit/rig"
)

//go:embed RELEASE
var releaseCommit string

// buildRelease builds the release's programs from the git history, and returns
// their directory. That is kept, so that only the first test pays for it.
func buildRelease(t *testing.T) string {
	git, commit := need.Program(t, "git"), strings.TrimSpace(releaseCommit)
	if exec.Command(git, "-C", rig.Root(), "cat-file", "-e", commit).Run() != nil {
		need.Missing(t, "a clone with the last release in its history")
	}
	dir := filepath.Join(rig.Root(), ".cache", "release", commit)
	require.NoError(t, os.MkdirAll(dir, 0o700))
	for _, cmd := range []*exec.Cmd{
		exec.Command(git, "-C", rig.Root(), "archive", "--output", filepath.Join(dir, "source.tar"), commit),
		exec.Command("tar", "-x", "-C", dir, "-f", filepath.Join(dir, "source.tar")),
		exec.Command("go", "build", "-C", dir, "-buildvcs=false", "-o", "bin/", "./cmd/..."),
	} {
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%v: %s", cmd.Args, output)
	}
	return filepath.Join(dir, "bin")
}

// programs are the worker and the starter of one version, at one installation.
type programs struct {
	dir string
	env []string
}

func (p programs) start(t *testing.T, name string, args ...string) *rig.Process {
	cmd := exec.Command(filepath.Join(p.dir, name), args...)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}, p.env...)
	return rig.Start(t, cmd)
}

// worker returns once the worker polls. Calling stop ends it as a deployment does.
func (p programs) worker(t *testing.T) (stop func()) {
	worker := p.start(t, "worker")
	worker.Await(t, "The worker is ready")
	return func() {
		worker.Signal(syscall.SIGTERM)
		require.Zero(t, worker.Wait(t))
	}
}

// starter runs a command that must succeed, and returns what it printed.
func (p programs) starter(t *testing.T, args ...string) string {
	t.Helper()
	starter := p.start(t, "starter", args...)
	require.Zero(t, starter.Wait(t), "starter %v", args)
	return starter.Stdout.String()
}
