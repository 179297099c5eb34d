// Package textfile pages through a text, searches it and edits it, as a stream.
// Memory does not grow with the length of the text, or of one of its lines.
//
// Reading and searching take valid UTF-8 with \n line ends, as package textenc
// yields it. Lines and columns count from 1, and a column is a character.
package textfile

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
)

const bufferBytes = 64 << 10

func buffered(ctx context.Context, text io.Reader) *bufio.Reader {
	return bufio.NewReaderSize(contextReader{ctx, text}, bufferBytes)
}

// contextReader fails once its context has ended.
type contextReader struct {
	ctx context.Context
	r   io.Reader
}

func (c contextReader) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.r.Read(p)
}

// peek returns a full buffer, or the rest of the text, which may be empty.
func peek(r *bufio.Reader) ([]byte, error) {
	block, err := r.Peek(r.Size())
	if errors.Is(err, io.EOF) {
		return block, nil
	}
	return block, err
}

func discard(r *bufio.Reader, peeked int) {
	_, _ = r.Discard(peeked) // cannot fail for bytes that are in the buffer
}

// skipLines skips n lines, and fails unless another one follows.
func skipLines(r *bufio.Reader, n int) error {
	skipped, inLine := 0, false
	for n > 0 {
		block, err := peek(r)
		if err != nil {
			return err
		}
		if len(block) == 0 {
			if inLine {
				skipped++
			}
			return fmt.Errorf("offset is past the end of the file, which has %s", count(skipped, "line"))
		}
		if skipped == n {
			break
		}
		end := len(block)
		if lines := bytes.Count(block, []byte{'\n'}); skipped+lines < n {
			skipped += lines
		} else {
			for end = 0; skipped < n; skipped++ {
				end += bytes.IndexByte(block[end:], '\n') + 1
			}
		}
		inLine = block[end-1] != '\n'
		discard(r, end)
	}
	return nil
}
