package builtin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/toolloop/toolloop/activities/builtin/internal/fileview"
	"github.com/toolloop/toolloop/confine"
	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/sandbox/filetree"
	"github.com/toolloop/toolloop/tool"
	"github.com/toolloop/toolloop/workspace"
)

// keeper brings a program's changes into the workspace, under the rules of the file tools.
type keeper struct {
	view  fileview.View
	root  *confine.Root // may be nil
	own   *workspace.Workspace
	given map[string]filetree.File // what the program started with

	mu      sync.Mutex
	changes codeChanges
	refused []string
}

// keep fails only if the store does. A change that is refused is noted.
func (k *keeper) keep(ctx context.Context, ran sandbox.Result) error {
	// Removals come first: they make room, and a folder may take a file's place.
	if err := inParallel(ctx, ran.Removed, func(ctx context.Context, name string) error {
		return k.note(ctx, name, &k.changes.Removed, k.remove(ctx, name))
	}); err != nil {
		return err
	}
	err := inParallel(ctx, ran.Changed, func(ctx context.Context, f filetree.File) error {
		list, err := k.write(ctx, f)
		return k.note(ctx, f.Name, list, err)
	})
	for _, list := range [][]string{k.changes.Added, k.changes.Modified, k.changes.Removed} {
		slices.Sort(list)
	}
	return err
}

// note adds name to list, if there is one, or else records the refusal.
func (k *keeper) note(ctx context.Context, name string, list *[]string, err error) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if refusal, ok := errors.AsType[*tool.Error](fileError(ctx, err)); ok {
		quoted := fmt.Sprintf("%.200q: ", name)
		k.refused = append(k.refused, quoted+strings.TrimPrefix(refusal.Message, quoted))
		return nil
	}
	if err == nil && list != nil {
		*list = append(*list, name)
	}
	return err
}

func (k *keeper) remove(ctx context.Context, name string) error {
	target, err := k.view.Writable(ctx, name)
	switch {
	case err != nil:
		return err
	case target != name:
		return errors.New("it is a symbolic link, which cannot be removed")
	}
	if _, err := k.own.Stat(ctx, name); errors.Is(err, fs.ErrNotExist) {
		return k.recordOriginal(ctx, name, target)
	}
	return k.own.Remove(ctx, name)
}

// write returns the list that f belongs in, or nil if the workspace had it already.
func (k *keeper) write(ctx context.Context, f filetree.File) (list *[]string, err error) {
	target, err := k.view.Writable(ctx, f.Name)
	if err != nil {
		return nil, err
	}
	before, err := k.own.Stat(ctx, target)
	wasOwn := err == nil
	if !wasOwn && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var after workspace.Entry
	_, wasGiven := k.given[f.Name]
	err = withContent(ctx, f, func(r io.Reader) error {
		if wasOwn || !wasGiven {
			after, err = k.view.Write(ctx, f.Name, r, modeOf(f))
			return err
		}
		if after, err = k.own.Write(ctx, target, r, modeOf(f)); err != nil {
			return err
		}
		return k.recordOriginal(ctx, f.Name, target)
	})
	switch {
	case err != nil || after.File == before.File:
		return nil, err
	case wasGiven || !before.Removed() || !wasOwn && after.Original != workspace.File{}:
		return &k.changes.Modified, nil
	}
	return &k.changes.Added, nil
}

// recordOriginal takes the original from what the program was given. If the root
// has changed since, a diff against it would undo that change.
func (k *keeper) recordOriginal(ctx context.Context, name, target string) error {
	if k.root == nil {
		return nil
	}
	if _, err := k.root.Stat(target); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	given := k.given[name]
	return withContent(ctx, given, func(r io.Reader) error { return k.own.Shadow(ctx, target, r, modeOf(given)) })
}

// inParallel stops at the first error.
func inParallel[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(storeParallelism)
	for _, item := range items {
		group.Go(func() error { return do(ctx, item) })
	}
	return group.Wait()
}
