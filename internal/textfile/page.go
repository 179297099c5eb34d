package textfile

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"unicode/utf8"
)

// Range says where a page starts, and bounds its lines. Any field may be zero.
type Range struct{ Line, Column, Limit int }

// Page is a part of a text.
type Page struct {
	Text string
	// Truncated says that the text goes on, at NextLine. NextColumn is set only
	// inside a line.
	Truncated            bool
	NextLine, NextColumn int
}

// ReadPage returns as many whole lines as take room bytes in a JSON string, or a
// part of one that is too long.
func ReadPage(ctx context.Context, text io.Reader, from Range, room int) (Page, error) {
	r := buffered(ctx, text)
	if err := skipLines(r, max(1, from.Line)-1); err != nil {
		return Page{}, err
	}
	if err := skipCharacters(r, max(1, from.Column)-1); err != nil {
		return Page{}, err
	}
	page, more, err := takePage(r, cmp.Or(from.Limit, math.MaxInt), room)
	if err != nil || !more {
		return Page{Text: page}, err
	}
	return from.Cut(page), nil
}

// Cut returns the page for a text that starts at r and goes on after part.
// If part has a whole line, the page ends with a whole line.
func (r Range) Cut(part string) Page {
	page := Page{Text: part, Truncated: true, NextLine: max(1, r.Line) + strings.Count(part, "\n")}
	if end := strings.LastIndexByte(part, '\n'); end >= 0 {
		page.Text = part[:end+1]
	} else {
		page.NextColumn = max(1, r.Column) + utf8.RuneCountInString(part)
	}
	return page
}

// CountLines returns the number of lines in text. The last need not end in \n.
func CountLines(ctx context.Context, text io.Reader) (int, error) {
	r, lines, unended := buffered(ctx, text), 0, 0
	for {
		block, err := peek(r)
		if err != nil || len(block) == 0 {
			return lines + unended, err
		}
		lines, unended = lines+bytes.Count(block, []byte{'\n'}), 0
		if block[len(block)-1] != '\n' {
			unended = 1
		}
		discard(r, len(block))
	}
}

// Lines returns the lines whose numbers are given in rising order, without their
// ends. A long one is cut short, and one that the text lacks is left out.
func Lines(ctx context.Context, text io.Reader, numbers []int) (map[int]string, error) {
	r, lines := buffered(ctx, text), map[int]string{}
	for number := 1; len(numbers) > 0; number++ {
		part, err := r.ReadSlice('\n')
		if number == numbers[0] && len(part) > 0 {
			lines[number], numbers = Hit{part: bytes.TrimSuffix(part, []byte{'\n'})}.Text(HitBytes), numbers[1:]
		}
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = r.ReadSlice('\n')
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
	}
	return lines, nil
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
		return page[:end], true, nil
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
