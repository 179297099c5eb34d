package confine

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"unicode/utf8"
)

const (
	// maxSearchedLine bounds the memory of a search.
	maxSearchedLine = 16 << 20
	// A longer line than maxMatchText is shown from leadBytes before its match.
	maxMatchText = 400
	leadBytes    = 100
	ellipsis     = "…"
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
	// Truncated says that more lines match than fit, or that a line of over
	// 16 MiB was not searched to its end.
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
	pattern, err := compile(req.Pattern)
	if err != nil {
		return Matches{}, err
	}
	s := search{pattern: pattern, result: Matches{Matches: []Match{}}}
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
	return s.result, nil
}

type search struct {
	pattern  *linePattern
	source   textSource
	longLine []byte
	result   Matches
	free     int
}

// file goes by blocks of whole lines, so that one test can rule out most of them.
func (s *search) file(ctx context.Context, path string, file io.Reader) error {
	if err := s.source.reset(ctx, file); err != nil {
		return err
	}
	for number := 1; ; {
		block, err := s.nextBlock()
		if err != nil || len(block) == 0 {
			return err
		}
		counted := 0
		for start, line := range s.pattern.candidates(block) {
			at, err := s.pattern.find(ctx, line)
			if err != nil {
				return err
			}
			if at < 0 {
				continue
			}
			number += bytes.Count(block[counted:start], []byte{'\n'})
			counted = start
			if err := s.add(Match{Path: path, Line: number}, line, at); err != nil {
				return err
			}
		}
		number += bytes.Count(block[counted:], []byte{'\n'})
	}
}

// nextBlock returns whole lines, which are valid until the next call.
func (s *search) nextBlock() ([]byte, error) {
	block, err := peek(s.source.Reader)
	if err != nil {
		return nil, err
	}
	if len(block) == bufferBytes {
		if block = block[:bytes.LastIndexByte(block, '\n')+1]; len(block) == 0 {
			return s.readLongLine()
		}
	}
	discard(s.source.Reader, len(block))
	return block, nil
}

func (s *search) readLongLine() ([]byte, error) {
	s.longLine = s.longLine[:0]
	for {
		part, err := s.source.ReadSlice('\n')
		if len(s.longLine) < maxSearchedLine {
			s.longLine = append(s.longLine, part...)
		} else if len(bytes.TrimSuffix(part, []byte{'\n'})) > 0 {
			s.result.Truncated = true
		}
		if err == nil || errors.Is(err, io.EOF) {
			return append(bytes.TrimSuffix(s.longLine, []byte{'\n'}), '\n'), nil
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
	}
}

// add puts a line that matches at the given byte into the result. Only the first
// match is shortened to fit, so that a small limit still shows something.
func (s *search) add(match Match, line []byte, at int) error {
	s.free -= encodedSize(match) + len(",")
	width := maxMatchText
	if len(s.result.Matches) == 0 {
		width = min(width, s.free)
	}
	match.Text = around(line, at, width)
	if s.free -= encodedSize(match.Text) - len(`""`); s.free < 0 {
		return errFull
	}
	s.result.Matches = append(s.result.Matches, match)
	return nil
}

// around returns the part of line near a byte that takes width bytes as JSON.
func around(line []byte, at, width int) string {
	if len(line) <= width && fitting(string(line), width) == len(line) {
		return string(line)
	}
	width = max(0, width-2*len(ellipsis))
	start := max(0, at-min(leadBytes, width/4))
	for start < at && (!utf8.RuneStart(line[start]) || fitting(string(line[start:at]), width/2) < at-start) {
		start++
	}
	part := strings.ToValidUTF8(string(line[start:min(len(line), start+width)]), "")
	part = part[:fitting(part, width)]
	if start+len(part) < len(line) {
		part += ellipsis
	}
	if start > 0 {
		part = ellipsis + part
	}
	return part
}
