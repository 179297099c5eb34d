package fileview

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"

	"github.com/toolloop/toolloop/tool"
	"github.com/toolloop/toolloop/workspace"
)

var errNoWorkspace = errors.New("this run has no workspace to write to; the operator can give the worker a store")

// Writable returns the path in the workspace that a write to the given path
// would go to, or why there can be none. It differs past a symbolic link.
// If the answer tells what the root holds, the call counts as private.
func (v View) Writable(ctx context.Context, given string) (string, error) {
	target, err := v.writable(ctx, given)
	if v.root != nil && (err != nil || target != Clean(given) || v.isRootFile(ctx, target)) {
		tool.MarkPrivate(ctx)
	}
	return target, err
}

func (v View) isRootFile(ctx context.Context, target string) bool {
	f, err := v.stat(ctx, target)
	return err == nil && f.Digest == ""
}

func (v View) writable(ctx context.Context, given string) (string, error) {
	if v.own == nil {
		return "", errNoWorkspace
	}
	if given == "" {
		return "", errors.New("path is empty")
	}
	target, err := v.resolve(given)
	if err != nil {
		return "", err
	}
	if isSaved(target) {
		return "", fmt.Errorf("the files in %s can only be read", Saved)
	}
	if f, err := v.stat(ctx, target); err == nil && f.IsDir() {
		return "", errFolder
	}
	for parent := path.Dir(target); parent != "."; parent = path.Dir(parent) {
		if f, err := v.stat(ctx, parent); err == nil && !f.IsDir() {
			return "", fmt.Errorf("%q is a file, not a folder", parent)
		}
	}
	return target, workspace.CheckPath(target)
}

// Write stores what r yields as a file in the workspace. A zero mode keeps that
// of the file that is replaced. After an error the view is as it was.
func (v View) Write(ctx context.Context, given string, r io.Reader, mode fs.FileMode) (workspace.Entry, error) {
	target, err := v.Writable(ctx, given)
	if err != nil {
		return workspace.Entry{}, err
	}
	old, err := v.stat(ctx, target)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return workspace.Entry{}, err
	}
	replacesRoot := err == nil && old.Digest == ""
	if mode == 0 {
		mode = old.Mode
	}
	entry, err := v.own.Write(ctx, target, r, mode)
	if err != nil || !replacesRoot {
		return entry, err
	}
	// This comes second because it hides the root's file, even if no write follows.
	if err := v.shadow(ctx, old); err != nil {
		return workspace.Entry{}, errors.Join(err, v.own.Remove(context.WithoutCancel(ctx), target))
	}
	return v.own.Stat(ctx, target)
}

// shadow records a file of the root as the original that a diff starts from.
func (v View) shadow(ctx context.Context, f File) error {
	original, err := f.Open(ctx)
	if err != nil {
		return err
	}
	defer original.Close()
	return v.own.Shadow(ctx, f.target, original, f.Mode)
}
