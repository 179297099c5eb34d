package confine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/toolloop/toolloop/internal/textenc"
	"github.com/toolloop/toolloop/internal/textfile"
)

const (
	defaultMaxBytes = 128 << 10
	minMaxBytes     = 512
)

// ReadRequest asks for lines of a text file. All but Path may be zero.
type ReadRequest struct {
	Path string
	// Offset is the first line, from 1.
	Offset int
	// Limit is the most lines to return.
	Limit int
	// Column is the character of the first line to start at, from 1.
	Column int
	// MaxBytes bounds the result as JSON, encoded without HTML escaping. It is
	// at least 512, and 128 KiB by default.
	MaxBytes int
}

// Excerpt is a page of a file. The pages of a file, joined, are its whole text.
type Excerpt struct {
	Path string `json:"path"`
	// Text is UTF-8 with \n line ends, however the file was saved.
	Text string `json:"text"`
	// Truncated says that the file goes on, at NextOffset and NextColumn.
	Truncated  bool `json:"truncated"`
	NextOffset int  `json:"next_offset,omitempty"`
	// NextColumn is set only inside a line that is longer than a page.
	NextColumn int `json:"next_column,omitempty"`
}

// Read returns as many whole lines as fit, or a part of one that is too long.
func (r *Root) Read(ctx context.Context, req ReadRequest) (Excerpt, error) {
	excerpt, err := r.read(ctx, req)
	return excerpt, withoutPath(err)
}

func (r *Root) read(ctx context.Context, req ReadRequest) (Excerpt, error) {
	if req.Offset < 0 || req.Limit < 0 || req.Column < 0 {
		return Excerpt{}, errors.New("offset, limit and column must not be negative")
	}
	file, _, err := r.openFile(req.Path)
	if err != nil {
		return Excerpt{}, err
	}
	defer file.Close()

	clean := cleanPath(req.Path)
	free, err := room(req.MaxBytes, Excerpt{Path: clean, NextOffset: math.MaxInt, NextColumn: math.MaxInt})
	if err != nil {
		return Excerpt{}, err
	}
	if free < len(`\u0000`) {
		return Excerpt{}, errors.New("path is too long for the size limit of a result")
	}
	var text textenc.Reader
	if err := text.Reset(file, nil); err != nil {
		return Excerpt{}, err
	}
	page, err := textfile.ReadPage(ctx, &text, textfile.Range{Line: req.Offset, Column: req.Column, Limit: req.Limit}, free)
	if err != nil {
		return Excerpt{}, err
	}
	return Excerpt{clean, page.Text, page.Truncated, page.NextLine, page.NextColumn}, nil
}

// room returns how many bytes of maxBytes are left beside the frame of a result.
func room(maxBytes int, frame any) (int, error) {
	if maxBytes = cmp.Or(maxBytes, defaultMaxBytes); maxBytes < minMaxBytes {
		return 0, fmt.Errorf("the size limit of a result must be at least %d bytes", minMaxBytes)
	}
	return maxBytes - textfile.JSONSize(frame), nil
}
