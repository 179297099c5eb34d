package activities

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/need"
	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/tool"
)

func codeRig(t *testing.T, options CodeExecOptions) *toolRig {
	if runtime.GOOS == "windows" {
		need.Missing(t, "Linux or macOS")
	}
	var err error
	options.Sandbox, err = sandbox.NewSubprocess(sandbox.SubprocessOptions{Unsafe: true})
	require.NoError(t, err)
	return rigFor(t, CodeExec("code_exec", "", options, tool.Policy{}))
}

func shellCall(code string, inputs ...string) codeArguments {
	return codeArguments{Language: "sh", Code: code, Inputs: inputs}
}

func TestCodeThatFailsIsAResult(t *testing.T) {
	call := shellCall(`cat a.txt; echo "$MODE" >&2; exit 3`)
	call.Files = map[string]string{"a.txt": "given"}
	got, output := resultOf[codeResult](codeRig(t, CodeExecOptions{Env: []string{"MODE=test"}}), "code_exec", call)
	assert.Equal(t, codeResult{ExitCode: 3, Stdout: "given", Stderr: "test\n"}, got)
	assert.True(t, output.Failed)
}

func TestCodeIsCheckedBeforeAnyoneIsAsked(t *testing.T) {
	code := CodeExec("code_exec", "", CodeExecOptions{}, tool.Policy{})
	assert.Equal(t, tool.Always, code.Policy().Approval)
	assert.Equal(t, 1, code.Policy().Attempts)
	for written, want := range map[string]string{
		`{"language":"cobol","code":""}`:                  "unknown language",
		`{"language":"sh","code":"","files":{"../a":""}}`: "file name",
	} {
		_, err := code.Check(written)
		assert.ErrorContains(t, err, want)
	}
	checked, err := code.Check(`{"language":"sh","code":"","inputs":["a.csv"]}`)
	require.NoError(t, err)
	assert.True(t, checked.Private)
}

func TestLongOutputKeepsBothEnds(t *testing.T) {
	t.Parallel()
	r := codeRig(t, CodeExecOptions{OutputDir: t.TempDir()})
	const noisy = `say() { echo first; yes '<"<"<"<"' | head -n 6000; echo last; }; say; say >&2; for n in $(seq 40); do : > out/$n; done`
	for _, r.share = range shares() {
		got, output := resultOf[codeResult](r, "code_exec", shellCall(noisy))
		for _, stream := range []string{got.Stdout, got.Stderr} {
			assert.True(t, strings.HasPrefix(stream, "first\n") && strings.HasSuffix(stream, "last\n"), "%d: %.200s", r.share, output.Result)
		}
		assert.True(t, got.Truncated)
		assert.Len(t, output.Files, 40, "the run lists them all, whatever the model sees")
	}
}
