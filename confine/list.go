package confine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"
)

const (
	maxGlobBytes = 1024
	// maxGlobChoices bounds the work for one name: {a,b}{a,b}... doubles it each time.
	maxGlobChoices = 256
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
	filter, err := newGlob(req)
	if err != nil {
		return Listing{}, err
	}
	listing := Listing{Entries: []Entry{}}
	free, err := room(req.MaxBytes, Listing{Entries: listing.Entries, NextOffset: math.MaxInt})
	if err != nil {
		return Listing{}, err
	}
	skip := req.Offset
	err = walker{r, func(path string, _ *directory, file fs.FileInfo) error {
		if !filter.matches(path, file == nil) {
			return nil
		}
		if skip--; skip >= 0 {
			return nil
		}
		entry := Entry{Path: path, Type: "dir"}
		if file != nil {
			entry.Type, entry.Size = "file", file.Size()
		}
		if free -= encodedSize(entry) + len(","); free < 0 {
			return errFull
		}
		listing.Entries = append(listing.Entries, entry)
		return nil
	}}.walk(ctx, req.Path, filter.levels)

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

// glob is the filter of a listing.
type glob struct {
	pattern  string
	base     string // what comes before the part of a path that is matched
	byName   bool
	dirsOnly bool
	levels   int
}

func newGlob(req ListRequest) (glob, error) {
	g := glob{base: cleanPath(req.Path) + "/", levels: 1}
	if req.Recursive || strings.Contains(req.Pattern, "**") {
		g.levels = math.MaxInt
	}
	if req.Pattern == "" {
		return g, nil
	}
	if len(req.Pattern) > maxGlobBytes {
		return glob{}, fmt.Errorf("pattern is longer than %d bytes", maxGlobBytes)
	}
	choices := 1
	for group := range strings.SplitSeq(req.Pattern, "{") {
		if choices *= strings.Count(group, ",") + 1; choices > maxGlobChoices {
			return glob{}, fmt.Errorf("pattern has more than %d alternatives", maxGlobChoices)
		}
	}
	pattern, dirsOnly := strings.CutSuffix(req.Pattern, "/")
	g.pattern, g.dirsOnly, g.byName = norm.NFC.String(path.Clean(pattern)), dirsOnly, !strings.Contains(pattern, "/")
	if path.IsAbs(req.Pattern) || strings.HasPrefix(g.pattern+"/", "../") {
		return glob{}, ErrOutside
	}
	if !doublestar.ValidatePattern(g.pattern) {
		return glob{}, errors.New("pattern is not a valid glob, such as *.go or docs/**/*.{md,txt}")
	}
	g.levels = max(g.levels, strings.Count(g.pattern, "/")+1)
	return g, nil
}

func (g glob) matches(entry string, isDir bool) bool {
	if g.pattern == "" {
		return true
	}
	subject := strings.TrimPrefix(entry, g.base)
	if g.byName {
		subject = path.Base(entry)
	}
	return (isDir || !g.dirsOnly) && doublestar.MatchUnvalidated(g.pattern, norm.NFC.String(subject))
}
