package upgrade

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/need"
	"github.com/toolloop/toolloop/internal/testkit/rig"
)

func TestTheAPIComparisonCanFail(t *testing.T) {
	need.Program(t, "apidiff")
	git, dir := need.Program(t, "git"), t.TempDir()
	const api = "package sub\ntype Options struct{ Name string }\ntype Model interface{ Ask() }\nfunc New(Options) {}\n"
	rig.WriteFile(t, dir, "go.mod", "module example.test/m\ngo 1.26\n")
	rig.WriteFile(t, dir, "sub/api.go", api)
	rig.WriteFile(t, dir, "internal/x/x.go", "package x\nfunc Private() {}\n")
	for _, args := range []string{"init", "add .", "-c user.name=test -c user.email=test@example.test commit -m release"} {
		cmd := exec.Command(git, strings.Fields(args)...)
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir}
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	compare := func(commit string) (int, string) {
		cmd := exec.Command(filepath.Join(rig.Root(), "scripts", "apidiff"), commit)
		cmd.Dir = dir
		script := rig.Start(t, cmd)
		return script.Wait(t), script.Stderr.String()
	}

	require.NoError(t, os.RemoveAll(filepath.Join(dir, "internal")))
	rig.WriteFile(t, dir, "sub/api.go", strings.Replace(api, "Name string", "Name, More string", 1))
	code, complaint := compare("HEAD")
	assert.Zero(t, code, "a new field and a change to internal/ break nothing: %s", complaint)

	rig.WriteFile(t, dir, "sub/api.go", "package sub\ntype Options struct{ Name string; More []string }\ntype Model interface{ Ask(); Tell() }\n")
	code, complaint = compare("HEAD")
	assert.Equal(t, 1, code)
	for _, broken := range []string{"New: removed", "Options: old is comparable, new is not", "Model.Tell: added"} {
		assert.Contains(t, complaint, broken)
	}

	rig.WriteFile(t, dir, "sub/api.go", api+"var _ = undefined\n")
	code, _ = compare("HEAD")
	assert.NotZero(t, code, "code that does not compile passed")

	code, complaint = compare(strings.Repeat("0", 39) + "1")
	assert.Equal(t, 2, code)
	assert.Contains(t, complaint, "git fetch --unshallow")
}
