package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/toolloop/toolloop/sandbox/internal/lang"
	"github.com/toolloop/toolloop/sandbox/internal/transfer"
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
		return nil, errors.New("the subprocess sandbox isolates nothing: use the bubblewrap or docker sandbox, or accept that with unsafe: true")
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

// Check implements [TreeSandbox].
func (s *Subprocess) Check(p Program) error {
	_, err := s.command(p)
	return err
}

func (s *Subprocess) command(p Program) ([]string, error) {
	if err := p.Validate(); err != nil {
		return nil, err
	}
	language, _ := lang.Find(p.Language)
	interpreter, ok := s.lookPath(language.Interpreter)
	if !ok {
		return nil, &Error{
			text:  p.Language + " is not installed in the sandbox",
			cause: fmt.Errorf("no %s on the path %s", language.Interpreter, s.path),
		}
	}
	return slices.Concat([]string{interpreter}, language.Flags, []string{language.Script}), nil
}

// Run implements [Sandbox].
func (s *Subprocess) Run(ctx context.Context, p Program) (Result, error) {
	argv, err := s.command(p)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return Result{}, err
	}
	result, err := s.execute(ctx, p, argv)
	if source, ok := errors.AsType[*transfer.SourceError](err); ok {
		return Result{}, source.Err
	}
	if err != nil {
		return Result{}, cmp.Or[error](ctx.Err(), Outage("the sandbox could not start the program", err))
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
