package confine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"

	"github.com/toolloop/toolloop/internal/glob"
	"github.com/toolloop/toolloop/internal/textfile"
)

// ListRequest asks for the entries of a directory. Every field may be zero.
type ListRequest struct {
	// Path is the directory. A file lists as itself.
	Path string
	// Pattern is a glob with *, **, ?, [a-z] and {a,b}. Without a slash it
	// matches names. With one it matches paths from Path, as deep as it reaches.
	Pattern string
	// Recursive lists subdirectories too, but not through a symbolic link.
	Recursive bool
	// Offset is the number of entries to skip.
	Offset int
	// MaxBytes is as in [ReadRequest].
	MaxBytes int
}

// Listing is a page of entries: depth first, and by name in each directory.
type Listing struct {
	Entries    []Entry `json:"entries"`
	Truncated  bool    `json:"truncated"`
	NextOffset int     `json:"next_offset,omitempty"`
}

// Entry is a file or a directory. A symbolic link shows as what it leads to.
type Entry struct {
	// Path is from the root.
	Path string `json:"path"`
	// Type is "file" or "dir".
	Type string `json:"type"`
	// Size is a file's size in bytes, and 0 for a directory.
	Size int64 `json:"size"`
}

// List returns the directories and regular files that the root allows.
func (r *Root) List(ctx context.Context, req ListRequest) (Listing, error) {
	if req.Offset < 0 {
		return Listing{}, errors.New("offset must not be negative")
	}
	filter, err := glob.New(cleanPath(req.Path), req.Pattern, req.Recursive)
	if err != nil {
		return Listing{}, err
	}
	listing := Listing{Entries: []Entry{}}
	free, err := room(req.MaxBytes, Listing{Entries: listing.Entries, NextOffset: math.MaxInt})
	if err != nil {
		return Listing{}, err
	}
	skip := req.Offset
	err = r.Walk(ctx, req.Path, func(item Item) error {
		entry := Entry{Path: item.Path, Type: "dir"}
		if item.Info != nil {
			entry.Type, entry.Size = "file", item.Info.Size()
		}
		if item.Err == nil && filter.Matches(item.Path, item.Info == nil) {
			if skip--; skip < 0 {
				if free -= textfile.JSONSize(entry) + len(","); free < 0 {
					return errFull
				}
				listing.Entries = append(listing.Entries, entry)
			}
		}
		if item.Info == nil && !filter.Enters(item.Path) {
			return fs.SkipDir
		}
		return nil
	})

	switch {
	case errors.Is(err, errFull) && len(listing.Entries) == 0:
		return Listing{}, fmt.Errorf("an entry's path is too long for the size limit of a result; go on at offset %d", req.Offset+1)
	case errors.Is(err, errFull):
		listing.Truncated, listing.NextOffset = true, req.Offset+len(listing.Entries)
	case err != nil:
		return Listing{}, withoutPath(err)
	}
	return listing, nil
}
