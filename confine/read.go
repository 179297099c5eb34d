package confine

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"unicode/utf8"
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

	excerpt := Excerpt{Path: cleanPath(req.Path)}
	free, err := room(req.MaxBytes, Excerpt{Path: excerpt.Path, NextOffset: math.MaxInt, NextColumn: math.MaxInt})
	if err != nil {
		return Excerpt{}, err
	}
	if free < len(`\u0000`) {
		return Excerpt{}, errors.New("path is too long for the size limit of a result")
	}
	var source textSource
	if err := source.reset(ctx, file); err != nil {
		return Excerpt{}, err
	}
	line, column := max(1, req.Offset), max(1, req.Column)
	if err := skipLines(source.Reader, line-1); err != nil {
		return Excerpt{}, err
	}
	if err := skipCharacters(source.Reader, column-1); err != nil {
		return Excerpt{}, err
	}
	excerpt.Text, excerpt.Truncated, err = takePage(source.Reader, cmp.Or(req.Limit, math.MaxInt), free)
	if err != nil {
		return Excerpt{}, err
	}
	if excerpt.Truncated {
		excerpt.NextOffset = line + strings.Count(excerpt.Text, "\n")
		if excerpt.NextOffset == line {
			excerpt.NextColumn = column + utf8.RuneCountInString(excerpt.Text)
		}
	}
	return excerpt, nil
}

// takePage reads up to limit lines that take up to free bytes as JSON.
func takePage(r *bufio.Reader, limit, free int) (page string, more bool, err error) {
	var read strings.Builder
	for lines := 0; lines < limit && read.Len()-utf8.UTFMax <= free; {
		part, err := r.ReadSlice('\n')
		read.Write(part)
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			lines++
		} else if !errors.Is(err, bufio.ErrBufferFull) {
			return "", false, err
		}
	}
	page = read.String()
	if end := fitting(page, free); end < len(page) {
		return page[:cmp.Or(strings.LastIndexByte(page[:end], '\n')+1, end)], true, nil
	}
	if _, err := r.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return "", false, err
	}
	return page, r.Buffered() > 0, nil
}

func skipCharacters(r *bufio.Reader, n int) error {
	for skipped := range n {
		c, _, err := r.ReadRune()
		if c == '\n' || errors.Is(err, io.EOF) {
			return fmt.Errorf("column is past the end of the line, which has %s", count(skipped, "character"))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
