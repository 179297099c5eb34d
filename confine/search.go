package confine

import (
	"context"
	"errors"
	"io"

	"github.com/toolloop/toolloop/internal/textenc"
	"github.com/toolloop/toolloop/internal/textfile"
)

// SearchRequest asks for the lines that match a pattern.
type SearchRequest struct {
	// Pattern is a regular expression in RE2 syntax, matched against each line.
	Pattern string
	// Path is a file, or a directory to search recursively. Empty is the root.
	Path string
	// MaxBytes is as in [ReadRequest].
	MaxBytes int
}

// Matches holds matching lines, in the order of a recursive [Listing].
type Matches struct {
	Matches []Match `json:"matches"`
	// Truncated says that more lines match than fit, or that one may have been
	// missed: a line of over 1 MiB is searched in pieces that overlap by 64 KiB.
	Truncated bool `json:"truncated"`
}

// Match is one line.
type Match struct {
	Path string `json:"path"`
	// Line counts from 1, as [ReadRequest.Offset] does.
	Line int `json:"line"`
	// Text is the line or, of a long one, the part around the match, with an
	// ellipsis at each cut.
	Text string `json:"text"`
}

// Search looks through text files, decoded as by [Root.Read]. In a directory it
// passes over files that are binary or that it has no permission to read.
func (r *Root) Search(ctx context.Context, req SearchRequest) (Matches, error) {
	searcher, err := textfile.NewSearcher(req.Pattern)
	if err != nil {
		return Matches{}, err
	}
	s := search{searcher: searcher, result: Matches{Matches: []Match{}}}
	if s.free, err = room(req.MaxBytes, s.result); err != nil {
		return Matches{}, err
	}
	err = r.Walk(ctx, req.Path, func(item Item) error {
		if item.Info == nil {
			return nil
		}
		file, err := item.Open()
		if err == nil {
			defer file.Close()
			err = s.file(ctx, item.Path, file)
		}
		if isPassedOver(err) && item.Path != cleanPath(req.Path) {
			return nil
		}
		return err
	})

	if errors.Is(err, errFull) {
		s.result.Truncated = true
	} else if err != nil {
		return Matches{}, withoutPath(err)
	}
	s.result.Truncated = s.result.Truncated || searcher.Uncertain > 0
	return s.result, nil
}

type search struct {
	searcher *textfile.Searcher
	text     textenc.Reader
	result   Matches
	free     int
}

func (s *search) file(ctx context.Context, path string, file io.Reader) error {
	if err := s.text.Reset(file, nil); err != nil {
		return err
	}
	lastLine := 0
	return s.searcher.Search(ctx, &s.text, func(hit textfile.Hit) error {
		if hit.Line == lastLine {
			return nil
		}
		lastLine = hit.Line
		return s.add(Match{Path: path, Line: hit.Line}, hit)
	})
}

// add shortens only the first match to fit, so that a small limit still shows something.
func (s *search) add(match Match, hit textfile.Hit) error {
	s.free -= textfile.JSONSize(match) + len(",")
	width := textfile.HitBytes
	if len(s.result.Matches) == 0 {
		width = min(width, s.free)
	}
	match.Text = hit.Text(width)
	if s.free -= textfile.JSONSize(match.Text) - len(`""`); s.free < 0 {
		return errFull
	}
	s.result.Matches = append(s.result.Matches, match)
	return nil
}
