package confine

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
)

const (
	// mustBeDirectory ends a name so that opening anything else fails at once.
	// Without it, os.OpenRoot blocks on a FIFO.
	mustBeDirectory = string(os.PathSeparator) + "."

	maxDirectoryNames = 1_000_000
)

// directory is held open, so its entries stay its own whatever is renamed above
// it. Its methods take one name, never a path, and leave links to the caller.
type directory struct {
	root *os.Root
	self *os.File

	parent *directory // nil for the root
	path   string     // from the root, with no link in it
	depth  int
}

func newDirectory(root *os.Root, err error) (*directory, error) {
	if err != nil {
		return nil, err
	}
	self, err := root.Open(".")
	if err != nil {
		return nil, errors.Join(err, root.Close())
	}
	return &directory{root: root, self: self, path: "."}, nil
}

func (d *directory) close() error { return errors.Join(d.self.Close(), d.root.Close()) }

// enter opens the subdirectory that Lstat described. If a link, say to .git, has
// taken its place since, os.Root follows it. So enter checks that it opened the same one.
func (d *directory) enter(seen fs.FileInfo) (*directory, error) {
	if d.depth >= maxDepth {
		return nil, errTooDeep
	}
	sub, err := newDirectory(d.root.OpenRoot(seen.Name() + mustBeDirectory))
	if err != nil {
		return nil, d.explain(seen, err)
	}
	if opened, err := sub.self.Stat(); err != nil || !os.SameFile(seen, opened) {
		_ = sub.close()
		return nil, errChanged
	}
	sub.parent, sub.path, sub.depth = d, join(d.path, seen.Name()), d.depth+1
	return sub, nil
}

// open opens the regular file that Lstat described.
func (d *directory) open(seen fs.FileInfo) (*os.File, fs.FileInfo, error) {
	if !seen.Mode().IsRegular() {
		return nil, nil, errNotRegular
	}
	file, err := d.openNoFollow(seen)
	if err != nil {
		return nil, nil, d.explain(seen, err)
	}
	opened, err := file.Stat()
	if err != nil || !opened.Mode().IsRegular() {
		_ = file.Close()
		return nil, nil, errChanged
	}
	return file, opened, nil
}

// names returns the names in d, sorted.
func (d *directory) names() ([]string, error) {
	// Reading moves a file's position, and calls share the root's.
	file, err := d.root.Open(".")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	names, err := file.Readdirnames(maxDirectoryNames + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if len(names) > maxDirectoryNames {
		return nil, fmt.Errorf("a directory has more than %d entries", maxDirectoryNames)
	}
	slices.Sort(names)
	return names, nil
}

// explain returns errChanged in place of err if the entry was replaced after Lstat saw it.
func (d *directory) explain(seen fs.FileInfo, err error) error {
	if now, statErr := d.root.Lstat(seen.Name()); statErr != nil || !os.SameFile(seen, now) || now.Mode().Type() != seen.Mode().Type() {
		return errChanged
	}
	return err
}

func join(dir, name string) string {
	if dir == "." {
		return name
	}
	return dir + "/" + name
}
