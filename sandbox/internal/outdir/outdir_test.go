//go:build unix

package outdir

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSaveFollowsNoLinkOutOfTheFolder(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	require.NoError(t, os.Symlink(outside, filepath.Join(dir, "sub")))
	require.NoError(t, os.Symlink(filepath.Join(outside, "file"), filepath.Join(dir, "file")))
	c := New(10, 10)
	require.NoError(t, c.File("out/sub/a", 1, strings.NewReader("x")))
	require.NoError(t, c.File("out/file", 1, strings.NewReader("x")))

	saved, problem := c.Save(dir, nil)
	assert.Len(t, saved, 1)
	assert.Contains(t, problem, `"out/sub/a" could not be saved`)
	assert.NoFileExists(t, filepath.Join(outside, "a"))
	assert.NoFileExists(t, filepath.Join(outside, "file"))

	require.NoError(t, os.WriteFile(filepath.Join(dir, "sub", "a"), nil, 0o600))
	assert.FileExists(t, filepath.Join(outside, "a"), "a plain write does escape")
}

func TestSaveNamesNoHostPath(t *testing.T) {
	c := New(1, 1)
	require.NoError(t, c.File("out/a", 0, strings.NewReader("")))
	_, problem := c.Save("/dev/null/secret", nil)
	assert.Equal(t, "no file was kept: the output folder cannot be opened: not a directory", problem)
}

func TestEntriesAreBounded(t *testing.T) {
	c := New(1, 1)
	for range MaxEntries {
		require.NoError(t, c.Special("out/link"))
	}
	_, problem := c.Save(t.TempDir(), nil)
	assert.True(t, strings.HasSuffix(problem, "; and 4995 more"), problem)
	assert.ErrorContains(t, c.Folder(), "more than 5000 entries")
}
