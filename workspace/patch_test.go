package workspace

import (
	"bytes"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/need"
)

type plainFile struct {
	content string
	mode    fs.FileMode
}

// readFolder returns the regular files in dir, outside .git.
func readFolder(t *testing.T, dir string) map[string]plainFile {
	files := map[string]plainFile{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && !strings.HasPrefix(path, ".git/") {
			info, statErr := entry.Info()
			content, readErr := os.ReadFile(filepath.Join(dir, path))
			require.NoError(t, errors.Join(statErr, readErr))
			files[path] = plainFile{string(content), normalMode(info.Mode())}
		}
		return err
	}))
	return files
}

func patch(t *testing.T, w *Workspace, options PatchOptions) string {
	changes, err := w.Changes(t.Context(), "")
	require.NoError(t, err)
	var out strings.Builder
	require.NoError(t, w.WritePatch(t.Context(), &out, changes, options))
	return out.String()
}

// requireApplies has the real Git turn a root into after, by the patch of a workspace that did so.
func requireApplies(t *testing.T, root, after map[string]plainFile, inRepository bool) {
	w, _ := open(t, Limits{})
	dir := t.TempDir()
	git := func(input string, args ...string) {
		cmd := exec.CommandContext(t.Context(), need.Program(t, "git"), args...)
		cmd.Dir, cmd.Stdin = dir, strings.NewReader(input)
		cmd.Env = []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + filepath.Dir(dir)}
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s\n%.4000s", out, input)
	}
	for path, f := range root {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, path), []byte(f.content), f.mode))
		require.NoError(t, w.Shadow(t.Context(), path, strings.NewReader(f.content), f.mode))
	}
	for path, f := range after {
		_, err := w.Write(t.Context(), path, strings.NewReader(f.content), f.mode)
		require.NoError(t, err)
	}
	if inRepository {
		git("", "init", "-q")
	}
	git(patch(t, w, PatchOptions{Binary: true}), "apply", "--whitespace=nowarn")
	got := readFolder(t, dir)
	require.Len(t, got, len(after))
	for path, want := range after {
		require.True(t, want == got[path], "%q: want %.200v, got %.200v", path, want, got[path])
	}
}

func TestGitAppliesRandomPatches(t *testing.T) {
	names := []string{"a.go", "a b", " lead", `say "hi"`, "'", "报告/é.txt", "-dash", "c b/b c/d", "x b/x", "dev/null", "#*?[", "no\u00a0break", "a.orig", "b/a"}
	lines := []string{"a\n", "b\n", "c\n", "\n", "dos\r\n", "\r", " \n", "-- a/x\n", "++ b/x\n", "@@ -1 +1 @@\n", "diff --git a/x b/x\n", "\\ No newline at end of file\n", "no end", "\ufeff"}
	for seed := range uint64(25) {
		random := rand.New(rand.NewPCG(seed, 0))
		edit := func(old plainFile) plainFile {
			f := plainFile{old.content, []fs.FileMode{0o644, 0o755}[random.IntN(2)]}
			switch random.IntN(8) {
			case 0: // at most the mode changes
			case 1:
				f.content = ""
			case 2:
				noise := make([]byte, random.IntN(700))
				_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(noise)
				f.content += string(noise)
			default:
				for range 1 + random.IntN(max(3, 40-len(f.content))) {
					from := random.IntN(len(f.content) + 1)
					f.content = f.content[:from] + lines[random.IntN(len(lines))] + f.content[min(from+random.IntN(2), len(f.content)):]
				}
			}
			return f
		}
		root, after := map[string]plainFile{}, map[string]plainFile{}
		for _, name := range names {
			if random.IntN(5) > 0 {
				root[name] = edit(plainFile{})
			}
			if random.IntN(5) > 0 {
				after[name] = edit(root[name])
			}
		}
		requireApplies(t, root, after, seed%2 == 0)
	}
}

func TestGitAppliesLargeFilesAndSwappedFolders(t *testing.T) {
	large := strings.Repeat("a line\n", maxTextBytes/6)
	requireApplies(t,
		map[string]plainFile{"large": {large, 0o644}, "was-file": {"1\n", 0o644}, "was-folder/a": {"2\n", 0o644}},
		map[string]plainFile{"large": {large + "more\n", 0o644}, "was-file/a": {"3\n", 0o644}, "was-folder": {"4\n", 0o644}}, true)
}

func TestAPatchForReading(t *testing.T) {
	w, _ := open(t, Limits{})
	require.NoError(t, w.Shadow(t.Context(), "a.txt", strings.NewReader("one\ntwo\n"), 0o644))
	write(t, w, "a.txt", "one\n2")
	write(t, w, "b.png", "\x89PNG")
	assert.Equal(t, `diff --git a/a.txt b/a.txt
--- a/a.txt
+++ b/a.txt
@@ -1,2 +1,2 @@
 one
-two
+2
\ No newline at end of file
diff --git a/b.png b/b.png
new file mode 100644
Binary files /dev/null and b/b.png differ
`, patch(t, w, PatchOptions{}))
}

type fullWriter struct{}

func (fullWriter) Write([]byte) (int, error) { return 0, bytes.ErrTooLarge }

func TestAPatchStopsAtTheFirstErrorOfItsWriter(t *testing.T) {
	w, dir := open(t, Limits{})
	write(t, w, "a", "a")
	require.NoError(t, os.Remove(contentPath(dir, write(t, w, "b", "never read").Digest)))
	changes, err := w.Changes(t.Context(), "")
	require.NoError(t, err)
	assert.Same(t, bytes.ErrTooLarge, w.WritePatch(t.Context(), fullWriter{}, changes, PatchOptions{}))
}
