package rootpattern_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/rootpattern"
)

func TestAValueIsOneSafeSegment(t *testing.T) {
	pattern, err := rootpattern.Parse("{org}/user-{id}/docs")
	require.NoError(t, err)
	path, err := pattern.Fill(map[string]string{"org": "a", "id": "Ana+1@corp.example"})
	require.NoError(t, err)
	assert.Equal(t, "a/user-Ana+1@corp.example/docs", path)
	for _, value := range []string{"", ".", "..", "../b", "a/b", `a\b`, "/a", "a\x00", "a\n", ".git", "a.", "a ", "c:", "ACME~1", "é", "\u212a", "{id}", strings.Repeat("a", 129)} {
		_, err := pattern.Fill(map[string]string{"org": value, "id": "1"})
		assert.ErrorContains(t, err, "no safe name", "%q", value)
	}
}

func TestAPatternMustKeepContextsApart(t *testing.T) {
	for _, pattern := range []string{"", "docs", "{a}-{b}", "{a}/../b", "/{a}", "{a}/{", "{}"} {
		_, err := rootpattern.Parse(pattern)
		assert.Error(t, err, pattern)
	}
}

func TestAFolderWithBracesInItsNameIsNoKey(t *testing.T) {
	literal := filepath.Join(t.TempDir(), "{old}")
	require.NoError(t, os.Mkdir(literal, 0o700))
	for path, want := range map[string]string{literal: "", filepath.Join(literal, "{tenant}", "docs"): "{tenant}/docs"} {
		dir, pattern := rootpattern.Split(path)
		assert.Equal(t, []string{literal, want}, []string{dir, pattern})
	}
}
