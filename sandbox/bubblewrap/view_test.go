//go:build linux && (amd64 || arm64)

package bubblewrap

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/need"
	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/sandbox/internal/contract"
)

// smallRoot makes a system of the host's sh and cat, and their libraries.
func smallRoot(t *testing.T) string {
	root := publicDir(t)
	libraries, err := exec.Command(need.Program(t, "ldd"), "/bin/sh", "/bin/cat").Output()
	require.NoError(t, err)
	for _, path := range regexp.MustCompile(`/[^\s:]+`).FindAllString(string(libraries), -1) {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		write(t, filepath.Join(root, path), string(content), 0o755)
	}
	return root
}

func TestARootFolder(t *testing.T) {
	root := smallRoot(t)
	write(t, root+"/etc/name", "small\n", 0o644)
	write(t, root+"/home/secret", "", 0o644)
	require.NoError(t, os.Symlink("/usr", root+"/opt"))
	box := open(t, Options{Root: root})
	assert.Equal(t, "small\n/home/* /opt/* /usr/*\n", sh(t, box, "cat /etc/name; echo /home/* /opt/* /usr/*").Stdout)
	assert.EqualError(t, box.Check(contract.Python("1")), "python is not installed in the sandbox")

	require.NoError(t, os.Remove(root+"/bin/sh"))
	for root, want := range map[string]string{root: "need a working /bin/sh", "/": "name no root", root + "/etc": "must hold a system", root + "/none": "no such file"} {
		_, err := New(t.Context(), Options{Root: root})
		assert.ErrorContains(t, err, want)
	}
}

func TestTheWorkersFilesInASystemFolderAreHidden(t *testing.T) {
	root, elsewhere := smallRoot(t), publicDir(t)
	for _, name := range []string{"etc/toolloop.yaml", "usr/share/data/a", "usr/share/data/deep/b", "usr/share/linked/c", "opt/closed/app/d", "usr/share/public"} {
		write(t, filepath.Join(root, name), filepath.Base(name)+" ", 0o644)
	}
	require.NoError(t, os.Symlink(root+"/usr/share/linked", elsewhere+"/link"))
	box := open(t, Options{Root: root, Hide: []string{
		root + "/etc/toolloop.yaml", root + "/usr/share/data/deep", root + "/usr/share/data", elsewhere + "/link",
		root + "/opt/closed/app", root + "/usr/share/later", root + "/usr/share", elsewhere, "/",
	}})
	write(t, root+"/usr/share/later/e", "e ", 0o644)

	const read = "cd /usr/share; cat /etc/toolloop.yaml data/a data/deep/b linked/c /opt/closed/app/d later/e public; echo >data/new"
	assert.Equal(t, "toolloop.yaml a b c d e public ", sh(t, weaken(box, func(l *launcher) { l.view.hide = nil }), read).Stdout)
	require.NoError(t, os.Chmod(root+"/opt/closed", 0o700))
	got := sh(t, box, read)
	assert.Equal(t, "public ", got.Stdout)
	assert.Contains(t, got.Stderr, "Read-only file system")
	assert.Contains(t, box.Warnings()[0], "Programs can read "+root+"/usr/share, which is a system folder")
}

func TestAFolderOfTheHostIsHidden(t *testing.T) {
	const list = "ls -A /usr/share/doc /usr/src /usr/local/etc 2>/dev/null | grep -v -e : -e '^$'"
	assert.NotEmpty(t, sh(t, open(t, Options{}), list).Stdout)
	assert.Empty(t, sh(t, open(t, Options{Hide: []string{"/usr/share/doc"}}), list).Stdout)
}

func TestFilesComeBackWhateverTheirMode(t *testing.T) {
	p := contract.Sh("mkdir out/a; printf 1 >out/a/b; chmod 0 out/a/b out/a out .")
	p.OutputDir = t.TempDir()
	got := contract.Run(t, open(t, Options{}), p)
	require.Len(t, got.Outputs, 1, got.OutputError)
	assert.Equal(t, sandbox.Output{Path: "a/b", Size: 1, SHA256: got.Outputs[0].SHA256}, got.Outputs[0])
}

func TestATreeThatIsTooDeepIsRefused(t *testing.T) {
	p := contract.Python("import os\nos.chdir('out')\nfor _ in range(3000): os.mkdir('a' * 9); os.chdir('a' * 9)")
	p.OutputDir = t.TempDir()
	assert.Contains(t, contract.Run(t, open(t, Options{}), p).OutputError, "could not be read")
}
