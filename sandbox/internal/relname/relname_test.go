package relname

import (
	"io/fs"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzClean(f *testing.F) {
	for _, name := range []string{"a", "./a//b", "../a", "/a", "a/..", ".", `a\b`, "a/./b"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		clean, err := Clean(name)
		if err != nil {
			return
		}
		require.True(t, fs.ValidPath(clean) && clean != ".", clean)
		again, err := Clean(clean)
		require.NoError(t, err)
		require.Equal(t, clean, again)
	})
}
