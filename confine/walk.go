package confine

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"syscall"
)

// errFull ends a walk whose result has no more room.
var errFull = errors.New("the result is full")

// walker visits what the policy allows: depth first, and by name in each directory.
type walker struct {
	root *Root
	// visit gets a path as the caller would ask for it, and the regular file
	// that it leads to, in dir. file is nil for a directory.
	visit func(path string, dir *directory, file fs.FileInfo) error
}

// walk visits a file, or the given number of levels under a directory.
func (w walker) walk(ctx context.Context, given string, levels int) error {
	start, err := w.root.find(given)
	if err != nil {
		return err
	}
	defer start.close()
	switch {
	case start.info == nil:
		return w.directory(ctx, cleanPath(given), start.dir, levels)
	case start.info.Mode().IsRegular():
		return w.visit(cleanPath(given), start.dir, start.info)
	}
	return errNotRegular
}

func (w walker) directory(ctx context.Context, path string, dir *directory, levels int) error {
	names, err := dir.names()
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := ctx.Err(); err != nil {
			return err
		}
		// Past a link, the path that is shown differs from the one that is resolved.
		if path != dir.path && w.root.policy.check(path, name) != nil {
			continue
		}
		if err := w.entry(ctx, join(path, name), dir, name, levels); err != nil && !isPassedOver(err) {
			return err
		}
	}
	return nil
}

func (w walker) entry(ctx context.Context, path string, dir *directory, name string, levels int) error {
	p, err := w.root.resolve(dir, []string{name})
	if err != nil {
		return err
	}
	defer p.close()
	if p.info != nil && !p.info.Mode().IsRegular() {
		return errNotRegular
	}
	if err := w.visit(path, p.dir, p.info); err != nil {
		return err
	}
	// A link to a directory is not entered: it could loop, or repeat a tree many times.
	if p.info != nil || levels <= 1 || p.dir.path != join(dir.path, name) {
		return nil
	}
	return w.directory(ctx, path, p.dir, levels-1)
}

// isPassedOver reports whether err only says that one entry cannot be read.
// Any other error, such as a disk's, must not pass for an absence of matches.
func isPassedOver(err error) bool {
	return slices.ContainsFunc([]error{
		ErrDenied, ErrBinary, ErrOutside, fs.ErrNotExist, fs.ErrPermission,
		errNotRegular, errNotDirectory, errChanged, errLinkLoop, errTooDeep, syscall.ENAMETOOLONG,
	}, func(target error) bool { return errors.Is(err, target) })
}
