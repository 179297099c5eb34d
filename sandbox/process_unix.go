//go:build unix

package sandbox

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/toolloop/toolloop/internal/watchdog"
	"github.com/toolloop/toolloop/sandbox/internal/lang"
	"github.com/toolloop/toolloop/sandbox/internal/outdir"
	"github.com/toolloop/toolloop/sandbox/internal/supervisor"
	"github.com/toolloop/toolloop/sandbox/internal/transfer"
)

func (s *Subprocess) execute(ctx context.Context, p Program, argv []string) (Result, error) {
	dir, err := os.MkdirTemp("", "toolloop-run-")
	if err != nil {
		return Result{}, err
	}
	defer removeWorkDir(dir)
	guard, err := watchdog.Start(dir)
	if err != nil {
		return Result{}, err
	}
	defer guard.Stop()

	// The shell names its group to the watchdog, and then becomes the program.
	limits := supervisor.Limits(s.limits)
	launcher := `echo $$ >&3; ` + limits.Prelude(runtime.GOOS == "linux") + `unset PWD OLDPWD; exec "$@" 3>&-`
	cmd := exec.Command("/bin/sh", append([]string{"-c", launcher, "sh"}, argv...)...)
	cmd.Dir = dir
	cmd.Env = append([]string{"PATH=" + s.path}, p.Env...)
	cmd.ExtraFiles = []*os.File{guard.Pipe}

	result, err := supervisor.Run[Output](ctx, supervisor.Job{
		Cmd: cmd, Limits: limits, Files: newTransfer(p),
		Locate: func() (string, int, error) { return dir, cmd.Process.Pid, nil },
	})
	return Result(result), err
}

func newTransfer(p Program) *transfer.Transfer {
	language, _ := lang.Find(p.Language)
	files := transfer.New(p.Tree, language.Script, p.OutputDir, outdir.New(MaxOutputFiles, MaxOutputBytes))
	files.Add(language.Script, []byte(p.Code))
	for _, f := range p.Files {
		files.Add(f.Name, f.Data)
	}
	return files
}

// removeWorkDir also removes folders that the program made read-only.
func removeWorkDir(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}
