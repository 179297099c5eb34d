// Package dockertest finds the Docker engine and images for a test, or ends the
// test through package need. `.ci/docker start` provides them all. Nothing here
// pulls an image, or tries an engine that the developer has not named.
package dockertest

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/need"
)

// Engine is a running engine.
type Engine struct {
	Host string
	// Image has python3, bash and sh.
	Image string
}

// Shared returns the engine that DOCKER_HOST or the current context names.
// Other tests use it too: judge only containers that are your own.
func Shared(tb testing.TB) Engine {
	tb.Helper()
	need.Program(tb, "docker")
	e := Engine{Host: os.Getenv("DOCKER_HOST"), Image: cmp.Or(os.Getenv("TOOLLOOP_TEST_IMAGE"), "python:3.13-slim")}
	if e.Host == "" {
		out, err := exec.Command("docker", "context", "inspect", "--format", "{{.Name}} {{.Endpoints.docker.Host}}").Output()
		name, host, _ := strings.Cut(strings.TrimSpace(string(out)), " ")
		if err != nil || name == "default" {
			need.Missing(tb, "a Docker engine named by DOCKER_HOST or the current context (see .ci/docker)")
		}
		e.Host = host
	}
	e.needImage(tb, e.Image)
	return e
}

// BusyBox returns an image with sh, and neither Python nor bash.
func (e Engine) BusyBox(tb testing.TB) string {
	tb.Helper()
	image := cmp.Or(os.Getenv("TOOLLOOP_TEST_BUSYBOX_IMAGE"), "busybox:latest")
	e.needImage(tb, image)
	return image
}

func (e Engine) needImage(tb testing.TB, image string) {
	tb.Helper()
	if e.Command("image", "inspect", image).Run() != nil {
		need.Missing(tb, "a Docker engine at "+e.Host+" with the image "+image+" (see .ci/docker)")
	}
}

// Command prepares the docker command for this engine.
func (e Engine) Command(args ...string) *exec.Cmd {
	return exec.Command("docker", append([]string{"--host", e.Host}, args...)...)
}

// Docker runs the docker command, which must succeed, and returns its output.
func (e Engine) Docker(tb testing.TB, args ...string) string {
	tb.Helper()
	return output(tb, e.Command(args...))
}

// Private is an engine of one test's own, which it may stop and start.
type Private struct {
	Engine
	dir string
}

// StartPrivate starts an engine with the shared one's images, which takes some
// seconds, and deletes it when the test ends.
func StartPrivate(tb testing.TB) Private {
	tb.Helper()
	shared := Shared(tb)
	if runtime.GOOS != "linux" || os.Geteuid() != 0 || os.Getenv("TOOLLOOP_TEST_BUSYBOX_IMAGE") == "" {
		need.Missing(tb, "root on Linux, and the variables that `.ci/docker start` prints")
	}
	// Short, unlike tb.TempDir, since it holds sockets.
	dir, err := os.MkdirTemp("/tmp", "toolloop-engine-")
	require.NoError(tb, err)
	p := Private{Engine: Engine{Host: "unix://" + dir + "/docker.sock", Image: shared.Image}, dir: dir}
	tb.Cleanup(func() {
		p.Stop(tb)
		require.NoError(tb, os.RemoveAll(dir))
	})
	p.Start(tb)
	return p
}

// Start returns when the engine answers.
func (p Private) Start(tb testing.TB) {
	tb.Helper()
	output(tb, exec.Command(script(), "start", p.dir))
}

// Stop returns when the engine has exited.
func (p Private) Stop(tb testing.TB) {
	tb.Helper()
	output(tb, exec.Command(script(), "stop", p.dir))
}

func script() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..", ".ci", "docker")
}

func output(tb testing.TB, cmd *exec.Cmd) string {
	tb.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(tb, err, "%s: %s", cmd, &stderr)
	return strings.TrimSpace(string(out))
}
