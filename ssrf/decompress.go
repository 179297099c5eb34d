package ssrf

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

const (
	maxCodings = 2
	// maxZstdWindow is the most that HTTP allows (RFC 9659). Brotli's format stops
	// at 16 MiB and deflate's at 32 KiB.
	maxZstdWindow = 8 << 20
	// readAhead is room for a decompressor to take in a whole block before it yields.
	readAhead = 1 << 20
)

var (
	// codingSyntax is narrow because a name that matches is quoted in a refusal.
	codingSyntax = regexp.MustCompile(`^[a-z][a-z0-9-]{0,19}$`)

	errPadded = errors.New("the compressed stream is far longer than what it holds")
)

// decompress undoes the codings that the Content-Encoding headers list. Each
// may take in as many bytes as budget returns at the time.
func decompress(body *bufio.Reader, headers []string, budget func() int64) (io.Reader, error) {
	codings := strings.FieldsFunc(strings.ToLower(strings.Join(headers, ",")), func(r rune) bool {
		return r == ',' || r == ' ' || r == '\t'
	})
	// Misconfigured servers put the others here, and mean no compression.
	codings = slices.DeleteFunc(codings, func(coding string) bool {
		return slices.Contains([]string{"identity", "none", "utf-8", "utf8", "binary", "8bit"}, coding)
	})
	if len(codings) > maxCodings {
		return nil, permanent(fmt.Sprintf("the response is compressed more than %d times", maxCodings), nil)
	}
	if _, err := body.Peek(1); errors.Is(err, io.EOF) {
		return body, nil
	} else if err != nil {
		return nil, err
	}

	var plain io.Reader = body
	for _, coding := range slices.Backward(codings) {
		// Each layer has a budget, since endless empty blocks never reach the body's cap.
		input := bufio.NewReader(&budgetReader{source: plain, budget: budget})
		var err error
		if plain, err = newDecoder(coding, input); err != nil {
			return nil, corrupt(err)
		}
	}
	return plain, nil
}

// newDecoder returns a reader that holds only memory, and so needs no closing.
func newDecoder(coding string, input *bufio.Reader) (io.Reader, error) {
	switch coding {
	case "gzip", "x-gzip":
		member, err := gzip.NewReader(input)
		return &gzipReader{member, input}, err
	case "deflate":
		// The standard says zlib, and some servers send the bare stream.
		if head, _ := input.Peek(2); len(head) == 2 && head[0]&0x0f == 8 && (int(head[0])<<8|int(head[1]))%31 == 0 {
			return zlib.NewReader(input)
		}
		return flate.NewReader(input), nil
	case "br":
		return brotli.NewReader(input), nil
	case "zstd":
		// A concurrency of one starts no goroutine.
		return zstd.NewReader(input, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true),
			zstd.WithDecoderMaxWindow(maxZstdWindow), zstd.WithDecoderMaxMemory(maxZstdWindow))
	}
	if !codingSyntax.MatchString(coding) {
		return nil, permanent("the response's compression is not supported", fmt.Errorf("content encoding %.100q", coding))
	}
	return nil, permanent(fmt.Sprintf("the response's compression (%s) is not supported", coding), nil)
}

// gzipReader reads every member of a gzip stream and, like a browser, ignores
// stray bytes after the last.
type gzipReader struct {
	member *gzip.Reader
	input  *bufio.Reader
}

func (g *gzipReader) Read(p []byte) (int, error) {
	g.member.Multistream(false)
	n, err := g.member.Read(p)
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	magic, err := g.input.Peek(2)
	if err != nil {
		return n, err
	}
	if string(magic) != "\x1f\x8b" {
		return n, io.EOF
	}
	return n, g.member.Reset(g.input)
}

// budgetReader fails at its limit, where io.LimitReader would feign a clean end.
type budgetReader struct {
	source io.Reader
	budget func() int64
	used   int64
}

func (b *budgetReader) Read(p []byte) (int, error) {
	if b.used >= b.budget() {
		return 0, errPadded
	}
	n, err := b.source.Read(p)
	b.used += int64(n)
	return n, err
}

func corrupt(err error) error {
	if described, ok := errors.AsType[*Error](err); ok {
		return described
	}
	return permanent("the response could not be decompressed", err)
}
