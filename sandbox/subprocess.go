package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/toolloop/toolloop/sandbox/internal/lang"
)

// SubprocessOptions configure a [Subprocess].
type SubprocessOptions struct {
	// Unsafe must be true. It says that programs may do whatever this process may.
	Unsafe bool
	Limits Limits
	// Path is searched for the interpreters and becomes the program's PATH.
	// The default is /usr/local/bin:/usr/bin:/bin.
	Path string
}

// Subprocess runs each program as a child process in a temporary folder. It is
// no isolation: the program has this process's user, files and network, and can
// leave its process group to outlive the run. Its limits stop accidents only.
type Subprocess struct {
	limits Limits
	path   string
}

// NewSubprocess returns a Subprocess. It fails on Windows.
func NewSubprocess(o SubprocessOptions) (*Subprocess, error) {
	if !o.Unsafe {
		return nil, errors.New("the subprocess sandbox isolates nothing: use the docker sandbox, or accept that with unsafe: true")
	}
	if runtime.GOOS == "windows" {
		return nil, errNeedsUnix
	}
	limits, err := o.Limits.Resolve()
	if err != nil {
		return nil, err
	}
	return &Subprocess{limits: limits, path: cmp.Or(o.Path, "/usr/local/bin:/usr/bin:/bin")}, nil
}

var errNeedsUnix = errors.New("the subprocess sandbox needs Linux or macOS: use the docker sandbox")

// Run implements [Sandbox].
func (s *Subprocess) Run(ctx context.Context, p Program) (Result, error) {
	if err := cmp.Or(p.Validate(), ctx.Err()); err != nil {
		return Result{}, err
	}
	language, _ := lang.Find(p.Language)
	interpreter, ok := s.lookPath(language.Interpreter)
	if !ok {
		return Result{}, &Error{
			text:  p.Language + " is not installed in the sandbox",
			cause: fmt.Errorf("no %s on the path %s", language.Interpreter, s.path),
		}
	}
	dir, err := os.MkdirTemp("", "toolloop-run-")
	if err != nil {
		return Result{}, Outage("the sandbox could not store the program", err)
	}
	defer removeWorkDir(dir)
	if err := fillWorkDir(dir, language.Script, p); err != nil {
		return Result{}, Outage("the sandbox could not store the program", err)
	}

	argv := append(append([]string{interpreter}, language.Flags...), language.Script)
	result, err := s.execute(ctx, dir, argv, p.Env)
	switch {
	case ctx.Err() != nil:
		return Result{}, ctx.Err()
	case err != nil:
		return Result{}, Outage("the sandbox could not start the program", err)
	}
	if p.OutputDir != "" && result.Killed == "" {
		result.Outputs, result.OutputError = collectWorkDir(dir, p)
	}
	return result, nil
}

func (s *Subprocess) lookPath(name string) (string, bool) {
	for _, dir := range filepath.SplitList(s.path) {
		if !filepath.IsAbs(dir) {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, true
		}
	}
	return "", false
}
