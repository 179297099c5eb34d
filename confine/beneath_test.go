package confine

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOpenBeneathFollowsNoLinkToANeighbour(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a", "b"} {
		require.NoError(t, os.MkdirAll(filepath.Join(dir, name, "docs"), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name, "docs", "f"), []byte(name), 0o600))
	}
	for link, target := range map[string]string{"alias": "b", "a/theirs": "../b/docs", "a/docs/out": filepath.Join(dir, "b/docs/f"), "a/docs/in": filepath.Join(dir, "a/docs/f")} {
		require.NoError(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	for path, want := range map[string]error{"alias": ErrNotFolder, "a/theirs": ErrNotFolder, "a/docs/f": ErrNotFolder, "c": fs.ErrNotExist, "a/../b": ErrOutside, ".": ErrOutside, "": ErrOutside} {
		_, err := OpenBeneath(dir, path, Options{})
		assert.ErrorIs(t, err, want, path)
	}

	root, err := OpenBeneath(dir, "a/docs", Options{Deny: []string{"./drafts"}})
	require.NoError(t, err)
	defer root.Close()
	content, err := root.ReadAll("in", 10)
	require.NoError(t, err)
	assert.Equal(t, "a", string(content))
	for path, want := range map[string]error{"out": ErrOutside, "drafts": ErrDenied} {
		_, err = root.ReadAll(path, 10)
		assert.ErrorIs(t, err, want, path)
	}
}

// caseBlindFS finds a lower-case name by any spelling, as macOS does.
type caseBlindFS struct{ fs.FS }

func (f caseBlindFS) Open(name string) (fs.File, error) { return f.FS.Open(strings.ToLower(name)) }

func TestAnotherLetterCaseIsAnotherFolder(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "acme"), 0o700))
	folding := caseBlindFS{os.DirFS(dir)}
	_, err := lstatExactly(folding, "acme")
	require.NoError(t, err)
	for _, name := range []string{"ACME", "Acme"} {
		_, err = fs.Lstat(folding, name)
		require.NoError(t, err, "without the check it is found")
		_, err = lstatExactly(folding, name)
		assert.ErrorIs(t, err, fs.ErrNotExist)
	}
}
