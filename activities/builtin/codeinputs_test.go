package builtin_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/activities/builtin"
	"github.com/toolloop/toolloop/confine"
	"github.com/toolloop/toolloop/internal/testkit/toolrig"
	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/tool"
)

func TestAnOutputCanBeALaterInput(t *testing.T) {
	out := t.TempDir()
	r := codeRig(t, builtin.CodeExecOptions{Inputs: rootHolding(t, map[string]string{"in.csv": "b\na\n"}), OutputDir: out})
	first, output := toolrig.Result[codeResult](r, "code_exec", shellCall("sort in.csv > out/sorted.csv", "./in.csv"))
	require.Len(t, first.Outputs, 1)
	assert.Equal(t, first.Outputs, output.Files)
	assert.False(t, first.Truncated)
	assert.NotContains(t, string(output.Result), out)

	made := first.Outputs[0].Path
	assert.FileExists(t, filepath.Join(out, made))
	second, _ := toolrig.Result[codeResult](r, "code_exec", shellCall("cat "+made, made))
	assert.Equal(t, "a\nb\n", second.Stdout)
}

func TestInputsObeyTheRootsRules(t *testing.T) {
	r := codeRig(t, builtin.CodeExecOptions{Inputs: rootHolding(t, map[string]string{".env": "A=1"})})
	assert.Contains(t, r.Refusal("code_exec", shellCall("", ".env")), `input ".env": path is not allowed`)
	assert.Contains(t, r.Refusal("code_exec", shellCall("", "../x")), "outside the allowed directory")
}

func TestInputsAreRefusedBeforeAnyoneIsAsked(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "folder"), 0o700))
	for _, name := range []string{"small", "huge"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	require.NoError(t, os.Truncate(filepath.Join(dir, "huge"), sandbox.MaxInputBytes+1))
	root, err := confine.Open(dir, confine.Options{})
	require.NoError(t, err)
	defer root.Close()
	review := builtin.CodeExec("code_exec", "", builtin.CodeExecOptions{Sandbox: subprocessSandbox(t), Inputs: root}, tool.Policy{}).Reviewer()
	for inputs, want := range map[string]string{
		`"absent"`: "no such file", `"folder"`: "directory", `"huge"`: "limited to 64 MiB", `"small","./small"`: "given twice",
	} {
		_, err := review(t.Context(), json.RawMessage(`{"language":"sh","code":"","inputs":[`+inputs+`]}`))
		var refusal *tool.Error
		require.ErrorAs(t, err, &refusal, inputs)
		assert.Contains(t, refusal.Message, want)
	}
	_, err = review(t.Context(), json.RawMessage(`{"language":"sh","code":"","inputs":["small"]}`))
	assert.NoError(t, err)
}
