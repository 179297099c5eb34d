package workspace

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
)

// SaveOptions says how Save treats what is already in the directory.
type SaveOptions struct {
	// Replace overwrites files. Without it, a file that has other content stops Save
	// before anything is written, with an error that wraps fs.ErrExist.
	Replace bool
}

// Save copies the files at or beneath paths into dir, each under its whole path,
// and returns those that it saved. It makes dir if need be, and removes nothing.
//
// It never writes outside dir, and refuses a path on which dir has a symbolic
// link. A file appears only once all its content has been checked.
func (w *Workspace) Save(ctx context.Context, dir string, paths []string, options SaveOptions) ([]Entry, error) {
	files, err := w.filesIn(ctx, paths)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	for _, e := range files {
		if err := checkTarget(root, e, options); err != nil {
			return nil, fmt.Errorf("cannot save %q in %s: %w", e.Path, dir, err)
		}
	}
	saved := savedFiles{}
	for i, e := range files {
		if err := w.saveFile(ctx, root, e, saved); err != nil {
			return files[:i], fmt.Errorf("saving %q in %s: %w", e.Path, dir, err)
		}
	}
	return files, nil
}

// filesIn returns the files at or beneath paths, sorted, and each once.
func (w *Workspace) filesIn(ctx context.Context, paths []string) ([]Entry, error) {
	files := map[string]Entry{}
	for _, name := range paths {
		name = path.Clean(name)
		found := name == "."
		for e, err := range w.Walk(ctx, name) {
			if err != nil {
				return nil, err
			}
			if !e.Removed() {
				files[e.Path], found = e, true
			}
		}
		if !found {
			return nil, notFound(name)
		}
	}
	return slices.SortedFunc(maps.Values(files), func(a, b Entry) int { return cmp.Compare(a.Path, b.Path) }), nil
}

// checkTarget refuses links that os.Root would follow because they stay inside
// the directory: one could lead to .git, where no path may.
func checkTarget(root *os.Root, e Entry, options SaveOptions) error {
	name := ""
	for part := range strings.SplitSeq(e.Path, "/") {
		name = path.Join(name, part)
		switch info, err := root.Lstat(name); {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return err
		case info.Mode()&fs.ModeSymlink != 0:
			return fmt.Errorf("%q is a symbolic link", name)
		case name != e.Path && !info.IsDir():
			return fmt.Errorf("%q is not a folder", name)
		case name == e.Path && !info.Mode().IsRegular():
			return errors.New("a folder or a special file has that name")
		}
	}
	if options.Replace {
		return nil
	}
	return checkSame(root, e)
}

func checkSame(root *os.Root, e Entry) error {
	file, err := root.Open(e.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, io.LimitReader(file, e.Size+1)); err != nil {
		return err
	}
	if fmt.Sprintf("sha256:%x", hash.Sum(nil)) != e.Digest {
		return fmt.Errorf("%w, with other content", fs.ErrExist)
	}
	return nil
}

// savedFiles holds the files that one Save has written, by size.
type savedFiles map[int64][]fs.FileInfo

// saveFile renames a new file into place, which also leaves hard links to the old one alone.
func (w *Workspace) saveFile(ctx context.Context, root *os.Root, e Entry, saved savedFiles) error {
	mode := e.Mode
	if old, err := root.Lstat(e.Path); err == nil {
		if slices.ContainsFunc(saved[old.Size()], func(info fs.FileInfo) bool { return os.SameFile(info, old) }) {
			return errors.New("this file system takes its name for that of another file in the workspace; save them apart")
		}
		mode &= old.Mode() | 0o700 // a private file stays private
	}
	if err := root.MkdirAll(path.Dir(e.Path), 0o777); err != nil {
		return err
	}
	temp := path.Join(path.Dir(e.Path), ".toolloop-"+rand.Text())
	file, err := root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer root.Remove(temp) //nolint:errcheck // It is gone after the rename.
	copyErr := w.copyFile(ctx, file, e.File)
	info, statErr := file.Stat()
	if err := errors.Join(copyErr, statErr, file.Close()); err != nil {
		return err
	}
	saved[e.Size] = append(saved[e.Size], info)
	return root.Rename(temp, e.Path)
}
