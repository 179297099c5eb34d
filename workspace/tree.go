package workspace

import (
	"context"
	"crypto/sha256"
	"iter"
	"slices"
	"strings"
)

// tree is all entries in the order of their paths, cut into pages. A change
// stores one page and the list of pages, however the files lie in folders.
// Neither a tree nor a page is changed in place.
type tree []page

type page struct {
	Last   string `json:"last"` // the path of the last entry
	Digest string `json:"digest"`
	Files  int    `json:"files"`
	Bytes  int64  `json:"bytes"`

	changed []Entry // in place of Digest, until Commit
}

// endsPage is true of one path in 64. As the cuts depend on the paths alone, equal
// trees have equal pages, in whatever order they were written.
func endsPage(path string) bool { return sha256.Sum256([]byte(path))[0]%64 == 0 }

func paginate(entries []Entry) (pages []page) {
	var p page
	for i, e := range entries {
		p.Files++
		p.Bytes += e.Size
		if i == len(entries)-1 || endsPage(e.Path) {
			p.Last, p.changed = e.Path, entries[i+1-p.Files:i+1]
			pages, p = append(pages, p), page{}
		}
	}
	return pages
}

// search returns the first page that does not end before path, or len(t).
func (t tree) search(path string) int {
	i, _ := slices.BinarySearchFunc(t, path, func(p page, path string) int { return strings.Compare(p.Last, path) })
	return i
}

func searchEntries(entries []Entry, path string) (int, bool) {
	return slices.BinarySearchFunc(entries, path, func(e Entry, path string) int { return strings.Compare(e.Path, path) })
}

func (t tree) usage() (files int, bytes int64) {
	for _, p := range t {
		files += p.Files
		bytes += p.Bytes
	}
	return files, bytes
}

// isBlank reports whether e says nothing about its path.
func (e Entry) isBlank() bool { return e == Entry{Path: e.Path} }

// get returns the entry at path, which is blank if t has none.
func (w *Workspace) get(ctx context.Context, t tree, path string) (Entry, error) {
	i := t.search(path)
	if i == len(t) {
		return Entry{Path: path}, nil
	}
	entries, err := w.readPage(ctx, t[i])
	if at, found := searchEntries(entries, path); found {
		return entries[at], err
	}
	return Entry{Path: path}, err
}

// set returns t with e in it, or without e's path if e is blank.
func (w *Workspace) set(ctx context.Context, t tree, e Entry) (tree, error) {
	first := max(0, min(t.search(e.Path), len(t)-1))
	end := min(first+1, len(t))
	if e.isBlank() && endsPage(e.Path) {
		end = min(first+2, len(t)) // the cut goes, so two pages join
	}
	entries, err := w.readPages(ctx, t[first:end])
	if err != nil {
		return nil, err
	}
	at, found := searchEntries(entries, e.Path)
	if found {
		entries = slices.Delete(entries, at, at+1)
	}
	if !e.isBlank() {
		entries = slices.Insert(entries, at, e)
	}
	return slices.Concat(t[:first], paginate(entries), t[end:]), nil
}

// scan yields the entries whose paths start with prefix, from the path start on.
// It reads further ahead the longer the caller goes on.
func (w *Workspace) scan(ctx context.Context, t tree, prefix, start string) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		const afterAnyText = "\xff" // no byte of UTF-8 is as high
		end := min(t.search(prefix+afterAnyText)+1, len(t))
		pages := t[min(t.search(start), end):end]
		for ahead := 1; len(pages) > 0; ahead = min(2*ahead, parallelism) {
			n := min(ahead, len(pages))
			entries, err := w.readPages(ctx, pages[:n])
			if err != nil {
				yield(Entry{}, err)
				return
			}
			at, _ := searchEntries(entries, start)
			for _, e := range entries[at:] {
				if !strings.HasPrefix(e.Path, prefix) || !yield(e, nil) {
					return
				}
			}
			pages = pages[n:]
		}
	}
}

// isFolder reports whether any file lies beneath path.
func (w *Workspace) isFolder(ctx context.Context, t tree, path string) (bool, error) {
	for e, err := range w.scan(ctx, t, path+"/", path+"/") {
		if err != nil || !e.Removed() {
			return err == nil, err
		}
	}
	return false, nil
}
