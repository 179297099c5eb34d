// Package contract holds the tests that every sandbox must pass.
package contract

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/sandbox"
)

// Patient is a timeout that a busy machine does not reach by accident.
const Patient = time.Minute

// Test runs the tests on sandboxes from open.
func Test(t *testing.T, open func(*testing.T, sandbox.Limits) sandbox.Sandbox) {
	t.Setenv("WORKER_SECRET", "hunter2")
	box := open(t, sandbox.Limits{Timeout: Patient})
	t.Run("results", func(t *testing.T) { results(t, box) })
	t.Run("traceback", func(t *testing.T) { traceback(t, box) })
	t.Run("output flood", func(t *testing.T) { flood(t, box) })
	t.Run("refusal", func(t *testing.T) { refusal(t, box) })
	t.Run("cancel", func(t *testing.T) { cancel(t, box) })
	t.Run("large input", func(t *testing.T) { largeInput(t, box) })
	t.Run("outputs", func(t *testing.T) { outputs(t, box) })
	t.Run("tree", func(t *testing.T) { Trees(t, box) })
	t.Run("tree that cannot be read", func(t *testing.T) { brokenTree(t, box) })
	t.Run("description", func(t *testing.T) { description(t, box) })
	t.Run("retry", func(t *testing.T) { retry(t, box) })
	t.Run("timeout", func(t *testing.T) { timeout(t, open(t, sandbox.Limits{Timeout: 3 * time.Second})) })
	t.Run("file limits", func(t *testing.T) {
		fileLimits(t, open(t, sandbox.Limits{Timeout: Patient, OpenFiles: 40, FileSizeMB: 1}))
	})
}

// Run runs a program for which the sandbox must not fail.
func Run(tb testing.TB, box sandbox.Sandbox, p sandbox.Program) sandbox.Result {
	tb.Helper()
	result, err := box.Run(tb.Context(), p)
	if failure, ok := errors.AsType[*sandbox.Error](err); ok {
		require.NoError(tb, failure.Cause(), failure.Error())
	}
	require.NoError(tb, err)
	return result
}

// Python returns a program in that language.
func Python(code string) sandbox.Program { return sandbox.Program{Language: "python", Code: code} }

// Sh returns a program in that language.
func Sh(code string) sandbox.Program { return sandbox.Program{Language: "sh", Code: code} }

func results(t *testing.T, box sandbox.Sandbox) {
	type result = sandbox.Result
	const awkward = "it's \"$HOME\" `id` \\\n;é"
	deep := strings.Repeat("dossier é/", 30) + "-f $(id) *.txt"
	for name, c := range map[string]struct {
		program sandbox.Program
		want    result
	}{
		"python":          {Python("print(sum(range(101)))"), result{Stdout: "5050\n"}},
		"bash":            {sandbox.Program{Language: "bash", Code: "a=(x y); echo ${a[1]}"}, result{Stdout: "y\n"}},
		"failure":         {Sh("printf out; printf err >&2; exit 3"), result{ExitCode: 3, Stdout: "out", Stderr: "err"}},
		"exit 137":        {Sh("exit 137"), result{ExitCode: 137}},
		"kills its group": {Sh("echo bye; kill 0; sleep 50"), result{ExitCode: 143, Stdout: "bye\n"}},
		"empty stdin":     {Python("import sys; print(repr(sys.stdin.read()))"), result{Stdout: "''\n"}},
		"not UTF-8":       {Sh(`printf 'a\377\376b\0c\036'`), result{Stdout: "a\uFFFDb\x00c\x1e"}},
		"BOM and CRLF":    {Python("\uFEFFif True:\r\n    print('é')\r\n"), result{Stdout: "é\n"}},
		"child is left":   {Sh("sleep 100 & echo done"), result{Stdout: "done\n"}},
		"output at a cap": {Python("print('x' * 65535)"), result{Stdout: strings.Repeat("x", 65535) + "\n"}},
		"output past a cap": {
			Python("print('x' * 65536)"),
			result{ExitCode: 137, Stdout: strings.Repeat("x", 65536), Killed: sandbox.KilledOutput, Truncated: true},
		},
		"the longest code": {Python("print(1)#" + strings.Repeat("x", sandbox.MaxCodeBytes-9)), result{Stdout: "1\n"}},
		"environment": {
			sandbox.Program{Language: "sh", Code: `printf %s "$WORKER_SECRET|$A|$PATH"`, Env: []string{"A=" + awkward, "PATH=/none"}},
			result{Stdout: "|" + awkward + "|/none"},
		},
		"files": {
			sandbox.Program{
				Language: "python",
				Code:     "import glob, main; print(main.x, open('" + deep + "').read(), sorted(glob.glob('*')))",
				Files:    []sandbox.File{{Name: "./main.py", Data: []byte("x = 7")}, {Name: deep, Data: []byte("deep")}, {Name: "empty"}},
			},
			result{Stdout: "7 deep ['dossier é', 'empty', 'main.py', 'out']\n"},
		},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, c.want, Run(t, box, c.program)) })
	}
}

