package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"os"
)

// maxInMemory is the size past which a Copy is kept in a temporary file.
const maxInMemory = 256 << 10

// Copy is content that can be read at any offset. Close frees it.
type Copy struct {
	*io.SectionReader
	digest string
	file   *os.File // nil for content in memory
}

// Close removes the temporary file, if there is one.
func (c *Copy) Close() error {
	if c.file == nil {
		return nil
	}
	// Windows cannot remove a file while it is open.
	defer os.Remove(c.file.Name())
	return c.file.Close()
}

// spool reads all of r, since content can be named only once its end is known.
func spool(ctx context.Context, r io.Reader) (*Copy, error) {
	head, err := io.ReadAll(io.LimitReader(r, maxInMemory))
	if err != nil {
		return nil, err
	}
	if len(head) < maxInMemory {
		return &Copy{SectionReader: io.NewSectionReader(bytes.NewReader(head), 0, int64(len(head))), digest: Digest(head)}, nil
	}
	file, err := os.CreateTemp("", "toolloop-store-")
	if err != nil {
		return nil, unavailable(ctx, err)
	}
	os.Remove(file.Name()) // so that a killed process leaves nothing behind
	c, hash := &Copy{file: file}, sha256.New()
	size, err := io.Copy(io.MultiWriter(hash, spoolWriter{ctx, file}), io.MultiReader(bytes.NewReader(head), r))
	if err != nil {
		c.Close()
		return nil, err
	}
	c.SectionReader, c.digest = io.NewSectionReader(file, 0, size), formatDigest(hash.Sum(nil))
	return c, nil
}

// spoolWriter marks a full disk as a fault of the store, not of the source.
type spoolWriter struct {
	ctx  context.Context
	file *os.File
}

func (w spoolWriter) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	return n, unavailable(w.ctx, errors.Join(err, w.ctx.Err()))
}
