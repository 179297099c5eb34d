package builtin_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/activities/builtin"
	"github.com/toolloop/toolloop/internal/testkit/toolrig"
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
