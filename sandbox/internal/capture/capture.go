// Package capture keeps the start of what a program prints.
package capture

import (
	"strings"
	"sync"
	"unicode/utf8"
)

// Buffer is a writer that drops whatever is past its limit. It is safe for
// concurrent use.
type Buffer struct {
	limit int
	full  chan struct{}

	mu      sync.Mutex
	data    []byte
	dropped bool
}

// New returns a Buffer that keeps limit bytes.
func New(limit int) *Buffer {
	return &Buffer{limit: limit, full: make(chan struct{})}
}

// Write never fails, so that the program is never left blocked on a pipe.
func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	keep := min(len(p), b.limit-len(b.data))
	b.data = append(b.data, p[:keep]...)
	if keep < len(p) && !b.dropped {
		b.dropped = true
		close(b.full)
	}
	return len(p), nil
}

// Full is closed when the first byte is dropped.
func (b *Buffer) Full() <-chan struct{} { return b.full }

// Overflowed reports whether a byte was dropped.
func (b *Buffer) Overflowed() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.dropped
}

// Text returns at most limit bytes of valid UTF-8, and whether any are missing.
func (b *Buffer) Text() (text string, truncated bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	text = string(b.data)
	if b.dropped {
		text = dropSplitRune(text)
	}
	// Replacement characters can make the text longer than the bytes were.
	if text = strings.ToValidUTF8(text, "\uFFFD"); len(text) > b.limit {
		return dropSplitRune(text[:b.limit]), true
	}
	return text, b.dropped
}

func dropSplitRune(s string) string {
	for i := max(0, len(s)-utf8.UTFMax+1); i < len(s); i++ {
		if !utf8.FullRuneInString(s[i:]) {
			return s[:i]
		}
	}
	return s
}
