// Package need lets a test depend on a program or service that a developer's
// machine may lack.
package need

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Missing ends a test that cannot run here. It skips, unless TOOLLOOP_TEST_ALL
// is set, as in CI, where everything is installed and a skip would hide a fault.
func Missing(tb testing.TB, what string) {
	tb.Helper()
	if os.Getenv("TOOLLOOP_TEST_ALL") != "" {
		tb.Fatalf("TOOLLOOP_TEST_ALL is set, but this test needs %s", what)
	}
	// go test says nothing of a skip, so make test reads them from this file.
	if log, err := os.OpenFile(os.Getenv("TOOLLOOP_TEST_SKIPS"), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		fmt.Fprintln(log, what)
		log.Close()
	}
	tb.Skipf("needs %s", what)
}

// Program returns the path of a program on PATH.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(tb, name+" on PATH")
	}
	return path
}

// NodeModule returns the folder of an npm package on NODE_PATH.
func NodeModule(tb testing.TB, name string) string {
	tb.Helper()
	for _, folder := range filepath.SplitList(os.Getenv("NODE_PATH")) {
		if _, err := os.Stat(filepath.Join(folder, name)); err == nil {
			return filepath.Join(folder, name)
		}
	}
	Missing(tb, "npm's "+name+" on NODE_PATH")
	return ""
}

// Bubblewrap needs a bwrap that is new enough, and that the host lets make namespaces.
func Bubblewrap(tb testing.TB) {
	tb.Helper()
	if exec.Command("bwrap", "--unshare-all", "--unshare-user", "--disable-userns", "--ro-bind", "/", "/", "/usr/bin/python3", "-V").Run() != nil {
		Missing(tb, "bubblewrap 0.8 or later, user namespaces, and /usr/bin/python3")
	}
}