func traceback(t *testing.T, box sandbox.Sandbox) {
	got := Run(t, box, Python("x = 1\n\nx / 0\n"))
	assert.Equal(t, 1, got.ExitCode)
	assert.Contains(t, got.Stderr, "line 3, in <module>\n    x / 0\n")
	assert.Equal(t, 1, strings.Count(got.Stderr, "File "), "no frame of a wrapper")
}

func flood(t *testing.T, box sandbox.Sandbox) {
	for _, redirect := range []string{"", ">&2"} {
		got := Run(t, box, Sh("yes €€ | head -c 50000000 "+redirect+"; sleep 100"))
		assert.Equal(t, sandbox.KilledOutput, got.Killed)
		assert.True(t, got.Truncated)
		text := got.Stdout
		if redirect != "" {
			text = got.Stderr
		}
		assert.InDelta(t, 64<<10-1, len(text), 1)
		assert.True(t, utf8.ValidString(text))
		assert.NotContains(t, text, "\uFFFD")
	}
}

func refusal(t *testing.T, box sandbox.Sandbox) {
	_, err := box.Run(t.Context(), sandbox.Program{Language: "sh", Files: []sandbox.File{{Name: "../escape"}}})
	var refused *sandbox.Error
	require.ErrorAs(t, err, &refused)
	assert.False(t, refused.Temporary())
	assert.ErrorContains(t, err, "leaves the working directory")
}

func cancel(t *testing.T, box sandbox.Sandbox) {
	ctx, stop := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer stop()
	began := time.Now()
	_, err := box.Run(ctx, Sh("sleep 100"))
	require.ErrorIs(t, err, context.DeadlineExceeded)
	assert.Less(t, time.Since(began), Patient, "it must not be the timeout that ended it")
}

func timeout(t *testing.T, box sandbox.Sandbox) {
	p := Python("import signal, time\nsignal.signal(signal.SIGTERM, signal.SIG_IGN)\nopen('out/half', 'w')\nprint('so far')\ntime.sleep(100)")
	p.OutputDir = t.TempDir()
	assert.Equal(t, sandbox.Result{ExitCode: 137, Stdout: "so far\n", TimedOut: true, Killed: sandbox.KilledTimeout,
		OutputError: "no file was kept, because the program was stopped: out/half"}, Run(t, box, p))
	assert.NoFileExists(t, filepath.Join(p.OutputDir, "half"))
}

func fileLimits(t *testing.T, box sandbox.Sandbox) {
	assert.Contains(t, Run(t, box, Python("files = [open('/dev/null') for _ in range(41)]")).Stderr, "Too many open files")
	assert.Contains(t, Run(t, box, Python("open('big', 'wb').write(bytes(3 << 20))")).Stderr, "File too large")
	assert.Equal(t, sandbox.Result{}, Run(t, box, Python("files = [open('/dev/null') for _ in range(30)]; open('big', 'wb').write(bytes(1 << 20))")))
}

func description(t *testing.T, box sandbox.Sandbox) {
	const limits = "A program is killed after 3s, past 256 MB of memory, or once it has printed 65536 bytes to stdout or to stderr."
	assert.Equal(t, limits, sandbox.Describe(t.Context(), nil, sandbox.Limits{Timeout: 3 * time.Second}))
	has, _, _ := strings.Cut(sandbox.Describe(t.Context(), box, sandbox.Limits{}), "but not")
	assert.Regexp(t, `Python 3\.\d+\.\d+ has its standard library`, has)
	assert.Equal(t, Run(t, box, Python("import yaml")).ExitCode == 0, strings.Contains(has, "yaml"))
}
