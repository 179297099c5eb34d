// Package runfiles holds what a worker and a client must agree on about a run's workspace.
package runfiles

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/toolloop/toolloop/protocol"
	"github.com/toolloop/toolloop/workspace"
)

// Folder is where the runtime keeps what did not fit the model's context.
const Folder = ".toolloop"

// IsKept reports whether a path is one that the runtime wrote.
func IsKept(path string) bool { return strings.HasPrefix(path, Folder+"/") }

// Unapproved returns how the files of a waiting call differ from those of the latest
// approved call. A file that was not among those is compared with the root's. One
// that is the root's own, and so not the model's work, is no change.
func Unapproved(ctx context.Context, files *workspace.Workspace, view protocol.FileView) ([]workspace.Change, error) {
	changes, err := files.At(view.Workspace).Changes(ctx, view.Since.Workspace)
	if err != nil {
		return nil, err
	}
	own := files.At(view.Own.Workspace)
	for i := range changes {
		c := &changes[i]
		if c.Old != (workspace.File{}) && c.New != (workspace.File{}) {
			continue
		}
		switch entry, err := own.Stat(ctx, c.Path); {
		case errors.Is(err, fs.ErrNotExist):
			c.Old = c.New // The root's file, or a deleted one of the run's own, which cannot run.
		case err != nil:
			return nil, err
		case c.Old == workspace.File{}:
			c.Old = entry.Original
		}
	}
	return slices.DeleteFunc(changes, func(c workspace.Change) bool { return c.Old == c.New || IsKept(c.Path) }), nil
}
