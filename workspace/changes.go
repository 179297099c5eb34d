package workspace

import (
	"cmp"
	"context"
	"maps"
	"slices"
)

// Change is a path whose file differs. Old is zero for a file that was added,
// and New for one that was removed.
type Change struct {
	Path     string
	Old, New File
}

// Changes returns what differs between the tree that since names and w, sorted
// by path. Where only one of the two has an entry, the other is taken to have its
// Original. So the changes since "" are those against the root.
func (w *Workspace) Changes(ctx context.Context, since string) ([]Change, error) {
	older, err := w.At(since).snapshot(ctx)
	if err != nil {
		return nil, err
	}
	newer, err := w.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	before, err := w.readPages(ctx, older.without(newer))
	if err != nil {
		return nil, err
	}
	after, err := w.readPages(ctx, newer.without(older))
	if err != nil {
		return nil, err
	}
	byPath := map[string]Change{}
	for _, e := range before {
		byPath[e.Path] = Change{e.Path, e.File, e.Original}
	}
	for _, e := range after {
		c, ok := byPath[e.Path]
		if !ok {
			c.Old = e.Original
		}
		byPath[e.Path] = Change{e.Path, c.Old, e.File}
	}
	maps.DeleteFunc(byPath, func(_ string, c Change) bool { return c.Old == c.New })
	return slices.SortedFunc(maps.Values(byPath), func(a, b Change) int { return cmp.Compare(a.Path, b.Path) }), nil
}

// without returns the pages of t that other does not share.
func (t tree) without(other tree) []page {
	return slices.DeleteFunc(slices.Clone(t), func(p page) bool {
		i := other.search(p.Last)
		return p.Digest != "" && i < len(other) && other[i].Digest == p.Digest
	})
}
