// Package rig runs the real programs for end-to-end tests.
package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Root is the top of the checkout.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// build costs nothing when the programs are up to date, so test packages share them.
var build = sync.OnceValues(func() (string, error) {
	dir := filepath.Join(Root(), ".cache", "bin")
	if prebuilt := os.Getenv("TOOLLOOP_TEST_BIN"); prebuilt != "" {
		return prebuilt, nil
	}
	cmd := exec.Command("go", "build", "-o", dir+string(filepath.Separator), "./cmd/...")
	cmd.Dir = Root()
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the programs: %w\n%s", err, output)
	}
	return dir, nil
})

// Program returns the path of "worker" or "starter": built from this checkout,
// or taken from the directory that TOOLLOOP_TEST_BIN names.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	dir, err := build()
	require.NoError(tb, err)
	return filepath.Join(dir, name)
}

// Command prepares a program with a bare environment, so that no key or proxy of
// the developer's can reach it. Entries in env are added, and win.
func Command(tb testing.TB, env []string, name string, args ...string) *exec.Cmd {
	tb.Helper()
	cmd := exec.Command(Program(tb, name), args...)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + tb.TempDir()}, env...)
	return cmd
}

// WriteFile writes a file under dir, making its folders, and returns its path.
func WriteFile(tb testing.TB, dir, name, content string) string {
	tb.Helper()
	path := filepath.Join(dir, name)
	require.NoError(tb, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(tb, os.WriteFile(path, []byte(content), 0o600))
	return path
}
