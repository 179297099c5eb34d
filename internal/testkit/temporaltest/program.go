package temporaltest

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/need"
)

// Program returns the server that tests run: the one that TOOLLOOP_TEST_SERVER
// names, else the temporal CLI, else the checkout's devserver.
func Program(tb testing.TB) string {
	tb.Helper()
	if path := os.Getenv("TOOLLOOP_TEST_SERVER"); path != "" {
		return path
	}
	if path, err := exec.LookPath("temporal"); err == nil {
		return path
	}
	return devserver(tb, "temporal on PATH or ")
}

// Devserver returns the path of the checkout's bin/toolloop-devserver.
func Devserver(tb testing.TB) string {
	tb.Helper()
	return devserver(tb, "")
}

func devserver(tb testing.TB, alternative string) string {
	tb.Helper()
	path, err := exec.LookPath(filepath.Join(checkout(tb), "bin", "toolloop-devserver"))
	if err != nil {
		need.Missing(tb, alternative+"bin/toolloop-devserver (make devserver)")
	}
	return path
}

// checkout searches upwards from the package directory, in which tests start.
func checkout(tb testing.TB) string {
	tb.Helper()
	dir, err := os.Getwd()
	require.NoError(tb, err)
	for {
		if _, err := os.Stat(filepath.Join(dir, "devserver", "go.mod")); err == nil {
			return dir
		}
		parent := filepath.Dir(dir)
		require.NotEqual(tb, dir, parent, "the working directory is outside the checkout")
		dir = parent
	}
}
