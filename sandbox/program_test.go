package sandbox_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/sandbox"
)

func TestValidateNamesTheCause(t *testing.T) {
	named := func(names ...string) sandbox.Program {
		p := sandbox.Program{Language: "python"}
		for _, name := range names {
			p.Files = append(p.Files, sandbox.File{Name: name})
		}
		return p
	}
	half := make([]byte, sandbox.MaxInputBytes/2)
	for _, c := range []struct {
		want    string
		program sandbox.Program
	}{
		{`"ruby"; use one of python, bash, sh`, sandbox.Program{Language: "ruby"}},
		{"the limit is 1 MiB", sandbox.Program{Language: "sh", Code: strings.Repeat("#", sandbox.MaxCodeBytes+1)}},
		{"entry 2 is not", sandbox.Program{Language: "sh", Env: []string{"A=", "-i=x"}}},
		{"entry 1 is not", sandbox.Program{Language: "sh", Env: []string{"A=\x00"}}},
		{"larger than 64 KiB", sandbox.Program{Language: "sh", Env: []string{"A=" + strings.Repeat("x", sandbox.MaxEnvBytes)}}},
		{"the limit is 1000", named(make([]string, sandbox.MaxInputFiles+1)...)},
		{"larger than 64 MiB", sandbox.Program{Language: "sh", Files: []sandbox.File{{"a", half}, {"b", half}, {"c", []byte{0}}}}},
		{"leaves the working directory", named("/etc/passwd")},
		{"leaves the working directory", named("a/../../b")},
		{"backslash", named(`..\b`)},
		{"control character", named("a\nb")},
		{"control character", named("a\u202Etxt.exe")},
		{"is not UTF-8", named("\xff")},
		{"does not name a file", named("")},
		{"does not name a file", named("a/")},
		{"longer than 255", named(strings.Repeat("a", 256))},
		{"longer than 512", named(strings.Repeat("a/", 256) + "a")},
		{"is reserved", named("./out")},
		{"is reserved", named(".program.py")},
		{"given twice", named("a/b", "a//b")},
		{"both a file and a folder", named("a/b/c", "a")},
		{"both a file and a folder", named(".program.py/a")},
	} {
		var refused *sandbox.Error
		require.ErrorAs(t, c.program.Validate(), &refused, c.want)
		assert.ErrorContains(t, refused, c.want)
		assert.False(t, refused.Temporary())
	}
	assert.NoError(t, named("a..b", "./c/d", "out/e", "~", "-rf").Validate())
}

func TestAnOutageKeepsItsCauseFromErrorChains(t *testing.T) {
	cause := errors.New("dial /run/secret.sock")
	err := sandbox.Outage("the sandbox failed", cause)
	assert.EqualError(t, err, "the sandbox failed")
	assert.NotErrorIs(t, err, cause)
	assert.Equal(t, cause, err.Cause())
	assert.True(t, err.Temporary())
}

func TestLimitsOutOfRange(t *testing.T) {
	for want, limits := range map[string]sandbox.Limits{
		"timeout is -1ns":  {Timeout: -1},
		"memory (MB) is 1": {MemoryMB: 1},
		"CPUs is NaN":      {CPUs: math.NaN()},
		"processes is -1":  {Processes: -1},
	} {
		_, err := limits.Resolve()
		assert.ErrorContains(t, err, want)
	}
}
