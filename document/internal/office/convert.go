package office

import (
	"bytes"
	"context"
	"io"
	"strings"
)

// Memory estimates the bytes that converting a file takes, beside the file.
func Memory(io.ReaderAt, int64) int64 { return 32 << 20 }

// Markdown converts a file.
func Markdown(ctx context.Context, data []byte) (string, error) {
	p, err := Open(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return "", err
	}
	p.ctx = ctx
	var out strings.Builder
	rels := p.relationships(p.main)
	for _, part := range append(append(rels.all("worksheet"), rels.all("slide")...), p.main) {
		for _, t := range p.tree(part).all("t") {
			out.WriteString(t.content() + "\n\n")
		}
	}
	return out.String(), p.err
}
