//go:build linux && (amd64 || arm64)

package bubblewrap

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/need"
)

func TestTheProofFindsAMissingDefence(t *testing.T) {
	box, dir := open(t, Options{}), publicDir(t)
	require.NoError(t, os.Chmod(dir, 0o777))
	for want, weakness := range map[string]func(*launcher){
		"shared the host's network": dropping("--unshare-net"),
		"saw the host's processes":  dropping("--unshare-pid", "--as-pid-1"),
		"had privileges":            func(l *launcher) { l.isolation = append(without(l.isolation), "--cap-add", "CAP_DAC_OVERRIDE") },
		"saw the host's files":      mounting("--ro-bind", dir, "/home"),
		"could write outside":       mounting("--bind", dir, "/dev"),
	} {
		_, err := weaken(box, weakness).launcher.prove(t.Context(), box.limits)
		assert.ErrorContains(t, err, want)
	}
}

func TestWithoutBwrap(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := New(t.Context(), Options{})
	assert.ErrorContains(t, err, "install the package bubblewrap")
}

// TestInAContainerThatForbidsIt starts a worker in a sandbox of the test's own, which has no user namespaces to give.
func TestInAContainerThatForbidsIt(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	worker := exec.Command(need.Program(t, "bwrap"), "--unshare-user", "--disable-userns", "--uid", "1000", "--dev-bind", "/", "/", "--tmpfs", "/sys", self)
	worker.Env = append(os.Environ(), workerVariable+"=true")
	said, err := worker.CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(said), "the bubblewrap sandbox does not work here")
	assert.Contains(t, string(said), forContainer)
}

func TestAdvice(t *testing.T) {
	for _, c := range []struct {
		said     string
		appArmor bool
		want     string
	}{
		{"bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted", true, forAppArmor},
		{"bwrap: setting up uid map: Permission denied", true, forAppArmor},
		{"bwrap: setting up uid map: Permission denied", false, forContainer},
		{"bwrap: Creating new namespace failed: Operation not permitted", true, forContainer},
		{"bwrap: Can't mount proc on /newroot/proc: Operation not permitted", false, forContainer},
		{"bwrap: Unknown option --disable-userns", true, forOldVersion},
	} {
		assert.Equal(t, ". "+c.want, advice(c.said, c.appArmor), c.said)
	}
	assert.Empty(t, advice("bwrap: Out of memory", true))
}
