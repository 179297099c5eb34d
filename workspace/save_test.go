package workspace

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/store"
)

func TestSave(t *testing.T) {
	w, _ := open(t, Limits{})
	write(t, w, "out/a/report.md", "report")
	write(t, w, "outer.txt", "not asked for")
	require.NoError(t, w.Shadow(t.Context(), "out/removed", strings.NewReader("old"), 0o644))
	_, err := w.Write(t.Context(), "run.sh", strings.NewReader("true"), 0o755)
	require.NoError(t, err)

	dir := filepath.Join(t.TempDir(), "new")
	for range 2 {
		saved, err := w.Save(t.Context(), dir, []string{"./out/", "run.sh", "out/a"}, SaveOptions{})
		require.NoError(t, err)
		assert.Len(t, saved, 2)
		assert.Equal(t, map[string]plainFile{"out/a/report.md": {"report", 0o644}, "run.sh": {"true", 0o755}}, readFolder(t, dir))
	}
	for _, path := range []string{"absent", "out/removed", "../out", "/out"} {
		_, err := w.Save(t.Context(), dir, []string{path}, SaveOptions{})
		assert.ErrorIs(t, err, fs.ErrNotExist, path)
	}
}

func TestSaveReplacesOnlyWhenAsked(t *testing.T) {
	w, _ := open(t, Limits{})
	write(t, w, "a", "new")
	write(t, w, "b", "new")
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "b"), []byte("newer"), 0o600))
	_, err := w.Save(t.Context(), dir, []string{"."}, SaveOptions{})
	assert.ErrorIs(t, err, fs.ErrExist)
	assert.Equal(t, map[string]plainFile{"b": {"newer", 0o644}}, readFolder(t, dir))

	outside := t.TempDir()
	require.NoError(t, os.Link(filepath.Join(dir, "b"), filepath.Join(outside, "hard link")))
	_, err = w.Save(t.Context(), dir, []string{"."}, SaveOptions{Replace: true})
	require.NoError(t, err)
	assert.Equal(t, "newer", readFolder(t, outside)["hard link"].content)
	assert.Equal(t, map[string]plainFile{"a": {"new", 0o644}, "b": {"new", 0o644}}, readFolder(t, dir))
	info, err := os.Stat(filepath.Join(dir, "b"))
	require.NoError(t, err)
	assert.EqualValues(t, 0o600, info.Mode())
}

func TestSaveWritesThroughNoLink(t *testing.T) {
	for name, c := range map[string]struct{ to, path, victim string }{
		"to a file outside":   {"../outside/file", "link", "outside/file"},
		"to a folder outside": {"../outside", "link/file", "outside/file"},
		"to nothing yet":      {"../outside/new", "link", "outside/new"},
		"into .git":           {".git", "link/config", "dir/.git/config"},
	} {
		t.Run(name, func(t *testing.T) {
			base := t.TempDir()
			at := func(path ...string) string { return filepath.Join(base, filepath.Join(path...)) }
			require.NoError(t, os.MkdirAll(at("dir/.git"), 0o700))
			require.NoError(t, os.Mkdir(at("outside"), 0o700))
			require.NoError(t, os.WriteFile(at("outside/file"), []byte("mine"), 0o600))
			require.NoError(t, os.Symlink(c.to, at("dir/link")))
			overwritten := func() bool { return readFolder(t, base)[c.victim].content == "theirs" }

			w, _ := open(t, Limits{})
			write(t, w, c.path, "theirs")
			_, err := w.Save(t.Context(), at("dir"), []string{"."}, SaveOptions{Replace: true})
			assert.ErrorContains(t, err, "is a symbolic link")
			assert.False(t, overwritten())

			require.NoError(t, os.WriteFile(at("dir", c.path), []byte("theirs"), 0o600))
			assert.True(t, overwritten(), "a plain write does follow the link")
		})
	}
}

func TestSaveLeavesNoDamagedFile(t *testing.T) {
	w, storeDir := open(t, Limits{})
	require.NoError(t, os.WriteFile(contentPath(storeDir, write(t, w, "a", "right").Digest), []byte("wrong"), 0o600))
	dir := t.TempDir()
	_, err := w.Save(t.Context(), dir, []string{"a"}, SaveOptions{})
	assert.ErrorIs(t, err, store.ErrCorrupt)
	assert.Empty(t, readFolder(t, dir))
}
