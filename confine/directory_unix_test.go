//go:build unix

package confine

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// A race seldom lands between the check and the open, so this puts each swap there.
func TestSwapAfterTheCheckFails(t *testing.T) {
	for name, c := range map[string]struct{ swapped, linkTo string }{
		"file for a link to .env":      {"file", ".env"},
		"file for a FIFO":              {"file", ""},
		"directory for a link to .git": {"dir", ".git"},
		"directory for a link out":     {"dir", ".."},
		"directory for a FIFO":         {"dir", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			for _, file := range []string{"file", ".env", "dir/a", ".git/a"} {
				require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o755))
				require.NoError(t, os.WriteFile(file, nil, 0o644))
			}
			root, err := Open(".", Options{})
			require.NoError(t, err)
			defer root.Close()
			seen, err := os.Lstat(c.swapped)
			require.NoError(t, err)

			require.NoError(t, os.Rename(c.swapped, "aside"))
			if c.linkTo == "" {
				require.NoError(t, unix.Mkfifo(c.swapped, 0o644))
			} else {
				require.NoError(t, os.Symlink(c.linkTo, c.swapped))
			}
			if seen.IsDir() {
				_, err = root.top.enter(seen)
			} else {
				_, _, err = root.top.open(seen)
			}
			assert.ErrorIs(t, err, errChanged)
		})
	}
}
