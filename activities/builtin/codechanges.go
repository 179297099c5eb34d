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

// changeSaver brings a program's changes into the workspace, under the rules of the file tools.
type changeSaver struct {
	view  fileview.View
	root  *confine.Root // may be nil
	own   *workspace.Workspace
	given map[string]filetree.File // what the program started with

	mu      sync.Mutex
	changes codeChanges
	refused []string
}

// save fails only if the store does. A change that the rules refuse is added to s.refused.
func (s *changeSaver) save(ctx context.Context, ran sandbox.Result) error {
	// Removals come first: they make room, and a folder may take a file's place.
	if err := inParallel(ctx, ran.Removed, func(ctx context.Context, name string) error {
		return s.record(ctx, name, &s.changes.Removed, s.remove(ctx, name))
	}); err != nil {
		return err
	}
	err := inParallel(ctx, ran.Changed, func(ctx context.Context, f filetree.File) error {
		list, err := s.write(ctx, f)
		return s.record(ctx, f.Name, list, err)
	})
	for _, list := range [][]string{s.changes.Added, s.changes.Modified, s.changes.Removed} {
		slices.Sort(list)
	}
	return err
}

// record adds name to list, if there is one, or else records the refusal.
func (s *changeSaver) record(ctx context.Context, name string, list *[]string, err error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if refusal, ok := errors.AsType[*tool.Error](fileError(ctx, err)); ok {
		quoted := fmt.Sprintf("%.200q: ", name)
		s.refused = append(s.refused, quoted+strings.TrimPrefix(refusal.Message, quoted))
		return nil
	}
	if err == nil && list != nil {
		*list = append(*list, name)
	}
	return err
}

func (s *changeSaver) remove(ctx context.Context, name string) error {
	target, err := s.view.Writable(ctx, name)
	switch {
	case err != nil:
		return err
	case target != name:
		return errors.New("it is a symbolic link, which cannot be removed")
	}
	if _, err := s.own.Stat(ctx, name); errors.Is(err, fs.ErrNotExist) {
		return s.recordOriginal(ctx, name, target)
	}
	return s.own.Remove(ctx, name)
}

// write returns the list that f belongs in, or nil if the workspace had it already.
func (s *changeSaver) write(ctx context.Context, f filetree.File) (list *[]string, err error) {
	target, err := s.view.Writable(ctx, f.Name)
	if err != nil {
		return nil, err
	}
	before, err := s.own.Stat(ctx, target)
	wasOwn := err == nil
	if !wasOwn && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var after workspace.Entry
	_, wasGiven := s.given[f.Name]
	err = withContent(ctx, f, func(r io.Reader) error {
		if wasOwn || !wasGiven {
			after, err = s.view.Write(ctx, f.Name, r, modeOf(f))
			return err
		}
		if after, err = s.own.Write(ctx, target, r, modeOf(f)); err != nil {
			return err
		}
		return s.recordOriginal(ctx, f.Name, target)
	})
	switch {
	case err != nil || after.File == before.File:
		return nil, err
	case wasGiven || !before.Removed() || !wasOwn && after.Original != workspace.File{}:
		return &s.changes.Modified, nil
	}
	return &s.changes.Added, nil
}

// recordOriginal takes the original from what the program was given. If the root
// has changed since, a diff against it would undo that change.
func (s *changeSaver) recordOriginal(ctx context.Context, name, target string) error {
	if s.root == nil {
		return nil
	}
	if _, err := s.root.Stat(target); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	given := s.given[name]
	return withContent(ctx, given, func(r io.Reader) error { return s.own.Shadow(ctx, target, r, modeOf(given)) })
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
