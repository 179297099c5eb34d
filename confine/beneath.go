package confine

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ErrNotFolder is for a link or a file in the path given to [OpenBeneath].
var ErrNotFolder = errors.New("path is a symbolic link or a file, not a folder")

// OpenBeneath is [Open] for a folder below dir whose path comes from someone who
// is not trusted, such as a tenant's name. So that no two paths open one folder,
// it follows no link below dir, and takes no other letter case than the folder's.
// The options hold from that folder down. No error names path.
func OpenBeneath(dir, path string, opts Options) (*Root, error) {
	if _, err := filepath.Localize(path); err != nil || path == "." {
		return nil, ErrOutside
	}
	root, err := Open(dir, opts)
	if err != nil {
		return nil, err
	}
	for name := range strings.SplitSeq(path, "/") {
		sub, err := root.top.enterExactly(name)
		_ = root.Close()
		if err != nil {
			return nil, withoutPath(err)
		}
		sub.parent, sub.path, sub.depth = nil, ".", 0
		root.top = sub
		for i, hostPath := range root.hostPaths {
			root.hostPaths[i] = filepath.Join(hostPath, name)
		}
	}
	return root, nil
}

func (d *directory) enterExactly(name string) (*directory, error) {
	info, err := lstatExactly(d.root.FS(), name)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, ErrNotFolder
	}
	return d.enter(info)
}

// lstatExactly finds a name only as it is spelled, even on a file system that folds
// letter case. Elsewhere it does not list the directory, which may be large.
func lstatExactly(dir fs.FS, name string) (fs.FileInfo, error) {
	info, err := fs.Lstat(dir, name)
	if err != nil {
		return nil, err
	}
	otherCase := strings.ToUpper(name)
	if otherCase == name {
		otherCase = strings.ToLower(name)
	}
	if other, err := fs.Lstat(dir, otherCase); otherCase == name || errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(info, other) {
		return info, nil
	}
	entries, err := fs.ReadDir(dir, ".")
	if err == nil && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name }) {
		err = fs.ErrNotExist
	}
	return info, err
}
