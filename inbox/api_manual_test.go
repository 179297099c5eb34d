package inbox

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/need"
	testrig "github.com/toolloop/toolloop/internal/testkit/rig"
	"github.com/toolloop/toolloop/llm/llmtest"
)

func TestTheManualsExampleWorks(t *testing.T) {
	need.Program(t, "curl")
	need.Program(t, "jq")
	r := newRig(t, llmtest.Script(
		llmtest.Say("", calling("gated", "sum")),
		llmtest.Say("", llmtest.Call("write_file", map[string]string{"path": "out/months.csv", "content": "May,3\n"})),
		llmtest.Say("", llmtest.Call("read_file", map[string]string{"path": "sales.csv"})),
		llmtest.Echo(),
	))
	page, err := os.ReadFile("../docs/reference/api.md")
	require.NoError(t, err)
	_, script, _ := strings.Cut(string(page), "```sh\n")
	script, _, _ = strings.Cut(script, "```")
	const address = "http://127.0.0.1:8234"
	require.Contains(t, script, address)

	ctx, cancel := context.WithTimeout(t.Context(), testrig.Patience)
	defer cancel()
	shell := exec.CommandContext(ctx, need.Program(t, "bash"), "-euo", "pipefail", "-c", strings.ReplaceAll(script, address, r.url))
	shell.Dir, shell.Env = t.TempDir(), []string{"PATH=" + os.Getenv("PATH"), "BACKEND_TOKEN=" + backendToken}
	require.NoError(t, os.WriteFile(filepath.Join(shell.Dir, "sales.csv"), []byte("May,1\nMay,2\n"), 0o600))
	output, err := shell.CombinedOutput()
	require.NoError(t, err, "%s", output)

	assert.Contains(t, string(output), "May,2", "the model read the attachment")
	assert.Equal(t, []string{"sum by " + backend}, r.executed())
	saved, err := os.ReadFile(filepath.Join(shell.Dir, "months.csv"))
	require.NoError(t, err)
	assert.Equal(t, "May,3\n", string(saved))
}
