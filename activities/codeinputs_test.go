package activities

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnOutputCanBeALaterInput(t *testing.T) {
	out := t.TempDir()
	r := codeRig(t, CodeExecOptions{Inputs: rootHolding(t, map[string]string{"in.csv": "b\na\n"}), OutputDir: out})
	first, output := resultOf[codeResult](r, "code_exec", shellCall("sort in.csv > out/sorted.csv", "./in.csv"))
	require.Len(t, first.Outputs, 1)
	assert.Equal(t, first.Outputs, output.Files)
	assert.False(t, first.Truncated)
	assert.NotContains(t, string(output.Result), out)

	made := first.Outputs[0].Path
	assert.FileExists(t, filepath.Join(out, made))
	second, _ := resultOf[codeResult](r, "code_exec", shellCall("cat "+made, made))
	assert.Equal(t, "a\nb\n", second.Stdout)
}

func TestInputsObeyTheRootsRules(t *testing.T) {
	r := codeRig(t, CodeExecOptions{Inputs: rootHolding(t, map[string]string{".env": "A=1"})})
	assert.Contains(t, r.refusal("code_exec", shellCall("", ".env")), `input ".env": path is not allowed`)
	assert.Contains(t, r.refusal("code_exec", shellCall("", "../x")), "outside the allowed directory")
}

func TestARunCannotNameAnothersOutputs(t *testing.T) {
	options := CodeExecOptions{OutputDir: t.TempDir()}
	for _, run := range []string{"mine", "theirs"} {
		require.NoError(t, os.Mkdir(filepath.Join(options.OutputDir, run), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(options.OutputDir, run, "a"), nil, 0o600))
	}
	_, err := options.readInputs("theirs", []string{"theirs/a"})
	require.NoError(t, err)
	for _, name := range []string{"theirs/a", "mine/../theirs/a", "../theirs/a"} {
		_, err := options.readInputs("mine", []string{name})
		assert.ErrorContains(t, err, "no output of this run", name)
	}
}

func TestEveryWorkflowIDGetsAFolderOfItsOwn(t *testing.T) {
	folders := map[string]bool{}
	for _, id := range []string{"a_b", "a/b", "a b", "..", "../..", "", ".ssh", `C:\a`, string(make([]byte, 999))} {
		folder := runFolder(id)
		assert.Regexp(t, `^[\w-][\w.-]{0,99}$`, folder)
		assert.False(t, folders[folder], id)
		folders[folder] = true
	}
}
