package workspace

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/need"
	"github.com/toolloop/toolloop/internal/testkit/rig"
	"github.com/toolloop/toolloop/llm/llmtest"
)

const priceTest = `import glob, unittest
from shop.price import total

class PriceTest(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total(3, 4), 12)

    def test_catalog_is_whole(self):
        self.assertEqual(len(glob.glob("catalog/*/*.py")), 1998)
`

func TestABugInARepositoryIsFixedWithTwoApprovals(t *testing.T) {
	program, repository := need.Program(t, "git"), t.TempDir()
	git := func(stdin string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir, cmd.Stdin, cmd.Env = repository, strings.NewReader(stdin), []string{"GIT_CONFIG_NOSYSTEM=1"}
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return string(output)
	}
	rig.WriteFile(t, repository, "shop/price.py", "def total(price, count):\r\n    return price + count\r\n")
	rig.WriteFile(t, repository, "test_price.py", priceTest)
	for n := range 1998 {
		rig.WriteFile(t, repository, fmt.Sprintf("catalog/shelf%d/item%d.py", n%40, n), fmt.Sprintf("PRICE = %d\n", n))
	}
	git("", "init")
	git("", "add", ".")

	s := start(t, fmt.Sprintf("files: {root: %q}", repository),
		shell("python3 -m unittest", "."),
		llmtest.Call("search_files", arguments{"pattern": "def total", "context": 1}),
		llmtest.Call("edit_file", arguments{"path": "shop/price.py", "old": "price + count\n", "new": "price * count\n"}),
		llmtest.Call("write_file", arguments{"path": "CHANGES.md", "content": "Multiply.\n"}),
		shell("python3 -m unittest", "."),
	)
	assert.Equal(t, 2000, s.approveOnAnotherWorker().Files.Count)
	s.approveOnAnotherWorker()
	s.finish()
	results := s.results()
	assert.Contains(t, results[0], "FAILED (failures=1)")
	assert.Contains(t, results[1], "return price + count")
	assert.Regexp(t, `Ran 2 tests.*OK`, results[4])

	changed := func() string { return git("", "ls-files", "--modified", "--others") }
	require.Empty(t, changed(), "the root must not be written to")
	git(s.starter("diff", runID), "apply")
	assert.Equal(t, "CHANGES.md\nshop/price.py\n", changed())
	fixed, err := os.ReadFile(filepath.Join(repository, "shop", "price.py"))
	require.NoError(t, err)
	assert.Equal(t, "def total(price, count):\r\n    return price * count\r\n", string(fixed))
}
