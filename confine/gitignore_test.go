package confine_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/confine"
	"github.com/toolloop/toolloop/internal/testkit/need"
)

func TestWalkIgnoresWhatGitDoes(t *testing.T) {
	git := need.Program(t, "git")
	files := tree{
		".gitignore":     "\ufeff*.log\r\n# a comment\n!keep.log\n/top\nbuild/  \ndocs/*.pdf\n**/gen/out\nlib/**\n!lib/own\n\\#tmp\n{a,b}\n*.py[co]\n[\n",
		"sub/.gitignore": "!b.log\n/local\n",
	}
	for name := range strings.FieldsSeq(`a.log keep.log top sub/top build/keep.log sub/build docs/a.pdf docs/x/a.pdf sub/docs/a.pdf
		gen/out sub/gen/out/f lib/f lib/own lib/d/f #tmp {a,b} a m.pyc m.py sub/b.log sub/c.log sub/local local`) {
		files[name] = ""
	}
	dir := files.write(t)
	require.NoError(t, exec.CommandContext(t.Context(), git, "init", dir).Run())
	root := open(t, dir, confine.Options{})
	for _, start := range []string{".", "sub"} {
		want, err := exec.CommandContext(t.Context(), git, "-C", dir, "ls-files", "--others", "--ignored", "--exclude-per-directory=.gitignore", start).Output()
		require.NoError(t, err)
		var ignored []string
		require.NoError(t, root.Walk(t.Context(), start, func(item confine.Item) error {
			if item.Ignored && item.Info != nil {
				ignored = append(ignored, item.Path)
			}
			return nil
		}))
		assert.ElementsMatch(t, strings.Fields(string(want)), ignored)
	}
}
