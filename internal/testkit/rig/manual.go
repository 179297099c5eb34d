package rig

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Manual returns the paths of the README, and then of all the manual's other pages.
func Manual(tb testing.TB) (paths []string) {
	for _, pattern := range []string{"README.md", "CONTRIBUTING.md", "docs/*.md", "docs/*/*.md"} {
		matches, err := filepath.Glob(filepath.Join(Root(), pattern))
		require.NoError(tb, err)
		require.NotEmpty(tb, matches, pattern)
		paths = append(paths, matches...)
	}
	return paths
}
